// Living with the interpreter: its lock, its signals, its objects and its forks.
#pragma once

#include <nanobind/nanobind.h>

#include <reside/ticket.hpp>

namespace reside::python {

namespace nb = nanobind;

/// For any call that may block. At its end, it also drops the loans that have been returned.
class NoGil {
 public:
  NoGil() : state_(PyEval_SaveThread()) {}
  ~NoGil();
  NoGil(const NoGil&) = delete;
  NoGil& operator=(const NoGil&) = delete;

 private:
  PyThreadState* state_;
};

template <class Call>
auto without_gil(const Call& call) {
  const NoGil released;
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

/// The longest wait between two looks for a signal.
constexpr Seconds kSignalSlice{0.05};

/// Calls `done_within(slice)` without the GIL until it is true, handling signals in between.
/// Returns false once the timeout has passed.
template <class Done>
bool wait_interruptibly(const Done& done_within, Seconds timeout = Seconds::max()) {
  for (const auto start = std::chrono::steady_clock::now();; handle_signals()) {
    const Seconds left = timeout - (std::chrono::steady_clock::now() - start);
    if (without_gil([&] { return done_within(std::min(left, kSignalSlice)); })) return true;
    if (left <= kSignalSlice) return false;
  }
}

}  // namespace reside::python
