// Living with the interpreter: its lock, its signals, its objects and its forks.
#pragma once

#include <nanobind/nanobind.h>

#include <reside/interruptible_waits.hpp>

namespace reside::python {

namespace nb = nanobind;

/// For any call that may block. At its end, it also drops the loans that have been returned.
class NoGil {
 public:
  NoGil() : state_(PyEval_SaveThread()) {}
  ~NoGil();
  NoGil(const NoGil&) = delete;
  NoGil& operator=(const NoGil&) = delete;

 protected:
  /// Takes the GIL for a moment, and returns what a signal's handler raised.
  std::exception_ptr look_for_signals() const;

 private:
  void take_gil() const;

  PyThreadState* state_;
};

template <class Call>
auto without_gil(const Call& call) {
  const NoGil released;
  return call();
}

/// The same for a call that may wait for tasks, which Ctrl-C then ends.
class Waiting : NoGil {
 public:
  /// `kept` gets a copy of what ends a wait, for a call that drops it.
  explicit Waiting(std::exception_ptr* kept = nullptr)
      : waits_([this, kept] {
          const std::exception_ptr raised = look_for_signals();
          if (!raised) return;
          if (kept != nullptr) *kept = raised;
          std::rethrow_exception(raised);
        }) {}

 private:
  InterruptibleWaits waits_;
};

template <class Call>
auto while_waiting(const Call& call) {
  const Waiting waiting;
  return call();
}

/// A reference that any thread may give up, under any lock, since doing so doesn't take the GIL.
class Loan {
 public:
  explicit Loan(nb::object owner) : owner_(owner.release().ptr()) {}
  ~Loan();
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;

 private:
  PyObject* owner_;
};

/// Throws what a signal's handler raised, such as KeyboardInterrupt. It needs the GIL.
void handle_signals();

bool is_finalizing();

}  // namespace reside::python
