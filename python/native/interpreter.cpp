#include "interpreter.hpp"

#include <unistd.h>

namespace reside::python {
namespace {

struct Returned {
  PyObject* owner;
  Returned* next;
};

std::atomic<Returned*> returned_loans = nullptr;

}  // namespace

void NoGil::take_gil() const {
  try {
    PyEval_RestoreThread(state_);
  } catch (...) {
    // Before 3.14, an exiting interpreter ends a daemon thread by unwinding it, without the GIL.
    for (;;) pause();
  }
}

std::exception_ptr NoGil::look_for_signals() const {
  take_gil();
  std::exception_ptr raised;
  if (PyErr_CheckSignals() != 0) raised = std::make_exception_ptr(nb::python_error());
  PyEval_SaveThread();
  return raised;
}

NoGil::~NoGil() {
  take_gil();
  if (returned_loans.load(std::memory_order_relaxed) == nullptr) return;
  for (Returned* rest = returned_loans.exchange(nullptr); rest != nullptr;) {
    const std::unique_ptr<Returned> loan(std::exchange(rest, rest->next));
    Py_DECREF(loan->owner);
  }
}

Loan::~Loan() {
  auto* loan = new (std::nothrow) Returned{owner_, returned_loans.load()};
  while (loan != nullptr && !returned_loans.compare_exchange_weak(loan->next, loan)) {
  }
}

bool is_finalizing() { return Py_IsInitialized() == 0; }

void handle_signals() {
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

}  // namespace reside::python
