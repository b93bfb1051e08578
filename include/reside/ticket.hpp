// The handle of a submitted task, and the caller's streams that can wait for one.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <reside/value.hpp>
#include <utility>

namespace reside {

using Seconds = std::chrono::duration<double>;

constexpr Seconds kDefaultDeadline{10};

namespace detail {
class Engine;

/// Where a ticket's end stays once its slot is reused. Its mesh's mutex guards all but `holders`.
struct Outcome {
  enum class State : u8 { done, pending, cancelled, faulted };

  std::atomic<u32> holders = 0;
  Scalar type = Scalar::none;
  State state = State::done;
  bool cancel_asked = false;
  bool has_buffers = false;
  u64 bits = 0;
};

/// Keeps an Outcome from being reused.
class OutcomeHold {
 public:
  /// Takes over a hold that has been counted.
  explicit OutcomeHold(Outcome* outcome) : outcome_(outcome) {}
  OutcomeHold(const OutcomeHold& other) : outcome_(other.outcome_) {
    if (outcome_ != nullptr) outcome_->holders.fetch_add(1, std::memory_order_relaxed);
  }
  OutcomeHold(OutcomeHold&& other) noexcept : outcome_(std::exchange(other.outcome_, nullptr)) {}
  OutcomeHold& operator=(OutcomeHold other) noexcept {
    std::swap(outcome_, other.outcome_);
    return *this;
  }
  ~OutcomeHold() {
    if (outcome_ != nullptr) outcome_->holders.fetch_sub(1, std::memory_order_release);
  }

  Outcome& operator*() const { return *outcome_; }

 private:
  Outcome* outcome_;
};

}  // namespace detail

/// A task's number, and the handle to wait on. A ticket ends exactly once: with a result, a Fault
/// or as Cancelled. Any thread may wait, any number of times, also after the mesh is gone.
class Ticket {
 public:
  enum class Status { pending, done, cancelled, faulted };

  Ticket(const Ticket&) = default;
  Ticket(Ticket&&) noexcept = default;
  ~Ticket() = default;

  /// The old outcome must be let go before the mesh that owns it.
  Ticket& operator=(Ticket other) noexcept {
    std::swap(engine_, other.engine_);
    std::swap(outcome_, other.outcome_);
    number_ = other.number_;
    return *this;
  }

  std::uint64_t number() const { return number_; }

  /// The result that thread 0 returned. Throws Fault if the mesh faulted before the task ended, and
  /// Cancelled if the task was cancelled, or the mesh reset or closed.
  Value wait() const;

  /// Whether the task has ended within `timeout`. Throws as wait does.
  bool wait_for(Seconds timeout) const;

  /// Waits for up to `timeout`, and leaves a Fault or Cancelled for `wait` to throw.
  Status status(Seconds timeout = Seconds::zero()) const;

  /// Unless the task has started by the time this returns, which takes a millisecond, it is skipped
  /// when its turn comes. The same holds for tasks that name it in TaskOptions::after.
  void cancel() const;

 private:
  friend class detail::Engine;
  friend class Stream;
  Ticket(std::shared_ptr<detail::Engine> engine, detail::Outcome& outcome, std::uint64_t number)
      : engine_(std::move(engine)), outcome_(&outcome), number_(number) {}

  std::shared_ptr<detail::Engine> engine_;
  detail::OutcomeHold outcome_;
  std::uint64_t number_;
};

/// A caller's cudaStream_t or CUstream, in the device's primary context. The null stream is CUDA's
/// legacy default stream. On the CPU it is the only one, and stands for the calling thread.
class Stream {
 public:
  explicit Stream(void* handle = nullptr) : handle_(handle) {}

  void* handle() const { return handle_; }

  /// Makes the stream's later work wait for the ticket's end, of whichever kind, and see what its
  /// task wrote. The stream may also wait for the mesh's other tasks so far.
  void wait(const Ticket& ticket) const;

 private:
  void* handle_;
};

}  // namespace reside
