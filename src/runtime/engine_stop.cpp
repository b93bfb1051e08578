// The part of Engine that notices faults and passed deadlines, and ends a mesh.
#include <reside/detail/fault_text.hpp>

#include "runtime/engine.hpp"
#include "runtime/trace.hpp"
#include "support/text.hpp"

namespace reside::detail {

std::string task_subject(const std::string& task, u64 ticket) {
  if (ticket == 0) return "the init task (ticket 0)";
  if (ticket >= kLoneTicket) return fmt::format("the launch of task \"{}\"", task);
  return fmt::format("task \"{}\" (ticket {})", task, ticket);
}

std::string Engine::subject(u64 ticket) const {
  if (ticket >= kLoneTicket)
    return task_subject(task_name(interface_, ticket - kLoneTicket), ticket);
  return task_subject(ticket == 0 ? "" : queue_.entry(ticket).task->name, shown(ticket));
}

u64 Engine::shown(u64 ticket) const {
  return ticket == mode_.init_ticket || ticket >= kLoneTicket ? 0 : ticket;
}

std::optional<Engine::Pending> Engine::first_pending() const {
  const u64 ticket = queue_.first_pending();
  const bool busy = ticket != queue_.next_ticket();
  if (const LoneLaunch* lone = lone_.first_pending()) {
    const bool started = loaded_->lone_has_started(lone->number);
    if (started || !busy) {
      return Pending{2 * (kLoneTicket + lone->number) + (started ? 1 : 0), lone->call.route,
                     started, lone->call.deadline_ns, 0};
    }
  }
  if (!busy) return std::nullopt;
  const TaskQueue::Entry& entry = queue_.entry(ticket);
  const bool started = loaded_->started() >= entry.launch;
  Pending pending{2 * ticket + (started ? 1 : 0), ticket, started, entry.deadline_ns, 0};
  // The node of a pinned task may have begun a later task first.
  if (started && slow_ && (entry.header & kPinnedCall) != 0) {
    for (u64 later = ticket + 1; later < queue_.next_ticket(); ++later)
      pending.queued_ns = std::max(pending.queued_ns, queue_.entry(later).deadline_ns);
  }
  return pending;
}

Engine::Progress Engine::progress() {
  const Lock lock(mutex_);
  check_for_fault();
  const std::optional<Pending> pending = state_.halted() ? std::nullopt : first_pending();
  u64 busy = 0;
  if (pending && pending->started) {
    const bool takes_all =
        pending->ticket >= kLoneTicket || queue_.entry(pending->ticket).task->grid;
    busy = takes_all ? kMaxNodes : queue_.next_ticket() - pending->ticket;
  }
  return {pending,
          queue_.next_ticket(),
          all_launches(),
          launch_time_,
          static_cast<unsigned>(std::min<u64>(busy, loaded_->nodes())),
          fault_};
}

void Engine::await_launch(const Progress& seen, Seconds timeout) {
  const auto changed = [&] { return state_.closed() || all_launches() != seen.launches; };
  Lock lock(mutex_);
  if (timeout == Seconds::max()) return launched_.wait(lock, changed);
  launched_.wait_for(lock, timeout, changed);
}

void Engine::expire(u64 stage) {
  const Lock lock(mutex_);
  const std::optional<Pending> pending = state_.halted() ? std::nullopt : first_pending();
  if (pending && pending->stage == stage) fail("");
}

/// For a caller that is waiting. The supervisor can't ask the driver, and a closed mesh has none.
void Engine::ask_for_failure() {
  if (!slow_ && !state_.closed() && !loaded_->faulted()) return;
  std::string driver_error;
  try {
    if (!state_.halted()) static_cast<void>(loaded_->kernel().running());
  } catch (const Error& error) {
    driver_error = error.what();
  }
  const Lock lock(mutex_);
  if (!state_.halted() && (loaded_->faulted() || !driver_error.empty())) fail(driver_error);
}

void Engine::check_for_fault() {
  if (!state_.halted() && loaded_->faulted()) fail("");
}

void Engine::notice_fault() {
  const Lock lock(mutex_);
  check_for_fault();
}

void Engine::throw_if_faulted() {
  const Lock lock(mutex_);
  check_for_fault();
  if (fault_) fault_->raise();
}

void Engine::throw_unseen_fault() {
  const Lock lock(mutex_);
  check_for_fault();
  if (fault_ && !fault_->raised()) fault_->raise();
}

void Engine::throw_if_halted() {
  check_for_fault();
  if (fault_) fault_->raise();
  if (state_.halted())
    refuse("the mesh takes no tasks, since its reset failed or the process is exiting");
}

void Engine::begin_stop() {
  const bool was_resident = state_.resident();
  state_.begin_stop();
  queue_.skip_all();
  if (was_resident) queue_.close();
  loaded_->ask_to_stop();
}

/// Returns whether the kernel has left.
bool Engine::halt() {
  begin_stop();
  if (lone_.may_run()) loaded_->refuse_launches();
  return loaded_->await_end();
}

/// The buffers learn of a fault first, since a copy looks at them as soon as its tasks have ended.
void Engine::finish_stop(bool kernel_left, const std::optional<Fault>& fault) {
  if (fault) {
    fault_ = std::make_shared<SharedFault>(*fault);
    if (state_.closed()) fault_->detach();
    for (Region* region : queue_.unfinished_regions()) add_damage(*region, fault_);
    lone_.damage_buffers(fault_);
  }
  state_.finish_stop(kernel_left);
  queue_.abandon(fault ? Outcome::State::faulted : Outcome::State::cancelled);
}

void Engine::fail_to_launch(u64 ticket, const Error& error) {
  finish_stop(halt(), Fault(fmt::format("{} could not run: {}", subject(ticket), error.what()),
                            Fault::Kind::device, {0, shown(ticket), "", 0}));
}

void Engine::fail(const std::string& driver_error) {
  const Pending pending =
      first_pending().value_or(Pending{0, queue_.next_ticket() - 1, true, 0, 0});
  const bool left = halt();
  const Signals& signals = loaded_->host().signals;
  const auto setting = [&](u64 ticket) {
    return FaultSetting{subject(ticket), loaded_->nodes(), !left};
  };
  if (loaded_->faulted()) {
    const std::optional<Verdict> verdict = loaded_->kernel().verdict();
    if (!verdict) return finish_stop(left, recorded_fault(signals, setting(signals.fault.ticket)));
    Fault::Place place = verdict->place;
    place.ticket = ticket_or_0(place.ticket);
    return finish_stop(
        left, Fault(subject(verdict->place.ticket) + verdict->predicate, verdict->kind, place));
  }
  if (driver_error.empty() && pending.started) {
    return finish_stop(left, overdue_fault(signals, setting(pending.ticket), shown(pending.ticket),
                                           pending.deadline_ns));
  }
  const std::string message =
      driver_error.empty()
          ? fmt::format(
                "{} could not start\n  Another mesh's task passed its deadline and can't be "
                "stopped, and it holds the device.",
                subject(pending.ticket))
          : fmt::format(
                "the GPU failed in or after {}\n  {}.\n  A raw pointer is the usual cause: "
                "index through a Span to get the line. This process can't use the GPU again.",
                subject(pending.ticket), driver_error);
  finish_stop(left, Fault(message, Fault::Kind::device, {0, shown(pending.ticket), "", 0}));
}

void Engine::interrupt() {
  const Lock lock(mutex_, std::try_to_lock);
  if (lock && !state_.halted()) {
    begin_stop();
    finish_stop(true, std::nullopt);
  }
  loaded_->ask_to_stop();
}

u64 Engine::seal() {
  const Lock lock(mutex_);
  state_.seal();
  return queue_.next_ticket();
}

void Engine::unseal() {
  const Lock lock(mutex_);
  state_.unseal();
}

void Engine::stop(const char* reason) {
  const Lock lock(mutex_);
  check_for_fault();
  if (fault_ || stop_reason_ != nullptr) return;
  stop_reason_ = reason;
  finish_stop(halt(), std::nullopt);
}

void Engine::stop_tickets(const char* reason) {
  Lock lock(mutex_);
  const bool needed = !state_.halted() && lone_.may_run();
  lock.unlock();
  if (!needed) return stop(reason);
  cancel(0, ~u64{0});
  lock.lock();
  close_launch();
  // The others may wait for a stream for any time, and will only be skipped.
  Backlog started{queue_.oldest_ticket(), queue_.oldest_ticket(), 0};
  while (started.end_ticket < queue_.next_ticket() &&
         queue_.entry(started.end_ticket).launch <= loaded_->started())
    ++started.end_ticket;
  lock.unlock();
  drain(started);
}

void Engine::forget_fault() {
  const Lock lock(mutex_);
  if (fault_) fault_->forget();
}

bool Engine::has_ended() {
  if (loaded_->running() || is_runaway()) return false;
  notice_fault();
  return true;
}

bool Engine::close() {
  const bool ended = has_ended();
  const Lock lock(mutex_);
  loaded_->take_refused_replay();
  state_.close();
  if (fault_) fault_->detach();
  if (ended) {
    queue_.drop_buffers();
    lone_.drop_buffers();
    if (state_.halted() || !lone_.may_run()) loaded_->drop_scratch();
  }
  launched_.notify_one();
  return ended;
}

}  // namespace reside::detail
