// Borrowing a framework's array through DLPack.
#pragma once

#include <reside/device.hpp>

#include "values.hpp"

namespace reside::python {

struct Array {
  RawBuffer buffer;                ///< It keeps the array alive.
  std::optional<Stream> stream{};  ///< The framework's current one, if it has streams.
  bool in_host_memory = false;

  /// For a borrowed tensor whose storage can be resized: gives its present address, which was
  /// `borrowed_address`.
  nb::object data_pointer{};
  void* borrowed_address = nullptr;
};

/// A PyTorch tensor can be given other storage, as `layer.double()` does, which frees the old one.
/// A call has its order with that through the stream, and whatever lasts longer holds the storage.
enum class Hold { array, storage, buffers_only };

/// Callers: the package's initialisation, as importing later could let go of the GIL.
void load_array_routes();

/// Throws Misfit. `parameter` only says whether complex numbers are to be taken as structs.
Array borrow_array(const Device& device, nb::handle array, const Type& parameter, Hold hold);

nb::dlpack::device place_of(const Device& device);

/// Raises ValueError if a borrowed tensor's storage was resized, which has moved it.
void require_unmoved(const Array& array);

}  // namespace reside::python
