// The solvers. SciPy's conventions are in reside/_solver.py.
#include <nanobind/stl/tuple.h>

#include <mutex>
#include <reside/sparse.hpp>

#include "bindings.hpp"
#include "ranks.hpp"

namespace reside::python {
namespace {

template <class T>
using Vector = nb::ndarray<T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

/// `given` has the size, the rows, the columns, the values and their epsilon. The caller has
/// checked that the three arrays have one length.
sparse::Matrix to_matrix(const nb::tuple& given, const std::string& name, bool symmetric) {
  const auto size = nb::cast<std::uint64_t>(given[0]);
  const auto rows = nb::cast<Vector<const std::uint32_t>>(given[1]);
  const auto columns = nb::cast<Vector<const std::uint32_t>>(given[2]);
  const auto values = nb::cast<Vector<const double>>(given[3]);
  const auto epsilon = nb::cast<double>(given[4]);
  if (size > sparse::kMaxRows || values.size() > sparse::kMaxEntries)
    throw Error("the solver takes at most 100 million rows and 1,000 million entries");
  const NoGil released;
  sparse::Entries entries{static_cast<std::uint32_t>(size), static_cast<std::uint32_t>(size), {}};
  entries.items.reserve(values.size());
  for (std::size_t i = 0; i < values.size(); ++i)
    entries.items.push_back({rows(i), columns(i), values(i)});
  const std::string whole_name = name + ", with indices from 1";
  return symmetric ? sparse::symmetric_matrix(std::move(entries), whole_name, epsilon)
                   : sparse::general_matrix(std::move(entries), whole_name);
}

template <class Choice>
Choice named(const std::map<std::string, Choice>& all, const std::string& what,
             const std::string& name) {
  if (all.contains(name)) return all.at(name);
  std::string message = "the " + what + " can't be \"" + name + "\". There are";
  for (const auto& [known, choice] : all) message += " \"" + known + "\"";
  throw nb::value_error(message.c_str());
}

/// `given` has an Array each of the starts, the columns and the values.
sparse::Csr to_csr(const nb::tuple& given) {
  const auto part = [&](std::size_t k) -> const RawBuffer& {
    const auto& array = nb::cast<const Array&>(given[k]);
    require_unmoved(array);
    return array.buffer;
  };
  return {part(0), part(1), part(2)};
}

/// SciPy's `info`, the iterations and the history.
using Summary = std::tuple<std::int64_t, std::uint64_t, std::vector<double>>;

Summary summary_of(const sparse::Report& report) {
  const auto count = static_cast<std::int64_t>(std::max<std::uint64_t>(report.iterations, 1));
  const bool converged = report.ending == sparse::Ending::converged;
  return {converged ? 0 : report.broke_down() ? -1 : count, report.iterations, report.history};
}

class OpenSolver {
 public:
  OpenSolver(const Device& device, const nb::tuple& matrix, const std::string& method,
             const std::string& preconditioner, const std::optional<nb::tuple>& inverse,
             unsigned restart, bool history, OpenRanks* ranks)
      : ranks_(ranks) {
    sparse::Options options;
    options.method = named(sparse::methods(), "method", method);
    options.preconditioner = named(sparse::preconditioners(), "preconditioner", preconditioner);
    options.restart = restart;
    options.history = history;
    options.on_progress = [](sparse::Progress /*progress*/) {
      const nb::gil_scoped_acquire held;
      handle_signals();
    };
    if (inverse)
      options.inverse = std::make_shared<sparse::Matrix>(to_matrix(*inverse, "M", false));
    for_cg_ = options.method == sparse::Method::cg;
    with_matrix(matrix, [&]<class Read>(Read&& read) {
      if (ranks_ != nullptr) {
        solver_.emplace(device, ranks_->get(), read, options);
      } else {
        solver_.emplace(device, std::forward<Read>(read), options);
      }
    });
  }

  void update(const nb::tuple& matrix) {
    with_matrix(matrix,
                [&]<class Read>(Read&& read) { solver_->update(std::forward<Read>(read)); });
  }

  /// Replaces b by x. `start` may be empty.
  Summary solve(const Vector<double>& b, const Vector<const double>& start,
                const sparse::Limits& limits) {
    return alone([&] {
      const sparse::Solution solution = solver_->solve(std::span(b.data(), b.size()), limits,
                                                       std::span(start.data(), start.size()));
      std::ranges::copy(solution.x, b.data());
      return summary_of(solution);
    });
  }

  Summary solve_into(const Array& x, const Array& b, const Array* start,
                     const sparse::Limits& limits) {
    require_unmoved(b);
    if (start != nullptr) require_unmoved(*start);
    return alone([&] {
      return summary_of(solver_->solve_into(x.buffer, b.buffer, limits,
                                            start != nullptr ? start->buffer : sparse::Numbers()));
    });
  }

 private:
  template <class Call>
  std::invoke_result_t<Call> alone(Call call) {
    if (process_.is_ancestor()) throw Error("a solver can't be used after a fork");
    if (ranks_ != nullptr) return ranks_->use(call);
    const NoGil released;
    const std::scoped_lock lock(mutex_);
    return call();
  }

  template <class Take>
  void with_matrix(const nb::tuple& given, Take take) {
    if (given.size() == 3) {
      const sparse::Csr arrays = to_csr(given);
      alone([&] { take(arrays); });
    } else {
      sparse::Matrix matrix = to_matrix(given, "A", for_cg_);
      alone([&] { take(std::move(matrix)); });
    }
  }

  OpenRanks* ranks_;
  bool for_cg_;
  const detail::OwningProcess process_;
  std::mutex mutex_;
  std::optional<sparse::Solver> solver_;
};

}  // namespace

void bind_solver(nb::module_& module) {
  nb::class_<sparse::Limits>(module, "Limits").def(nb::init<double, std::uint64_t, double, bool>());
  nb::class_<OpenSolver>(module, "Solver")
      .def(nb::init<const Device&, const nb::tuple&, const std::string&, const std::string&,
                    const std::optional<nb::tuple>&, unsigned, bool, OpenRanks*>(),
           "device"_a, "matrix"_a, "method"_a, "preconditioner"_a, "inverse"_a.none(), "restart"_a,
           "history"_a, "ranks"_a.none(), nb::keep_alive<1, 9>())
      .def("update", &OpenSolver::update)
      .def("solve", &OpenSolver::solve)
      .def("solve_into", &OpenSolver::solve_into, "x"_a, "b"_a, "start"_a.none(), "limits"_a);
}

}  // namespace reside::python
