// Devices, and making buffers on them.
#include "bindings.hpp"

namespace reside::python {
namespace {

Array allocate(const Device& device, Type element, std::vector<std::size_t> extents) {
  return {without_gil([&] { return device.allocate(element, Shape(std::move(extents))); })};
}

Array borrow_for_good(const Device& device, nb::handle given) {
  try {
    Array array = borrow_array(device, given, {}, Hold::storage);
    if (const auto stream = std::exchange(array.stream, std::nullopt))
      while_waiting([&] { device.wait(*stream); });
    return array;
  } catch (const Misfit& misfit) {
    PyErr_Format(misfit.exception, "what is to be borrowed %s", misfit.problem.c_str());
    throw nb::python_error();
  }
}

}  // namespace

void bind_devices(nb::module_& module) {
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
