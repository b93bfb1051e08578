// Pipes and services. NumPy's side of them is in reside/_pipe.py.
#include <nanobind/stl/pair.h>

#include "bindings.hpp"

namespace reside::python {
namespace {

template <class Byte>
using Records = nb::ndarray<Byte, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

std::span<const std::byte> bytes_of(const Records<const std::uint8_t>& records) {
  return std::as_bytes(std::span(records.data(), records.size()));
}

std::span<std::byte> bytes_of(const Records<std::uint8_t>& records) {
  return std::as_writable_bytes(std::span(records.data(), records.size()));
}

std::pair<std::size_t, const char*> as_pair(RawPipe::Transfer moved) {
  switch (moved.status) {
    case PipeStatus::done: return {moved.records, "done"};
    case PipeStatus::full: return {moved.records, "full"};
    case PipeStatus::empty: return {moved.records, "empty"};
    case PipeStatus::closed: break;
  }
  return {moved.records, "closed"};
}

void wait_for_end(const Service& service, std::optional<double> timeout) {
  if (while_waiting([&] { return service.wait_for(timeout ? Seconds(*timeout) : Seconds::max()); }))
    return;
  PyErr_SetString(PyExc_TimeoutError, "the service has not ended");
  throw nb::python_error();
}

}  // namespace

void bind_pipes(nb::module_& module) {
  nb::enum_<PipeEnds>(module, "PipeEnds")
      .value("between_meshes", PipeEnds::between_meshes)
      .value("from_host", PipeEnds::from_host)
      .value("to_host", PipeEnds::to_host);
  nb::class_<RawPipe>(module, "Pipe")
      .def(nb::init<const Device&, Type, std::size_t, PipeEnds>(), nb::call_guard<NoGil>())
      .def_prop_ro("capacity", &RawPipe::capacity)
      .def("_size", &RawPipe::size, nb::call_guard<NoGil>())
      .def("_try_send",
           [](const RawPipe& pipe, const Records<const std::uint8_t>& records) {
             return as_pair(pipe.try_send_bytes(bytes_of(records)));
           })
      .def("_try_receive",
           [](const RawPipe& pipe, const Records<std::uint8_t>& records) {
             return as_pair(pipe.try_receive_bytes(bytes_of(records)));
           })
      .def("_send",
           [](const RawPipe& pipe, const Records<const std::uint8_t>& records, double deadline) {
             while_waiting([&] { pipe.send_bytes(bytes_of(records), Seconds(deadline)); });
           })
      .def("_receive",
           [](const RawPipe& pipe, const Records<std::uint8_t>& records, double deadline) {
             return while_waiting(
                 [&] { return pipe.receive_bytes(bytes_of(records), Seconds(deadline)); });
           })
      .def("close", &RawPipe::close,
           "No record can be added after it. Those that are there still arrive.");

  nb::class_<Service> service(module, "Service",
                              "A task that runs without being called. It keeps its mesh.");
  service.attr("__module__") = "reside";
  service
      .def_prop_ro(
          "runs",
          [](const Service& self) { return without_gil([&] { return self.counts().runs; }); })
      .def_prop_ro(
          "missed",
          [](const Service& self) { return without_gil([&] { return self.counts().missed; }); })
      .def("wait", wait_for_end, "timeout"_a = nb::none(),
           "Returns at its end, or raises its mesh's Fault or TimeoutError.")
      .def(
          "stop", [](const Service& self) { while_waiting([&] { self.stop(); }); },
          "Returns once its last run has ended.");
}

}  // namespace reside::python
