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
               std::unique_ptr<Residency> residency, const MeshMode& mode,
               std::shared_ptr<MeshSettings> settings)
    : backend_(backend),
      roster_(Roster::of(backend)),
      manifest_(program.manifest()),
      interface_(std::move(interface)),
      mode_(mode),
      settings_(std::move(settings)),
      residency_(std::move(residency)),
      queue_(residency_->host(), mode.init_ticket, residency_->nodes()),
      supervisor_([this] { supervise(); }) {}

Engine::~Engine() {
  if (inherited()) {
    // Freeing it would wait for threads that only the parent has.
    [[maybe_unused]] const Residency* leaked = residency_.release();
    return;
  }
  roster_.discard(std::move(residency_));
}

void Engine::require_own_process() const {
  if (inherited()) refuse_inherited_mesh();
}

u64 Engine::launches() {
  const Lock lock(mutex_);
  return launch_;
}

void Engine::run_init() {
  const TaskOptions options;
  Request request(options, "", {});
  request.pack(interface_.init ? *interface_.init : no_init_, backend_, residency_->nodes());
  std::optional<Ticket> init;
  MemoryWait wait;
  submit({&request, 1}, Seconds::max(), wait,
         [&](Outcome& outcome, u64 number) { init = ticket(shared_from_this(), outcome, number); });
  if (init) init->wait();
}

