// Submitting, waiting and cancelling.
#include "runtime/engine.hpp"

#include "support/text.hpp"

namespace reside::detail {
namespace {

using State = Outcome::State;

/// Looking at completions takes their lines from the device, so most submits don't.
constexpr u64 kSubmitsPerRetire = 32;

}  // namespace

Engine::Engine(Backend& backend, const Program& program, Interface interface,
               std::unique_ptr<LoadedKernel> loaded, const MeshMode& mode,
               std::shared_ptr<MeshSettings> settings)
    : backend_(backend),
      manifest_(program.manifest()),
      interface_(std::move(interface)),
      mode_(mode),
      settings_(std::move(settings)),
      loaded_(std::move(loaded)),
      queue_(loaded_->host(), mode.init_ticket, loaded_->nodes(),
             ArgumentNeeds(interface_).buffers) {}

void Engine::require_own_process() const {
  if (inherited()) refuse_inherited_mesh();
}

u64 Engine::launches() {
  const Lock lock(mutex_);
  return launch_;
}

void Engine::check_init(Request& request) const {
  request.pack(interface_.init ? *interface_.init : no_init_, backend_, loaded_->nodes());
}

void Engine::check(Request& request, const Interface::Task& task) const {
  request.pack(task, backend_, loaded_->nodes());
  const TaskOptions& options = *request.options;
  for (const Ticket& ticket : options.after) {
    if (!ticket.engine_ || ticket.engine_->settings_ != settings_) {
      refuse(
          "a task can only come after tickets of its own mesh. Wait for ticket {} first, or "
          "order the two through a stream.",
          ticket.number());
    }
  }
  request.stream_is_busy = options.after_stream && backend_.is_busy(*options.after_stream);
}

Engine::Obstacle Engine::enqueue(Lock& lock, Request& request, const Turn& turn, MemoryWait& wait,
                                 Outcome*& outcome) {
  const bool might_wait = request.task->grid || queue_.has_barrier_from(0) || mode_.watchdog ||
                          request.options->node || !request.options->after.empty();
  if (!turn.lock &&
      (might_wait || queue_.size() == kQueueSlots || queue_.next_ticket() % kSubmitsPerRetire == 0))
    retire(lock);
  if (!state_.takes_work()) return Obstacle::sealed;
  throw_if_halted();
  if (queue_.size() == kQueueSlots) return Obstacle::queue_full;
  const bool launches = !fits_resident_launch(request);
  if (launches && !turn.lock) return Obstacle::needs_turn;
  if (launches) prepare_launch(request, turn);
  TicketSet earlier;
  if (!claim_buffers(request, wait, earlier)) return Obstacle::other_mesh;
  outcome = launches ? &push_and_launch(request, earlier) : &push(request, earlier);
  return Obstacle::none;
}

bool Engine::fits_resident_launch(const Request& request) const {
  if (!state_.resident() || request.stream_is_busy) return false;
  if (!mode_.watchdog) return true;
  const u64 running = queue_.next_ticket() - std::max(launch_ticket_, queue_.oldest_ticket());
  if (running == 0) return true;
  const std::scoped_lock regions(region_lock());
  TicketSet earlier;
  add_dependencies(request, earlier);
  return running < loaded_->nodes() && !request.task->grid && !request.options->node &&
         request.options->after.empty() && !queue_.has_barrier_from(launch_ticket_) &&
         earlier.empty();
}

Outcome& Engine::push(Request& request, TicketSet& earlier) {
  if (!request.options->deadline) request.call.deadline_ns = settings_->deadline_ns;
  TicketSet after;
  bool cancelled = false;
  for (const Ticket& ticket : request.options->after) {
    const Outcome& named = *ticket.outcome_;
    if (named.state != State::pending) {
      cancelled = cancelled || named.state != State::done;
    } else if (const auto ending = queue_.ending(ticket.number())) {
      cancelled = cancelled || ending->skipped;
    } else {
      cancelled = cancelled || named.cancel_asked;
      after.insert(ticket.number());
      earlier.insert(ticket.number());
    }
  }
  return queue_.push(request, launch_, earlier, after, cancelled);
}

void Engine::prepare_launch(const Request& request, const Turn& turn) {
  close_launch();
  for (const Kernel* rival : turn.rivals) loaded_->kernel().follow(*rival);
  if (const auto& stream = request.options->after_stream; stream && request.stream_is_busy)
    loaded_->kernel().follow(*stream);
}

/// The task is queued first, since a launch may block until its kernel has ended.
Outcome& Engine::push_and_launch(Request& request, TicketSet& earlier) {
  ++launch_;
  launch_ticket_ = queue_.next_ticket();
  launch_time_ = Clock::now();
  const u64 posts = queue_.grid_tasks();
  Outcome& outcome = push(request, earlier);
  state_.launch();
  if (mode_.launch_per_task) close_launch();
  try {
    const unsigned takers = request.task->grid ? loaded_->nodes() : 1;
    loaded_->launch(launch_, launch_ticket_, posts, mode_.hooks ? takers : 0);
  } catch (const Error& error) {
    fail_to_launch(launch_ticket_, error);
  }
  launched_.notify_one();
  return outcome;
}

void Engine::close_launch() {
  if (state_.park()) queue_.close();
}

void Engine::park() {
  const Lock lock(mutex_);
  close_launch();
}

void Engine::retire(Lock& lock) {
  for (bool more = !state_.halted() && queue_.retire({}); more && !state_.halted(); lock.lock()) {
    std::array<std::shared_ptr<Storage>, 2 * kSubmitsPerRetire> buffers;
    more = queue_.retire(buffers);
    lock.unlock();
  }
}

bool Engine::await(u64 ticket, Seconds timeout) {
  require_own_process();
  return await_condition([&] { return queue_.ended(ticket); }, timeout);
}

bool Engine::await_room(Seconds timeout) {
  const Backlog queued = backlog();
  return queued.end_ticket - queued.first_ticket < kQueueSlots ||
         await(queued.first_ticket, timeout);
}

Ticket::Status Engine::status(u64 ticket, const Outcome& outcome, u64& bits) {
  const std::optional<TaskQueue::Ending> ending = queue_.ending(ticket);
  // Stamps come round again, so a retired ticket's is not to be trusted.
  const bool plain =
      ending && !ending->skipped && queue_.oldest_ticket() <= ticket && !state_.halted();
  if (outcome.has_buffers || loaded_->kernel().prints_late) settle();
  if (plain) {
    bits = ending->bits;
    return Ticket::Status::done;
  }
  const Lock lock(mutex_);
  bits = outcome.bits;
  return outcome.state == State::done      ? Ticket::Status::done
         : outcome.state == State::faulted ? Ticket::Status::faulted
                                           : Ticket::Status::cancelled;
}

Value Engine::result(u64 ticket, const Outcome& outcome) {
  if (u64 bits = 0; status(ticket, outcome, bits) == Ticket::Status::done)
    return Value::from_bits(outcome.type, bits);
  const Lock lock(mutex_);
  if (outcome.state == State::faulted && fault_) fault_->raise();
  const bool asked = outcome.cancel_asked || stop_reason_ == nullptr;
  throw Cancelled(fmt::format("ticket {} was cancelled{}", ticket, asked ? "" : stop_reason_));
}

void Engine::settle() {
  Lock lock(mutex_);
  retire(lock);
  retire_lone(lock);
  if (!loaded_->kernel().prints_late || queue_.size() != 0 || lone_.first_pending() != nullptr ||
      state_.halted())
    return;
  close_launch();
  loaded_->await_end();
}

void Engine::precede(Stream stream, u64 ticket) {
  require_own_process();
  backend_.is_busy(stream);
  if (!backend_.traits().is_gpu) await(ticket, Seconds::max());
  if (queue_.ended(ticket) && !state_.stuck()) return;
  const Lock lock(mutex_);
  close_launch();
  loaded_->kernel().precede(stream);
  note_stream_wait(stream);
}

void Engine::cancel(u64 first, u64 end) {
  require_own_process();
  {
    const Lock lock(mutex_);
    if (state_.halted() || queue_.first_pending() >= std::min(end, queue_.next_ticket())) return;
    queue_.cancel(first, end);
  }
  std::this_thread::sleep_for(std::chrono::nanoseconds(2 * kFreshNs));
}

Engine::Backlog Engine::backlog() {
  const Lock lock(mutex_);
  return {queue_.oldest_ticket(), queue_.next_ticket(), lone_.count()};
}

void Engine::drain(Backlog backlog) {
  for (u64 ticket = backlog.first_ticket; ticket < backlog.end_ticket; ++ticket)
    await(ticket, Seconds::max());
  await_lone(backlog.lone_launch, Seconds::max());
  settle();
}

}  // namespace reside::detail
