// The part of Engine that parks a mesh, notices its faults and ends it.
#include <reside/detail/fault_text.hpp>

#include "runtime/engine.hpp"
#include "runtime/trace.hpp"
#include "support/text.hpp"

namespace reside::detail {
namespace {

/// How long past a deadline the host leaves the device to report it, which it does more exactly.
constexpr Seconds kDeviceHeadStart{1};

/// Under a watchdog, a launch takes no task after this time.
constexpr Seconds kLongestLaunch{0.1};

constexpr Seconds kShortestTick{100e-6};
constexpr Seconds kLongestTick{2e-3};

/// How long something has been so, as seen from time to time.
class Spell {
 public:
  Seconds note(bool is_so) {
    const Patience::Clock::time_point now = Patience::Clock::now();
    if (!std::exchange(was_so_, is_so) || !is_so) since_ = now;
    return is_so ? now - since_ : Seconds(-1);
  }

 private:
  bool was_so_ = false;
  Patience::Clock::time_point since_;
};

}  // namespace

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

void Engine::close_launch() {
  if (std::exchange(open_, false)) queue_.close();
}

void Engine::park() {
  const Lock lock(mutex_);
  close_launch();
}

bool Engine::awake() {
  known_asleep_ = known_asleep_ || !residency_->running();
  return !known_asleep_;
}

void Engine::supervise() {
  constexpr Seconds kLateToStart{2e-3};
  Spell idle;
  Spell late;
  Spell knocked;
  std::unique_ptr<Knock> knock;
  u64 submitted = 0;
  for (Lock lock(mutex_); !closed_;) {
    const u64 pending = queue_.first_pending();
    const bool busy = !halted_ && pending != queue_.next_ticket();
    const LoneLaunch* lone = halted_ ? nullptr : lone_.first_pending();
    if (!busy && lone == nullptr) slow_ = false;
    if (lone != nullptr && (!busy || residency_->lone_has_started(lone->number))) {
      if (residency_->faulted() || lone_is_overdue(*lone)) fail("");
    } else if (busy && (residency_->faulted() || overdue(pending))) {
      fail("");
    }

    // The driver has the last word on what fits, and other meshes may be keeping this one out.
    const bool starved =
        late.note(busy && residency_->started() < queue_.entry(pending).launch) > kLateToStart;
    if (!starved) knock.reset();
    if (starved && !knock) knock = std::make_unique<Knock>(roster_);

    const Seconds delay = settings_->park_delay;
    const bool quiet = std::exchange(submitted, queue_.next_ticket()) == queue_.next_ticket();
    if (idle.note(open_ && !busy && quiet) >= delay ||
        knocked.note(roster_.knocked() && !starved) > Seconds::zero() ||
        (mode_.watchdog && Clock::now() - launch_time_ > kLongestLaunch)) {
      close_launch();
    }
    if (open_ || busy || lone != nullptr) {
      woken_.wait_for(lock, std::clamp(delay / 2, kShortestTick, kLongestTick));
    } else {
      woken_.wait(lock);
    }
  }
}

Seconds Engine::time_in_stage(u64 stage) {
  if (std::exchange(watched_stage_, stage) != stage) watched_since_ = Clock::now();
  const Seconds time = Clock::now() - watched_since_;
  slow_ = time > kLongestTick;
  return time;
}

bool Engine::lone_is_overdue(const LoneLaunch& launch) {
  const bool started = residency_->lone_has_started(launch.number);
  const Seconds waited = time_in_stage(2 * (kLoneTicket + launch.number) + (started ? 1 : 0));
  return waited - kDeviceHeadStart >= std::chrono::nanoseconds(launch.call.deadline_ns) &&
         (started || roster_.has_runaway());
}

bool Engine::overdue(u64 pending) {
  const TaskQueue::Entry& entry = queue_.entry(pending);
  const bool started = residency_->started() >= entry.launch;
  const Seconds waited = time_in_stage(2 * pending + (started ? 1 : 0)) - kDeviceHeadStart;
  const std::chrono::nanoseconds deadline(entry.deadline_ns);
  if (waited < deadline) return false;
  // It may wait for a stream for any time, but not for a kernel that will never end.
  if (!started) return roster_.has_runaway();
  if ((entry.header & kPinnedCall) == 0) return true;
  // Its node may have begun a later task first.
  u64 longest = 0;
  for (u64 ticket = pending + 1; ticket < queue_.next_ticket(); ++ticket)
    longest = std::max(longest, queue_.entry(ticket).deadline_ns);
  return waited > deadline + std::chrono::nanoseconds(longest);
}

/// For a caller that is waiting. It asks the driver, which the supervisor can't, once a task has
/// been pending for a while.
void Engine::look_for_trouble() {
  if (!slow_ && !residency_->faulted()) return;
  std::string driver_error;
  try {
    if (!halted_) static_cast<void>(residency_->kernel().running());
  } catch (const Error& error) {
    driver_error = error.what();
  }
  const Lock lock(mutex_);
  if (!halted_ && (residency_->faulted() || !driver_error.empty())) fail(driver_error);
}

void Engine::notice_fault() {
  if (!halted_ && residency_->faulted()) fail("");
}

void Engine::throw_if_faulted() {
  const Lock lock(mutex_);
  notice_fault();
  if (fault_) fault_->raise();
}

void Engine::throw_unseen_fault() {
  const Lock lock(mutex_);
  notice_fault();
  if (fault_ && !fault_->raised()) fault_->raise();
}

void Engine::throw_if_replayed() {
  const Lock lock(mutex_);
  if (const std::shared_ptr<SharedFault> fault = notice_stale_replay()) fault->raise();
}

void Engine::begin_halt() {
  halted_ = true;
  queue_.skip_all();
  close_launch();
  residency_->ask_to_stop();
}

void Engine::halt() {
  begin_halt();
  if (lone_.may_run()) residency_->refuse_launches();
  stuck_ = !residency_->await_end();
}

void Engine::abandon(Outcome::State state) {
  queue_.abandon(state);
  abandoned_ = true;
}

/// The buffers learn of it first, since a copy looks at them as soon as its tasks have ended.
void Engine::end_with(const Fault& fault) {
  fault_ = std::make_shared<SharedFault>(fault);
  if (closed_) fault_->detach();
  for (Region* region : queue_.unfinished_regions()) add_damage(*region, fault_);
  lone_.damage_buffers(fault_);
  abandon(Outcome::State::faulted);
}

void Engine::fail_to_launch(u64 ticket, const Error& error) {
  halt();
  end_with(Fault(fmt::format("{} could not run: {}", subject(ticket), error.what()),
                 Fault::Kind::device, {0, shown(ticket), "", 0}));
}

void Engine::fail(const std::string& driver_error) {
  u64 pending = std::min(queue_.first_pending(), queue_.next_ticket() - 1);
  u64 deadline_ns = queue_.entry(pending).deadline_ns;
  bool started = residency_->started() >= queue_.entry(pending).launch;
  if (const LoneLaunch* lone = lone_.first_pending();
      lone != nullptr && (queue_.ended(pending) || residency_->lone_has_started(lone->number))) {
    pending = lone->call.route;
    deadline_ns = lone->call.deadline_ns;
    started = residency_->lone_has_started(lone->number);
  }
  halt();
  const Signals& signals = residency_->host().signals;
  const auto setting = [&](u64 ticket) {
    return FaultSetting{subject(ticket), residency_->nodes(), stuck_};
  };
  if (residency_->faulted()) {
    const std::optional<Verdict> verdict = residency_->kernel().verdict();
    if (!verdict) return end_with(recorded_fault(signals, setting(signals.fault.ticket)));
    Fault::Place place = verdict->place;
    place.ticket = ticket_or_0(place.ticket);
    return end_with(
        Fault(subject(verdict->place.ticket) + verdict->predicate, verdict->kind, place));
  }
  if (driver_error.empty() && started)
    return end_with(overdue_fault(signals, setting(pending), shown(pending), deadline_ns));
  const std::string message =
      driver_error.empty()
          ? fmt::format(
                "{} could not start\n  Another mesh's task passed its deadline and can't be "
                "stopped, and it holds the device.",
                subject(pending))
          : fmt::format(
                "the GPU failed in or after {}\n  {}.\n  A raw pointer is the usual cause: "
                "index through a Span to get the line. This process can't use the GPU again.",
                subject(pending), driver_error);
  end_with(Fault(message, Fault::Kind::device, {0, shown(pending), "", 0}));
}

void Engine::interrupt() {
  const Lock lock(mutex_, std::try_to_lock);
  if (lock && !halted_) {
    begin_halt();
    abandon(Outcome::State::cancelled);
  }
  residency_->ask_to_stop();
}

void Engine::stop(const char* reason) {
  const Lock lock(mutex_);
  notice_fault();
  if (fault_ || stop_reason_ != nullptr) return;
  stop_reason_ = reason;
  halt();
  abandon(Outcome::State::cancelled);
}

void Engine::stop_tickets(const char* reason) {
  Lock lock(mutex_);
  const bool needed = !halted_ && lone_.may_run();
  lock.unlock();
  if (!needed) return stop(reason);
  cancel(0, ~u64{0});
  lock.lock();
  close_launch();
  // The others may wait for a stream for any time, and will only be skipped.
  Backlog started{queue_.oldest_ticket(), queue_.oldest_ticket(), 0};
  while (started.end_ticket < queue_.next_ticket() &&
         queue_.entry(started.end_ticket).launch <= residency_->started())
    ++started.end_ticket;
  lock.unlock();
  drain(started, Seconds::max());
}

bool Engine::has_ended() {
  if (residency_->running() || is_runaway()) return false;
  const Lock lock(mutex_);
  notice_fault();
  return true;
}

void Engine::replace(const char* reason, bool forgets_fault) {
  stop(reason);
  const Lock lock(mutex_);
  if (fault_ && forgets_fault) fault_->forget();
  residency_->take_refused_replay();
  replaced_ = true;
}

// NOLINTNEXTLINE(bugprone-exception-escape): only if wording a fault runs out of memory.
void Engine::close() noexcept {
  const bool ended = has_ended();
  {
    const Lock lock(mutex_);
    closed_ = true;
    if (fault_) fault_->detach();
    if (ended) {
      queue_.drop_buffers();
      lone_.drop_buffers();
      if (halted_ || !lone_.may_run()) residency_->drop_scratch();
    }
  }
  woken_.notify_one();
  supervisor_.join();
  slow_ = true;  // With no supervisor to tell, a waiter must always ask the driver.
  roster_.withdraw(shared_from_this(), ended);
}

}  // namespace reside::detail
