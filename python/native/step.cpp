// Steps. A call with the very NumPy arrays that a step takes stays here, and any other goes through
// reside/_step.py.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>

#include <deque>
#include <mutex>
#include <reside/step.hpp>

#include "bindings.hpp"
#include "support/fork.hpp"

namespace reside::python {
namespace {

/// The bytes of a contiguous NumPy array, which are quicker to come by than through DLPack.
class HostBytes {
 public:
  HostBytes() = default;
  ~HostBytes() { PyBuffer_Release(&view_); }
  HostBytes(const HostBytes&) = delete;
  HostBytes& operator=(const HostBytes&) = delete;

  bool take(nb::handle array) {
    if (PyObject_GetBuffer(array.ptr(), &view_, PyBUF_C_CONTIGUOUS) == 0) return true;
    PyErr_Clear();
    return false;
  }

  bool has_shape(const Port& port) const {
    return std::ranges::equal(std::span(view_.shape, view_.ndim), port.shape,
                              std::equal_to<std::size_t>());
  }
  std::span<std::byte> bytes() const {
    return {static_cast<std::byte*>(view_.buf), static_cast<std::size_t>(view_.len)};
  }

 private:
  Py_buffer view_{};
};

graph::Network to_network(const nb::list& tensors, std::vector<unsigned> outputs) {
  graph::Network network{{}, std::move(outputs)};
  for (const nb::handle each : tensors) {
    const auto bytes = nb::cast<nb::bytes>(each.attr("data"));
    const auto data = std::as_bytes(std::span(bytes.c_str(), bytes.size()));
    network.tensors.push_back({nb::cast<std::string>(each.attr("op")),
                               scalar_named(nb::cast<std::string>(each.attr("type"))),
                               nb::cast<std::vector<std::size_t>>(each.attr("shape")),
                               nb::cast<std::vector<unsigned>>(each.attr("inputs")),
                               nb::cast<std::vector<std::int64_t>>(each.attr("integers")),
                               nb::cast<double>(each.attr("number")),
                               nb::cast<std::string>(each.attr("name")),
                               {data.begin(), data.end()}});
  }
  return network;
}

nb::tuple from_port(const Port& port) {
  return nb::make_tuple(numpy_name(port.type), numpy_name(port.declared),
                        nb::tuple(nb::cast(port.shape)));
}

class OpenStep {
 public:
  /// `source` is a path, or a network's tensors and its outputs.
  OpenStep(const Device& device, nb::handle source, std::optional<unsigned> nodes, double linger,
           std::optional<bool> resident) {
    const StepOptions options{nodes, Seconds(linger), resident};
    if (nb::isinstance<nb::tuple>(source)) {
      graph::Network network =
          to_network(nb::cast<nb::list>(source[0]), nb::cast<std::vector<unsigned>>(source[1]));
      step_ =
          without_gil([&] { return std::make_unique<Step>(device, std::move(network), options); });
    } else {
      const auto file = nb::cast<std::filesystem::path>(source);
      step_ =
          without_gil([&] { return std::make_unique<Step>(Step::load(device, file, options)); });
    }
    inputs_ = step_->inputs().size();
    for (const auto* list : {&step_->inputs(), &step_->outputs()}) {
      for (const Port& port : *list) {
        const nb::tuple words = from_port(port);
        ports_.push_back({port, numpy_.attr("dtype")(words[0]), words[2]});
      }
    }
  }

  ~OpenStep() {
    if (process_.is_ancestor()) {
      std::ignore = step_.release();  // One of the parent's threads may have been within it.
    } else if (!is_finalizing()) {
      const nb::error_scope pending_exception;
      without_gil([&] { step_.reset(); });
    }
  }
  OpenStep(const OpenStep&) = delete;
  OpenStep& operator=(const OpenStep&) = delete;

  static nb::object call(nb::pointer_and_handle<OpenStep> self, const nb::args& given) {
    const nb::object results = self.p->call_with_arrays(given);
    return results.is_valid() ? results : self.h.attr("_convert_and_run")(nb::none(), given);
  }

  /// `arrays` has the inputs and then the outputs. Each is a buffer, or a NumPy array that fits.
  void run(std::size_t count, const nb::list& arrays) {
    std::deque<HostBytes> held;
    std::vector<Step::Input> inputs;
    std::vector<Step::Output> outputs;
    for (std::size_t i = 0; i < ports_.size(); ++i) {
      const auto add = [&](const auto&... source) {
        if (i < inputs_) inputs.emplace_back(source...);
        if (i >= inputs_) outputs.emplace_back(source...);
      };
      if (nb::isinstance<Array>(arrays[i])) {
        add(nb::cast<const Array&>(arrays[i]).buffer);
      } else {
        held.emplace_back().take(arrays[i]);
        add(ports_[i].port.type, held.back().bytes());
      }
    }
    use([&](Step& step) { step.run(count, inputs, outputs); });
  }

