// Submitting, waiting and cancelling.
#include "runtime/engine.hpp"

#include <reside/detail/fault_text.hpp>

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

Engine::~Engine() { roster_.discard(std::move(residency_)); }

u64 Engine::launches() {
  const Lock lock(mutex_);
  return launch_;
}

void Engine::run_init() {
  static const Interface::Task nothing{"", false, {}, {}, kNoTask};
  const TaskOptions options;
  Request request(options, "", {});
  request.pack(interface_.init ? *interface_.init : nothing, backend_, residency_->nodes());
  std::optional<Ticket> init;
  submit({&request, 1}, true,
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

Engine::Refusal Engine::enqueue(Lock& lock, Request& request, bool blocks, Outcome*& outcome) {
  std::vector<Engine*> rivals;
  for (Roster::Lock turn;;) {
    const bool might_wait = request.task->grid || queue_.has_barrier_from(0) || mode_.watchdog ||
                            request.options->node || !request.options->after.empty();
    if (!turn && (might_wait || queue_.size() == kQueueSlots ||
                  queue_.next_ticket() % kSubmitsPerRetire == 0))
      retire(lock);
    if (sealed_) return Refusal::sealed;
    throw_if_halted();
    if (queue_.size() == kQueueSlots) {
      if (!blocks) return Refusal::full;
      const u64 oldest = queue_.oldest_ticket();
      turn = {};
      lock.unlock();
      await(oldest, Seconds::max());
      lock.lock();
    } else if (fits_open_launch(request)) {
      outcome = &push(request);
      return Refusal::none;
    } else if (turn) {
      outcome = &push_and_launch(request, rivals);
      return Refusal::none;
    } else {
      lock.unlock();
      turn = roster_.lock();
      rivals = roster_.park_rivals_of(*this);
      lock.lock();
    }
  }
}

void Engine::throw_if_halted() {
  notice_fault();
  if (fault_) throw Fault(*fault_);
  if (halted_) refuse("the mesh takes no tasks, since its reset failed or the process is exiting");
}

bool Engine::fits_open_launch(const Request& request) const {
  if (!open_ || request.stream_is_busy) return false;
  if (!mode_.watchdog) return true;
  const u64 running = queue_.next_ticket() - std::max(launch_ticket_, queue_.oldest_ticket());
  return running == 0 ||
         (running < residency_->nodes() && !request.task->grid && !request.options->node &&
          request.options->after.empty() && !queue_.has_barrier_from(launch_ticket_));
}

Outcome& Engine::push(Request& request) {
  if (!request.options->deadline) request.call.deadline_ns = settings_->deadline_ns;
  if (request.options->after.empty()) return queue_.push(request, launch_, nullptr, false);
  TicketSet after;
  bool cancelled = false;
  for (const Ticket& ticket : request.options->after) {
    const Outcome& earlier = *ticket.outcome_;
    if (earlier.state != State::pending) {
      cancelled = cancelled || earlier.state != State::done;
    } else if (const auto ending = queue_.ending(ticket.number())) {
      cancelled = cancelled || ending->skipped;
    } else {
      cancelled = cancelled || earlier.cancel_asked;
      after.set(ticket.number() % kQueueSlots);
    }
  }
  return queue_.push(request, launch_, after.any() ? &after : nullptr, cancelled);
}

/// The task is queued first, since a launch may block until its kernel has ended.
Outcome& Engine::push_and_launch(Request& request, const std::vector<Engine*>& rivals) {
  close_launch();
  for (const Engine* rival : rivals) residency_->kernel().follow(rival->residency().kernel());
  if (const auto& stream = request.options->after_stream; stream && request.stream_is_busy)
    residency_->kernel().follow(*stream);
  ++launch_;
  launch_ticket_ = queue_.next_ticket();
  launch_time_ = Clock::now();
  known_asleep_ = false;
  const u64 posts = queue_.grid_tasks();
  Outcome& outcome = push(request);
  open_ = true;
  if (mode_.launch_per_task) close_launch();
  try {
    const unsigned takers = request.task->grid ? residency_->nodes() : 1;
    residency_->launch(launch_, launch_ticket_, posts, mode_.examination ? takers : 0);
  } catch (const Error& error) {
    halt();
    end_with(Fault(fmt::format("{} could not run: {}", subject(launch_ticket_), error.what()),
                   Fault::Kind::device, {0, shown(launch_ticket_), "", 0}));
  }
  woken_.notify_one();
  return outcome;
}

Engine::Refusal Engine::launch_lone(Stream stream, Request& request) {
  if (!request.task->grid)
    refuse("only a grid task can be launched, and {} is a node task. Submit it.",
           to_string(*request.task));
  const bool on_cpu = !backend_.has_streams();
  if (on_cpu) backend_.is_busy(stream);
  request.call.deadline_ns = settings_->deadline_ns;
  request.call.route = kLoneTicket + request.task->index;
  // On the CPU, it also keeps further launches from delaying the end that this thread waits for.
  const Roster::Lock turn = roster_.lock();
  roster_.park_if_crowded();
  {
    const Lock lock(mutex_);
    if (sealed_) return Refusal::sealed;
    throw_if_halted();
    close_launch();
    residency_->launch_lone(stream, request.call);
  }
  if (on_cpu) await_lone(request);
  return Refusal::none;
}

/// On the CPU, the calling thread is the stream.
void Engine::await_lone(const Request& request) {
  drain();
  const std::chrono::nanoseconds deadline(request.call.deadline_ns);
  for (const Patience patience; !halted_ && !residency_->faulted() && residency_->running();
       patience.rest()) {
    const Lock lock(mutex_);
    if (halted_ || patience.elapsed() < deadline + Seconds(1)) continue;
    halt();
    end_with(overdue_fault(residency_->host().signals, {subject(request.call.route), 0, false}, 0,
                           request.call.deadline_ns));
  }
  throw_if_faulted();
}

void Engine::retire(Lock& lock) {
  for (bool more = !halted_ && queue_.retire({}); more && !halted_; lock.lock()) {
    std::array<std::shared_ptr<Memory>, 2 * kSubmitsPerRetire> buffers;
    more = queue_.retire(buffers);
    lock.unlock();
  }
}

bool Engine::await(u64 ticket, Seconds timeout) {
  if (queue_.ended(ticket)) return true;
  for (const Patience patience; !queue_.ended(ticket);) {
    const bool expired = timeout != Seconds::max() && patience.elapsed() >= timeout;
    if (expired || patience.rest() || residency_->faulted()) look_for_trouble();
    if (expired) return queue_.ended(ticket);
  }
  return true;
}

Value Engine::result(u64 ticket, const Outcome& outcome) {
  const std::optional<TaskQueue::Ending> ending = queue_.ending(ticket);
  // Stamps come round again, so a retired ticket's is not to be trusted.
  const bool plain = ending && !ending->skipped && queue_.oldest_ticket() <= ticket && !halted_;
  if (outcome.has_buffers || residency_->kernel().prints_late()) settle();
  if (plain) return Value::from_bits(outcome.type, ending->bits);

  const Lock lock(mutex_);
  if (outcome.state == State::done) return Value::from_bits(outcome.type, outcome.bits);
  if (outcome.state == State::faulted && fault_) throw Fault(*fault_);
  const bool asked = outcome.cancel_asked || stop_reason_ == nullptr;
  throw Cancelled(fmt::format("ticket {} was cancelled{}", ticket, asked ? "" : stop_reason_));
}

void Engine::settle() {
  Lock lock(mutex_);
  retire(lock);
  if (!residency_->kernel().prints_late() || queue_.size() != 0 || halted_) return;
  close_launch();
  residency_->await_end();
}

void Engine::precede(Stream stream, u64 ticket) {
  backend_.is_busy(stream);
  if (!backend_.has_streams()) await(ticket, Seconds::max());
  if (queue_.ended(ticket) && !stuck_) return;
  const Lock lock(mutex_);
  close_launch();
  residency_->kernel().precede(stream);
}

void Engine::cancel(u64 first, u64 end) {
  {
    const Lock lock(mutex_);
    if (halted_ || queue_.first_pending() >= std::min(end, queue_.next_ticket())) return;
    queue_.cancel(first, end);
  }
  std::this_thread::sleep_for(std::chrono::nanoseconds(2 * kFreshNs));
}

std::pair<u64, u64> Engine::unretired() {
  const Lock lock(mutex_);
  return {queue_.oldest_ticket(), queue_.next_ticket()};
}

void Engine::drain() {
  const auto [first, end] = unretired();
  for (u64 ticket = first; ticket < end; ++ticket) await(ticket, Seconds::max());
  settle();
}

u64 Engine::seal(bool sealed) {
  const Lock lock(mutex_);
  sealed_ = sealed;
  return queue_.next_ticket();
}

}  // namespace reside::detail