void Engine::check(Request& request) const {
  request.pack(interface_.task(request.name), backend_, residency_->nodes());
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

Engine::Refusal Engine::enqueue(Lock& lock, Request& request, Seconds timeout, MemoryWait& wait,
                                Outcome*& outcome) {
  std::vector<Engine*> rivals;
  for (Roster::Lock turn;;) {
    const bool might_wait = request.task->grid || queue_.has_barrier_from(0) || mode_.watchdog ||
                            request.options->node || !request.options->after.empty();
    if (!turn && (might_wait || queue_.size() == kQueueSlots ||
                  queue_.next_ticket() % kSubmitsPerRetire == 0))
      retire(lock);
    if (sealed_) return Refusal::sealed;
    throw_if_halted();
    const bool full = queue_.size() == kQueueSlots;
    const bool launches = !full && !fits_open_launch(request);
    if (launches && !turn) {
      lock.unlock();
      turn = roster_.lock();
      rivals = roster_.park_rivals_of(*this);
      lock.lock();
      continue;
    }
    if (launches) prepare_launch(request, rivals);
    if (TicketSet earlier; !full && claim_buffers(request, wait, earlier)) {
      outcome = launches ? &push_and_launch(request, earlier) : &push(request, earlier);
      return Refusal::none;
    }
    const u64 oldest = queue_.oldest_ticket();
    turn = {};
    lock.unlock();
    const bool in_time =
        full ? await(oldest, timeout) : wait.wait(request, request.options->after_stream, timeout);
    lock.lock();
    if (!in_time) return Refusal::timed_out;
  }
}

void Engine::throw_if_halted() {
  notice_fault();
  if (fault_) fault_->raise();
  if (halted_) refuse("the mesh takes no tasks, since its reset failed or the process is exiting");
}

bool Engine::fits_open_launch(const Request& request) const {
  if (!open_ || request.stream_is_busy) return false;
  if (!mode_.watchdog) return true;
  const u64 running = queue_.next_ticket() - std::max(launch_ticket_, queue_.oldest_ticket());
  if (running == 0) return true;
  const std::scoped_lock regions(region_lock());
  TicketSet earlier;
  add_dependencies(request, earlier);
  return running < residency_->nodes() && !request.task->grid && !request.options->node &&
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

void Engine::prepare_launch(const Request& request, const std::vector<Engine*>& rivals) {
  close_launch();
  for (const Engine* rival : rivals) residency_->kernel().follow(rival->residency().kernel());
  if (const auto& stream = request.options->after_stream; stream && request.stream_is_busy)
    residency_->kernel().follow(*stream);
}

/// The task is queued first, since a launch may block until its kernel has ended.
Outcome& Engine::push_and_launch(Request& request, TicketSet& earlier) {
  ++launch_;
  launch_ticket_ = queue_.next_ticket();
  launch_time_ = Clock::now();
  known_asleep_ = false;
  const u64 posts = queue_.grid_tasks();
  Outcome& outcome = push(request, earlier);
  open_ = true;
  if (mode_.launch_per_task) close_launch();
  try {
    const unsigned takers = request.task->grid ? residency_->nodes() : 1;
    residency_->launch(launch_, launch_ticket_, posts, mode_.examination ? takers : 0);
  } catch (const Error& error) {
    fail_to_launch(launch_ticket_, error);
  }
  woken_.notify_one();
  return outcome;
}

void Engine::retire(Lock& lock) {
  for (bool more = !halted_ && queue_.retire({}); more && !halted_; lock.lock()) {
    std::array<std::shared_ptr<Storage>, 2 * kSubmitsPerRetire> buffers;
    more = queue_.retire(buffers);
    lock.unlock();
  }
}

bool Engine::await(u64 ticket, Seconds timeout) {
  require_own_process();
  return await_condition([&] { return queue_.ended(ticket); }, timeout);
}

Value Engine::result(u64 ticket, const Outcome& outcome) {
  const std::optional<TaskQueue::Ending> ending = queue_.ending(ticket);
  // Stamps come round again, so a retired ticket's is not to be trusted.
  const bool plain = ending && !ending->skipped && queue_.oldest_ticket() <= ticket && !halted_;
  if (outcome.has_buffers || residency_->kernel().prints_late()) settle();
  if (plain) return Value::from_bits(outcome.type, ending->bits);

  const Lock lock(mutex_);
  if (outcome.state == State::done) return Value::from_bits(outcome.type, outcome.bits);
  if (outcome.state == State::faulted && fault_) fault_->raise();
  const bool asked = outcome.cancel_asked || stop_reason_ == nullptr;
  throw Cancelled(fmt::format("ticket {} was cancelled{}", ticket, asked ? "" : stop_reason_));
}

void Engine::settle() {
  Lock lock(mutex_);
  retire(lock);
  retire_lone(lock);
  if (!residency_->kernel().prints_late() || queue_.size() != 0 ||
      lone_.first_pending() != nullptr || halted_)
    return;
  close_launch();
  residency_->await_end();
}

void Engine::precede(Stream stream, u64 ticket) {
  require_own_process();
  backend_.is_busy(stream);
  if (!backend_.has_streams()) await(ticket, Seconds::max());
  if (queue_.ended(ticket) && !stuck_) return;
  const Lock lock(mutex_);
  close_launch();
  residency_->kernel().precede(stream);
  note_stream_wait(stream);
}

void Engine::cancel(u64 first, u64 end) {
  require_own_process();
  {
    const Lock lock(mutex_);
    if (halted_ || queue_.first_pending() >= std::min(end, queue_.next_ticket())) return;
    queue_.cancel(first, end);
  }
  std::this_thread::sleep_for(std::chrono::nanoseconds(2 * kFreshNs));
}

Engine::Backlog Engine::backlog() {
  const Lock lock(mutex_);
  return {queue_.oldest_ticket(), queue_.next_ticket(), lone_.count()};
}

bool Engine::drain(Backlog& backlog, Seconds timeout) {
  const Patience patience;
  for (; backlog.first_ticket < backlog.end_ticket; ++backlog.first_ticket) {
    if (!await(backlog.first_ticket, patience.left_of(timeout))) return false;
  }
  if (!await_lone(backlog.lone_launch, patience.left_of(timeout))) return false;
  settle();
  roster_.reap();
  return true;
}

void Engine::drain() {
  Backlog all = backlog();
  drain(all, Seconds::max());
}

void Engine::drain_tickets() {
  Backlog tickets = backlog();
  tickets.lone_launch = 0;
  drain(tickets, Seconds::max());
}

u64 Engine::seal(bool sealed) {
  const Lock lock(mutex_);
  sealed_ = sealed;
  return queue_.next_ticket();
}

}  // namespace reside::detail
