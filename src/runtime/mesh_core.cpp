#include "runtime/mesh_core.hpp"

#include <reside/detail/fault_text.hpp>

#include "support/text.hpp"

namespace reside::detail {
namespace {

constexpr std::chrono::milliseconds kParkAfter{1};
constexpr Seconds kLongestDeadline{1e9};

/// How long past a deadline the host leaves the device to report it, which it does more exactly.
constexpr Seconds kDeviceHeadStart{1};

}  // namespace

MeshCore::MeshCore(Backend& backend, Built built, Manifest manifest, unsigned nodes,
                   const MeshMode& mode)
    : backend_(backend),
      manifest_(std::move(manifest)),
      interface_(std::move(built.interface)),
      launch_per_task_(mode.launch_per_task),
      residency_(backend, built.image, manifest_, nodes, mode),
      queue_(residency_.host()),
      parker_([this] { park_when_idle(); }) {}

void MeshCore::set_deadline(Seconds deadline) {
  if (!(deadline.count() > 0))
    refuse("a deadline must be a number of seconds above 0, not {}", deadline.count());
  deadline_ns_ = static_cast<u64>(std::min(deadline, kLongestDeadline).count() * 1e9);
}

Ticket MeshCore::submit_init() {
  static const Interface::Task nothing{"", false, {}, {}, kNoTask};
  return submit(interface_.init ? *interface_.init : nothing, {});
}

void MeshCore::pack(const Interface::Task& task, std::span<const Argument> arguments, Call& call,
                    Held& held) const {
  if (arguments.size() != task.parameters.size()) {
    refuse("the task {} takes {} argument{}, and got {}", to_string(task), task.parameters.size(),
           task.parameters.size() == 1 ? "" : "s", arguments.size());
  }
  u64* word = call.arguments;
  auto* holder = held.begin();
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Type wanted = task.parameters[i];
    const RawBuffer* buffer = arguments[i].buffer_;
    const auto mismatch = [&](const std::string& got) {
      refuse("argument {} of the task {} must fit {}, and got {}", i + 1, to_string(task),
             to_string(wanted), got);
    };
    if (buffer == nullptr) {
      const auto bits =
          wanted.form == Form::value ? arguments[i].value_.to_bits(wanted.scalar) : std::nullopt;
      if (bits)
        *word++ = *bits;
      else
        mismatch(to_string(arguments[i].value_));
      continue;
    }
    const Type element = buffer->element();
    if (!buffer->memory_) mismatch("a buffer that was moved from");
    if (wanted.form == Form::value || element.scalar != wanted.scalar ||
        element.bytes != wanted.bytes)
      mismatch("a buffer of " + to_string(element));
    if (&buffer->memory_->backend() != &backend_) {
      mismatch(fmt::format("a buffer on {}, while the mesh is on {}",
                           buffer->memory_->backend().info().id, backend_.info().id));
    }
    *word++ = reinterpret_cast<std::uintptr_t>(buffer->memory_->address());
    *word++ = buffer->size();
    *holder++ = buffer->memory_;
  }
}

Ticket MeshCore::submit(const Interface::Task& task, std::span<const Argument> arguments) {
  Call call{};
  Held held;
  pack(task, arguments, call, held);
  call.deadline_ns = deadline_ns_;
  if (residency_.faulted()) supervise();

  Lock lock(mutex_);
  for (retire(lock); queue_.size() == (launch_per_task_ ? 1 : kQueueSlots); retire(lock)) {
    const u64 oldest = queue_.oldest_ticket();
    lock.unlock();
    wait(oldest, Seconds::max());
    lock.lock();
  }
  throw_if_over();
  const u64 ticket = queue_.next_ticket();
  if (!launch_per_task_ && !residency_.awake()) {
    residency_.wake(ticket);
    woken_.notify_one();
  }
  Ticket handle(shared_from_this(), queue_.push(task, call, held), ticket);
  if (launch_per_task_) launch_alone(ticket, task.grid);
  return handle;
}

/// The task is already queued, since a launch may block until its kernel has ended.
void MeshCore::launch_alone(u64 ticket, bool grid) {
  try {
    residency_.launch_one(ticket, grid);
  } catch (const Error& error) {
    fault_ = Fault(fmt::format("{} could not run: {}", subject(ticket), error.what()),
                   Fault::Kind::device, {0, ticket, "", 0});
  }
}

void MeshCore::retire(Lock& lock) {
  for (Held held; queue_.retire(held);) {
    lock.unlock();
    held = {};
    lock.lock();
  }
}

