// Interrupts a program that has run for a time slice without coming back to the scheduler.
//
// A timer sends SIGURG, which debuggers pass silently and which is ignored by default. Its handler
// only makes the thread call `interrupt` as soon as the program's own code would run next. So that
// function is never called within the C library, the scheduler or a sanitizer, and may switch
// fibers. If it returns, the program goes on with all registers as they were.
#pragma once

#include <ctime>

#include "backend/cpu/code_range.hpp"
#include "backend/cpu/fiber_thread.hpp"

namespace reside::detail {

/// For the OS thread that constructs it. Only threads that are in a task are interrupted.
class Preemption {
 public:
  Preemption(CodeRange program, void (*interrupt)());
  ~Preemption();
  Preemption(const Preemption&) = delete;
  Preemption& operator=(const Preemption&) = delete;

  /// Begins a new slice. It is cheap, as it may leave the end of the last one a little early.
  static void renew(u64 now_ns);

  /// Of the calls in the program.
  static Backtrace backtrace();

 private:
  friend struct Detour;

  CodeRange program_;
  void (*interrupt_)();
  timer_t timer_{};
  bool has_timer_ = false;
  u64 renewed_ns_ = 0;
};

}  // namespace reside::detail
