// Devices and their buffers.
#include "bindings.hpp"
#include "runtime/internals.hpp"

namespace reside::python {
namespace {

template <class Byte>
using Bytes = nb::ndarray<Byte, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

Array allocate(const Device& device, std::string_view dtype, unsigned bytes, std::size_t count) {
  const Type element{scalar_named(dtype), Form::value, bytes};
  if (element.scalar == Scalar::other && dtype != "struct")
    throw nb::type_error(("no task takes an array of " + std::string(dtype)).c_str());
  return {without_gil([&] { return device.allocate(element, count); })};
}

Array borrow_for_good(const Device& device, nb::handle given) {
  try {
    Array array = borrow_array(device, given, {}, Hold::storage);
    if (const auto stream = std::exchange(array.stream, std::nullopt))
      await_stream(device, *stream);
    return array;
  } catch (const Misfit& misfit) {
    PyErr_Format(misfit.exception, "what is to be borrowed %s", misfit.problem.c_str());
    throw nb::python_error();
  }
}

/// What a copy would do by itself, but open to Ctrl-C.
void await_tasks(const Array& array) {
  const detail::CopyWait tasks(*detail::Internals::storage(array.buffer));
  wait_interruptibly([&](Seconds slice) { return tasks.wait(slice); });
  require_unmoved(array);
}

void read_buffer(const Array& array, const Bytes<std::uint8_t>& to) {
  await_tasks(array);
  const NoGil released;
  array.buffer.read_bytes(std::as_writable_bytes(std::span(to.data(), to.size())));
}

void write_buffer(Array& array, const Bytes<const std::uint8_t>& from) {
  if (!array.writable) throw nb::value_error("the buffer borrows a read-only array");
  await_tasks(array);
  const NoGil released;
  array.buffer.write_bytes(std::as_bytes(std::span(from.data(), from.size())));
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

void bind_devices(nb::module_& module) {
  nb::class_<Array>(module, "Array")
      .def_prop_ro("_dtype_name",
                   [](const Array& array) { return numpy_name(array.buffer.element().scalar); })
      .def("_read", read_buffer)
      .def("_write", write_buffer);
  nb::class_<HeldArray, Array>(module, "Buffer").def(nb::init<const Array&>());

  nb::class_<Device>(module, "Device")
      .def_static("open", Device::open, nb::call_guard<NoGil>())
      .def("info",
           [](const Device& device) {
             const DeviceInfo& info = device.info();
             return nb::make_tuple(info.id, info.name, info.target, info.multiprocessors,
                                   info.memory_bytes, info.shared_bytes);
           })
      .def("allocate", allocate)
      .def("borrow", borrow_for_good, "array"_a.none());

  module.def("device_ids", [] {
    std::vector<std::string> ids;
    for (const DeviceInfo& info : without_gil(Device::list).devices) ids.push_back(info.id);
    return ids;
  });
}

}  // namespace reside::python