bool MeshCore::wait(u64 ticket, Seconds timeout) {
  for (const Patience patience; !queue_.ended(ticket);) {
    const bool expired = patience.elapsed() >= timeout;
    if (expired || patience.rest() || residency_.faulted()) {
      supervise();
      // Stopping the kernel lets tasks that were about to end do so.
      const Lock lock(mutex_);
      if (queue_.ended(ticket)) break;
      throw_if_over();
      if (expired) return false;
    }
  }
  return true;
}

Value MeshCore::result(u64 ticket, const Outcome& outcome) {
  Lock lock(mutex_);
  settle(lock);
  return queue_.result(ticket, outcome);
}

void MeshCore::drain() {
  Lock lock(mutex_);
  const u64 first = queue_.first_pending();
  const u64 end = queue_.next_ticket();
  lock.unlock();
  for (u64 ticket = first; ticket < end; ++ticket) wait(ticket, Seconds::max());
  lock.lock();
  settle(lock);
}

/// After a wait: retires what has ended, and lets what an idle kernel has printed appear.
void MeshCore::settle(Lock& lock) {
  retire(lock);
  if (residency_.kernel().prints_late() && queue_.size() == 0) residency_.stop();
}

std::string task_subject(const std::string& task, u64 ticket) {
  if (ticket == 0) return "the init task (ticket 0)";
  return fmt::format("task \"{}\" (ticket {})", task, ticket);
}

std::string MeshCore::subject(u64 ticket) const {
  return task_subject(queue_.slot(ticket).task->name, ticket);
}

bool MeshCore::overdue() {
  const u64 pending = queue_.first_pending();
  if (pending == queue_.next_ticket() || !residency_.started()) return false;
  if (std::exchange(watched_ticket_, pending) != pending) watched_since_ = Patience::Clock::now();
  return Patience::Clock::now() - watched_since_ >
         std::chrono::nanoseconds(queue_.call(pending).deadline_ns) + kDeviceHeadStart;
}

/// Sets `fault_` if the device has recorded one, the driver has failed, or a task is overdue.
void MeshCore::supervise() {
  std::string driver_error;
  try {
    static_cast<void>(residency_.kernel().running());
  } catch (const Error& error) {
    driver_error = error.what();
  }
  const Lock lock(mutex_);
  const u64 pending = queue_.first_pending();
  if (fault_ || closed_ || pending == queue_.next_ticket()) return;
  if (driver_error.empty() && !residency_.faulted() && !overdue()) return;

  const bool stopped = residency_.stop();
  const Signals& signals = residency_.host().signals;
  const auto verdict = residency_.faulted() ? residency_.kernel().verdict() : std::nullopt;
  if (verdict) {
    fault_ =
        Fault(subject(verdict->place.ticket) + verdict->predicate, verdict->kind, verdict->place);
  } else if (residency_.faulted()) {
    fault_ = recorded_fault(signals, {subject(signals.fault.ticket), residency_.nodes(), !stopped});
  } else if (driver_error.empty()) {
    fault_ = overdue_fault(signals, {subject(pending), residency_.nodes(), !stopped}, pending,
                           queue_.call(pending).deadline_ns);
  } else {
    fault_ = Fault(
        fmt::format("the GPU failed in or after {}\n  {}.\n  A raw pointer is the usual cause: "
                    "index through a Span to get the line. This process can't use the GPU again.",
                    subject(pending), driver_error),
        Fault::Kind::device, {0, pending, "", 0});
  }
}

void MeshCore::throw_if_over() {
  if (fault_) throw Fault(*fault_);
  if (closed_)
    refuse(
        "the mesh was destroyed before the task ended. Wait for its ticket, or drain the mesh, "
        "first.");
}

void MeshCore::park_when_idle() {
  Lock lock(mutex_);
  while (!closed_) {
    const u64 before = queue_.next_ticket();
    if (!residency_.awake() || residency_.faulted()) {
      woken_.wait(lock);
    } else if (woken_.wait_for(lock, kParkAfter) == std::cv_status::timeout &&
               queue_.next_ticket() == before && queue_.first_pending() == before) {
      residency_.park();
    }
  }
}

void MeshCore::close() noexcept {
  {
    const Lock lock(mutex_);
    closed_ = true;
    if (!residency_.stop()) abandoned_ = weak_from_this().lock();
  }
  woken_.notify_one();
  parker_.join();
}

}  // namespace reside::detail