  void set_weights(const std::map<std::string, nb::object>& weights) {
    std::deque<HostBytes> held;
    std::map<std::string, Step::Input> inputs;
    for (const auto& [name, array] : weights) {
      held.emplace_back().take(array);
      inputs.try_emplace(name,
                         scalar_named(nb::cast<std::string>(array.attr("dtype").attr("name"))),
                         held.back().bytes());
    }
    use([&](Step& step) { step.set_weights(inputs); });
  }

  nb::tuple describe() const {
    std::array<nb::list, 2> lists;
    for (std::size_t i = 0; i < ports_.size(); ++i)
      lists.at(i < inputs_ ? 0 : 1).append(from_port(ports_[i].port));
    nb::dict weights;
    for (const auto& [name, port] : step_->weights()) weights[name.c_str()] = from_port(port);
    return nb::make_tuple(lists[0], lists[1], weights, step_->nodes());
  }

  /// Threads take turns.
  template <class Call>
  std::invoke_result_t<Call, Step&> use(const Call& call) {
    if (process_.is_ancestor()) throw Error("a step can't be used after a fork");
    const Waiting waiting;
    std::unique_lock lock(mutex_, std::try_to_lock);
    while (!lock.owns_lock() && !lock.try_lock_for(std::chrono::milliseconds(25)))
      InterruptibleWaits::poll();
    if (!step_) throw Error("the step is closed");
    return call(*step_);
  }

  void close() {
    if (process_.is_ancestor()) return;
    const NoGil released;
    const std::scoped_lock lock(mutex_);
    step_.reset();
  }

 private:
  struct KnownPort {
    Port port;
    nb::object dtype;
    nb::object shape;
  };

  /// Null unless they are just what the step takes.
  nb::object call_with_arrays(const nb::args& given) {
    if (given.size() != inputs_) return {};
    std::vector<HostBytes> held(ports_.size());
    std::vector<Step::Input> inputs;
    for (std::size_t i = 0; i < inputs_; ++i) {
      const nb::handle array = given[i];
      if (!array.type().is(ndarray_) || !nb::getattr(array, dtype_).is(ports_[i].dtype) ||
          !held[i].take(array) || !held[i].has_shape(ports_[i].port))
        return {};
      inputs.emplace_back(ports_[i].port.type, held[i].bytes());
    }
    nb::object results = nb::steal(PyTuple_New(static_cast<Py_ssize_t>(ports_.size() - inputs_)));
    std::vector<Step::Output> outputs;
    for (std::size_t i = inputs_; i < ports_.size(); ++i) {
      nb::object result = empty_(ports_[i].shape, ports_[i].dtype);
      held[i].take(result);
      outputs.emplace_back(ports_[i].port.type, held[i].bytes());
      PyTuple_SET_ITEM(results.ptr(), static_cast<Py_ssize_t>(i - inputs_), result.release().ptr());
    }
    use([&](Step& step) { step.run(1, inputs, outputs); });
    return outputs.size() == 1 ? nb::borrow(PyTuple_GET_ITEM(results.ptr(), 0)) : results;
  }

  const detail::OwningProcess process_;
  const nb::module_ numpy_ = nb::module_::import_("numpy");
  const nb::object ndarray_ = numpy_.attr("ndarray");
  const nb::object empty_ = numpy_.attr("empty");
  const nb::object dtype_ = nb::steal(PyUnicode_InternFromString("dtype"));
  std::timed_mutex mutex_;
  std::unique_ptr<Step> step_;
  std::vector<KnownPort> ports_;
  std::size_t inputs_ = 0;
};

}  // namespace

void bind_step(nb::module_& module) {
  nb::class_<OpenStep>(module, "Step")
      .def(nb::init<const Device&, nb::handle, std::optional<unsigned>, double,
                    std::optional<bool>>(),
           "device"_a, "source"_a, "nodes"_a.none(), "linger"_a, "resident"_a.none())
      .def("__call__", &OpenStep::call)
      .def("_run", &OpenStep::run)
      .def("_set_weights", &OpenStep::set_weights)
      .def("_describe", &OpenStep::describe)
      .def(
          "reset", [](OpenStep& self) { self.use([](Step& step) { step.reset(); }); },
          "Gives the state the values that it began with.")
      .def(
          "save",
          [](OpenStep& self, const std::filesystem::path& file) {
            self.use([&](Step& step) { step.save(file); });
          },
          "file"_a,
          "Writes one file, for Step or for C++, with the present weights and the first state.")
      .def(
          "explain",
          [](OpenStep& self) { return self.use([](Step& step) { return step.explain(); }); },
          "The phases, where their weights are, and the predicted time.")
      .def(
          "source",
          [](OpenStep& self) { return self.use([](Step& step) { return step.source(); }); },
          "The generated program.")
      .def("close", &OpenStep::close, "Frees the device's memory and its nodes.");
}

}  // namespace reside::python
