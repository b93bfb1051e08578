// The solvers. SciPy's conventions are in reside/_solver.py.
#include <nanobind/stl/array.h>

#include <mutex>
#include <reside/sparse.hpp>

#include "bindings.hpp"
#include "support/fork.hpp"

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

class OpenSolver {
 public:
  OpenSolver(const Device& device, const nb::tuple& matrix, const std::string& method,
             const std::string& preconditioner, const std::optional<nb::tuple>& inverse,
             unsigned restart)
      : device_(device) {
    options_.method = named(sparse::methods(), "method", method);
    options_.preconditioner = named(sparse::preconditioners(), "preconditioner", preconditioner);
    options_.restart = restart;
    options_.on_progress = [](sparse::Progress /*progress*/) {
      const nb::gil_scoped_acquire held;
      handle_signals();
    };
    if (inverse)
      options_.inverse = std::make_shared<sparse::Matrix>(to_matrix(*inverse, "M", false));
    matrix_ = read(matrix);
  }

  void update(const nb::tuple& given) {
    if (process_.is_ancestor()) throw Error("a solver can't be used after a fork");
    std::unique_ptr<sparse::Matrix> matrix = read(given);
    const NoGil released;
    const std::scoped_lock lock(mutex_);
    if (matrix->starts != matrix_->starts || matrix->columns != matrix_->columns)
      throw Error("the new matrix has another pattern, so it needs a new solver");
    if (solver_) solver_->update(*matrix);
    matrix_ = std::move(matrix);
  }

  /// Replaces b by x, and returns SciPy's `info` and the iterations. `start` may be empty.
  std::array<std::int64_t, 2> solve(const Vector<double>& b, const Vector<const double>& start,
                                    double rtol, double atol, std::uint64_t max_iterations,
                                    bool float32) {
    if (process_.is_ancestor()) throw Error("a solver can't be used after a fork");
    const NoGil released;
    const std::scoped_lock lock(mutex_);
    if (!solver_) solver_ = std::make_unique<sparse::Solver>(device_, *matrix_, options_);
    // After an interruption or a fault it is of no further use.
    std::unique_ptr<sparse::Solver> solver = std::move(solver_);
    const sparse::Solution solution = solver->solve(
        {b.data(), b.data() + b.size()}, sparse::Limits{rtol, max_iterations, atol, float32},
        {start.data(), start.data() + start.size()});
    solver_ = std::move(solver);
    std::ranges::copy(solution.x, b.data());
    const auto iterations = static_cast<std::int64_t>(solution.iterations);
    if (solution.ending == sparse::Ending::converged) return {0, iterations};
    return {solution.broke_down() ? -1 : std::max<std::int64_t>(iterations, 1), iterations};
  }

 private:
  std::unique_ptr<sparse::Matrix> read(const nb::tuple& given) const {
    return std::make_unique<sparse::Matrix>(
        to_matrix(given, "A", options_.method == sparse::Method::cg));
  }

  Device device_;
  sparse::Options options_;
  std::unique_ptr<sparse::Matrix> matrix_;
  const detail::OwningProcess process_;
  std::mutex mutex_;
  std::unique_ptr<sparse::Solver> solver_;
};

}  // namespace

void bind_solver(nb::module_& module) {
  nb::class_<OpenSolver>(module, "Solver")
      .def(nb::init<const Device&, const nb::tuple&, const std::string&, const std::string&,
                    const std::optional<nb::tuple>&, unsigned>(),
           "device"_a, "matrix"_a, "method"_a, "preconditioner"_a, "inverse"_a.none(), "restart"_a)
      .def("update", &OpenSolver::update)
      .def("solve", &OpenSolver::solve);
}

}  // namespace reside::python
