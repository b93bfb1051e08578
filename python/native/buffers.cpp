// Buffers: their views and copies, and lending one to a framework through DLPack.
#include <nanobind/stl/pair.h>

#include "bindings.hpp"
#include "structs.hpp"

namespace reside::python {
namespace {

template <class Byte>
using Bytes = nb::ndarray<Byte, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

/// Each axis's extent, and its stride in bytes.
using AxisList = std::vector<std::pair<std::size_t, std::ptrdiff_t>>;

void read_buffer(const Array& array, const Bytes<std::uint8_t>& to) {
  require_unmoved(array);
  const Waiting waiting;
  array.buffer.read_bytes(std::as_writable_bytes(std::span(to.data(), to.size())));
}

void write_buffer(Array& array, const Bytes<const std::uint8_t>& from) {
  if (array.buffer.is_read_only()) throw nb::value_error("the buffer borrows a read-only array");
  require_unmoved(array);
  const Waiting waiting;
  array.buffer.write_bytes(std::as_bytes(std::span(from.data(), from.size())));
}

AxisList axes_of(const Array& array) {
  AxisList list;
  for (const Axis& axis : array.buffer.axes()) list.emplace_back(axis.extent, axis.byte_stride);
  return list;
}

Array view_of_array(const Array& array, std::ptrdiff_t offset, const AxisList& list,
                    const Type* element) {
  std::vector<Axis> axes;
  for (const auto& [extent, stride] : list) axes.push_back({extent, stride});
  Array view = array;
  view.buffer =
      array.buffer.as_strided(element != nullptr ? *element : array.buffer.element(), offset, axes);
  return view;
}

/// A framework lets go of a tensor as soon as it has queued its last kernel on it.
struct Lease {
  // NOLINTNEXTLINE(bugprone-exception-escape): only if memory runs out.
  ~Lease() {
    if (!awaits_default_stream || is_finalizing()) return;
    try {
      without_gil([&] { device.wait(Stream()); });
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the device is lost, or a parent's.
    }
  }

  nb::object buffer;
  Device device;
  bool awaits_default_stream;
};

/// An object with __dlpack__.
nb::object lend_out(nb::pointer_and_handle<Array> self, bool on_default_stream) {
  const RawBuffer& buffer = self.p->buffer;
  const Type element = buffer.element();
  std::vector<std::size_t> shape;
  std::vector<std::int64_t> strides;
  auto bits = reinterpret_cast<std::uintptr_t>(buffer.address());
  for (const Axis& axis : buffer.axes()) {
    shape.push_back(axis.extent);
    strides.push_back(axis.byte_stride / std::int64_t{element.bytes});
    if (axis.extent > 1) bits |= axis.byte_stride;
  }
  if (bits % element.bytes != 0)
    throw nb::buffer_error("DLPack has no strides that are not whole elements. Lend a copy");
  require_unmoved(*self.p);
  while_waiting([&] { buffer.wait(); });
  const nb::dlpack::device place = place_of(buffer.device());
  const nb::capsule lease(new Lease{nb::borrow(self.h), buffer.device(), on_default_stream},
                          [](void* ended) noexcept { delete static_cast<Lease*>(ended); });
  const auto as = [&]<class... Access>() {
    return nb::ndarray<nb::array_api, Access...>(buffer.address(), shape.size(), shape.data(),
                                                 lease, strides.data(), dtype_of(element.scalar),
                                                 place.device_type, place.device_id)
        .cast();
  };
  return buffer.is_read_only() ? nb::object(as.operator()<nb::ro>())
                               : nb::object(as.operator()<>());
}

/// Its destructor only returns a loan, and the end of a NoGil drops that.
struct HeldArray : Array {
  explicit HeldArray(const Array& array) : Array(array) {}
  HeldArray(const HeldArray&) = delete;
  HeldArray& operator=(const HeldArray&) = delete;
  ~HeldArray() {
    const NoGil released;
    const RawBuffer last = std::move(buffer);
  }
};

}  // namespace

void bind_buffers(nb::module_& module) {
  nb::class_<Type>(module, "Type")
      .def_static("of_struct", struct_type)
      .def_static("of_number", [](std::string_view name) {
        const Scalar scalar = scalar_named(name);
        if (scalar == Scalar::other)
          throw nb::type_error(("no task takes an array of " + std::string(name)).c_str());
        return Type{scalar, Form::value, dtype_of(scalar).bits / 8U};
      });
  module.def("is_number",
             [](std::string_view name) { return scalar_named(name) != Scalar::other; });

  nb::class_<Array>(module, "Array")
      .def_prop_ro("_dtype_name",
                   [](const Array& array) { return numpy_name(array.buffer.element().scalar); })
      .def_prop_ro("_itemsize", [](const Array& array) { return array.buffer.element().bytes; })
      .def_prop_ro("_device_id", [](const Array& array) { return array.buffer.device().info().id; })
      .def_prop_ro("_read_only", [](const Array& array) { return array.buffer.is_read_only(); })
      .def_prop_ro("_contiguous", [](const Array& array) { return array.buffer.is_contiguous(); })
      .def_prop_ro("_axes", axes_of)
      .def("_view", view_of_array, "offset"_a, "axes"_a, "element"_a = nb::none())
      .def("_read", read_buffer)
      .def("_write", write_buffer)
      .def("_lend", lend_out)
      .def("__dlpack_device__", [](const Array& array) {
        const nb::dlpack::device place = place_of(array.buffer.device());
        return std::pair(place.device_type, place.device_id);
      });
  nb::class_<HeldArray, Array>(module, "Buffer").def(nb::init<const Array&>());
}

}  // namespace reside::python
