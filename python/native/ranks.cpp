// Ranks. The calls of mpi4py are in reside/_ranks.py, so the module links no MPI.
#include "ranks.hpp"

#include <nanobind/stl/pair.h>

#include "bindings.hpp"
#include "open_mesh.hpp"

namespace reside::python {
namespace {

class PythonTransport final : public Transport {
 public:
  explicit PythonTransport(nb::handle given)
      : given_(given),
        loan_(nb::borrow(given)),
        rank_(nb::cast<unsigned>(given.attr("rank"))),
        size_(nb::cast<unsigned>(given.attr("size"))) {}

  unsigned rank() const override { return rank_; }
  unsigned size() const override { return size_; }

  void start_sum(std::span<std::int64_t> words) override {
    with_gil([&] { given_.attr("start_sum")(memory_of(words)); });
  }
  void start_gather(std::span<const std::byte> own, std::span<std::byte> all) override {
    with_gil([&] { given_.attr("start_gather")(memory_of(own), memory_of(all)); });
  }
  void start_send(unsigned to, std::span<const std::byte> bytes) override {
    with_gil([&] { given_.attr("start_send")(to, memory_of(bytes)); });
  }
  void start_receive(unsigned from, std::span<std::byte> bytes) override {
    with_gil([&] { given_.attr("start_receive")(from, memory_of(bytes)); });
  }
  bool has_ended() override {
    return with_gil([&] { return nb::cast<bool>(given_.attr("has_ended")()); });
  }
  void notify(unsigned to, const std::string& text) override {
    with_gil([&] { given_.attr("notify")(to, nb::bytes(text.data(), text.size())); });
  }
  std::optional<Notice> next_notice() override {
    return with_gil([&]() -> std::optional<Notice> {
      const nb::object found = given_.attr("next_notice")();
      if (found.is_none()) return std::nullopt;
      const auto [rank, text] = nb::cast<std::pair<unsigned, nb::bytes>>(found);
      return Notice{rank, {text.c_str(), text.size()}};
    });
  }

 private:
  template <class T>
  static nb::object memory_of(std::span<T> items) {
    static char none = 0;
    char* const data =
        items.empty() ? &none : const_cast<char*>(reinterpret_cast<const char*>(items.data()));
    return nb::steal(PyMemoryView_FromMemory(data, static_cast<Py_ssize_t>(items.size_bytes()),
                                             std::is_const_v<T> ? PyBUF_READ : PyBUF_WRITE));
  }

  /// mpi4py's exceptions are RuntimeErrors. Others, such as KeyboardInterrupt, pass.
  template <class Call>
  static std::invoke_result_t<Call> with_gil(const Call& call) {
    const nb::gil_scoped_acquire held;
    try {
      return call();
    } catch (const nb::python_error& error) {
      if (error.matches(PyExc_RuntimeError)) throw Error(nb::str(error.value()).c_str());
      throw;
    }
  }

  nb::handle given_;
  Loan loan_;
  unsigned rank_;
  unsigned size_;
};

Communicator join(nb::handle transport, double patience) {
  auto own = std::make_unique<PythonTransport>(transport);
  return while_waiting([&] { return Communicator(std::move(own), Seconds(patience)); });
}

nb::object run_on_ranks(OpenRanks& ranks, const OpenMesh& open, std::string_view name,
                        const nb::tuple& given, const nb::dict& named) {
  std::shared_ptr<Mesh> mesh;
  std::optional<Arguments> arguments;
  try {
    mesh = open.get();
    Interface::Task task = mesh->interface().task(name);
    Communicator::require_ranks_first(task);
    task.parameters.erase(task.parameters.begin());
    arguments.emplace(mesh->device(), task, nb::borrow<nb::args>(given),
                      nb::borrow<nb::kwargs>(named), std::initializer_list<std::string_view>{},
                      Hold::storage);
  } catch (const std::exception& error) {
    ranks.use([&, why = std::string(error.what())] { ranks.get().give_up(why); });
    throw;
  }
  return from_value(ranks.use([&] {
    for (const Stream stream : arguments->streams()) mesh->device().wait(stream);
    return ranks.get().run(*mesh, name, arguments->values());
  }));
}

std::optional<std::pair<unsigned, std::string>> first_text(OpenRanks& ranks,
                                                           const std::string& own) {
  const auto first = ranks.use([&] { return ranks.get().first_text(own); });
  if (!first) return std::nullopt;
  return std::pair(first->rank, first->text);
}

}  // namespace

OpenRanks::OpenRanks(nb::handle transport, double patience) : ranks_(join(transport, patience)) {}

void bind_ranks(nb::module_& module) {
  nb::class_<OpenRanks>(module, "Ranks")
      .def(nb::init<nb::handle, double>())
      .def("device",
           [](const OpenRanks& ranks, const std::string& id) {
             return without_gil([&] { return ranks.get().device(id).info().id; });
           })
      .def("even_share",
           [](const OpenRanks& ranks, std::uint64_t total) {
             const Share share = ranks.get().even_share(total);
             return std::pair(share.first, share.count);
           })
      .def("gather",
           [](OpenRanks& ranks, std::uint64_t own) {
             return ranks.use([&] { return ranks.get().gather(own); });
           })
      .def("first_text", first_text)
      .def("run", run_on_ranks);
}

}  // namespace reside::python
