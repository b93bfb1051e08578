// Conjugate gradients. SciPy's conventions are in reside/_solver.py.
#include <mutex>
#include <reside/sparse.hpp>

#include "bindings.hpp"
#include "support/fork.hpp"

namespace reside::python {
namespace {

template <class T>
using Vector = nb::ndarray<T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

class OpenSolver {
 public:
  /// The caller has checked that the three have one length, and the indices their range.
  OpenSolver(const Device& device, std::uint64_t size, const Vector<const std::uint32_t>& rows,
             const Vector<const std::uint32_t>& columns, const Vector<const double>& values,
             double epsilon)
      : device_(device) {
    if (size > sparse::kMaxRows || values.size() > sparse::kMaxEntries)
      throw Error("the solver takes at most 100 million rows and 1,000 million entries");
    const NoGil released;
    sparse::Entries entries{static_cast<std::uint32_t>(size), static_cast<std::uint32_t>(size), {}};
    entries.items.reserve(values.size());
    for (std::size_t i = 0; i < values.size(); ++i)
      entries.items.push_back({rows(i), columns(i), values(i)});
    matrix_ = sparse::symmetric_matrix(std::move(entries), "A, with indices from 1", epsilon);
  }

  /// Replaces b by x, and returns SciPy's `info`. `start` may be empty.
  std::int64_t solve(const Vector<double>& b, const Vector<const double>& start, double rtol,
                     double atol, std::uint64_t max_iterations, bool float32) {
    if (process_.is_ancestor()) throw Error("a solver can't be used after a fork");
    const NoGil released;
    const std::scoped_lock lock(mutex_);
    if (!solver_) {
      sparse::Options options;
      options.on_progress = [](sparse::Progress /*progress*/) {
        const nb::gil_scoped_acquire held;
        handle_signals();
      };
      solver_ = std::make_unique<sparse::Solver>(device_, matrix_, options);
    }
    // After an interruption or a fault it is of no further use.
    std::unique_ptr<sparse::Solver> solver = std::move(solver_);
    const sparse::Solution solution = solver->solve(
        {b.data(), b.data() + b.size()}, sparse::Limits{rtol, max_iterations, atol, float32},
        {start.data(), start.data() + start.size()});
    solver_ = std::move(solver);
    std::ranges::copy(solution.x, b.data());
    if (solution.ending == sparse::Ending::converged) return 0;
    return solution.broke_down() ? -1 : std::max<std::int64_t>(solution.iterations, 1);
  }

 private:
  Device device_;
  sparse::Matrix matrix_;
  const detail::OwningProcess process_;
  std::mutex mutex_;
  std::unique_ptr<sparse::Solver> solver_;
};

}  // namespace

void bind_solver(nb::module_& module) {
  nb::class_<OpenSolver>(module, "Solver")
      .def(nb::init<const Device&, std::uint64_t, const Vector<const std::uint32_t>&,
                    const Vector<const std::uint32_t>&, const Vector<const double>&, double>())
      .def("solve", &OpenSolver::solve);
}

}  // namespace reside::python
