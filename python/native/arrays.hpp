// Borrowing a framework's array through DLPack.
#pragma once

#include <reside/device.hpp>

#include "values.hpp"

namespace reside::python {

struct Array {
  RawBuffer buffer;  ///< It keeps the array alive.
  bool writable = true;
  std::optional<Stream> stream{};  ///< The framework's current one, if it has streams.
};

/// What is wrong with an argument. The caller says which argument it is.
struct Misfit {
  PyObject* exception;
  std::string problem;  ///< Such as "is read-only".
};

/// Throws Misfit. `parameter` only says whether its rows are to be taken as structs.
Array borrow_array(const Device& device, nb::handle array, Type parameter);

/// Until the array's stream has no work left.
void await_stream(const Device& device, Stream stream);

}  // namespace reside::python
