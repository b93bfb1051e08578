// Borrowing a framework's array through DLPack.
#pragma once

#include <reside/device.hpp>

#include "values.hpp"

namespace reside::python {

struct Array {
  RawBuffer buffer;  ///< It keeps the array alive.
  bool writable = true;
  std::optional<Stream> stream{};  ///< The framework's current one, if it has streams.
  bool in_host_memory = false;

  /// For a borrowed tensor whose storage can be resized: gives its present address.
  nb::object data_pointer{};
};

/// A PyTorch tensor can be given other storage, as `layer.double()` does, which frees the old one.
/// A call has its order with that through the stream, and whatever lasts longer holds the storage.
enum class Hold { array, storage };

/// Callers: the module's initialisation, as importing later could let go of the GIL.
void load_array_routes();

/// What is wrong with an argument. The caller says which argument it is.
struct Misfit {
  PyObject* exception;
  std::string problem;  ///< Such as "is read-only".
};

/// Throws Misfit. `parameter` only says whether its rows are to be taken as structs.
Array borrow_array(const Device& device, nb::handle array, Type parameter, Hold hold);

/// Raises ValueError if a borrowed tensor's storage was resized, which has moved it.
void require_unmoved(const Array& array);

/// Until the array's stream has no work left.
void await_stream(const Device& device, Stream stream);

}  // namespace reside::python
