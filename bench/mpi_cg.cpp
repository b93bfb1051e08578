// The row cpu_mpi_cg: CG with Jacobi on a Poisson matrix, beside PETSc's on the same ranks.
// It also times a task's collectives. Usage: mpirun -n 2 reside-bench-mpi [SIDE]
#include <fmt/format.h>
#include <petscksp.h>

#include <reside/mpi.hpp>
#include <reside/sparse.hpp>

namespace {

namespace sparse = reside::sparse;
using Clock = std::chrono::steady_clock;

constexpr double kTolerance = 1e-8;
constexpr int kRuns = 3;

constexpr const char* kCollectives = R"(#include <reside/device/ranks.hpp>
RESIDE_TASK(sums)(reside::Grid& grid, reside::Ranks ranks, int count) {
  const reside::Share share = ranks.share(grid, 32);
  while (count-- > 0) ranks.sum_over(grid, share, [](size_t i) { return 0.1 * i; });
}
RESIDE_TASK(shifts)(reside::Grid& grid, reside::Ranks ranks, int count, reside::Span<double> halo) {
  const unsigned n = ranks.size();
  while (count-- > 0) ranks.shift(grid, (ranks.rank() + 1) % n, halo, (ranks.rank() + n - 1) % n, halo);
})";

void check(PetscErrorCode code) {
  if (code != 0) throw reside::Error("a call of PETSc failed");
}

/// It takes the same rows, and stops on the same norm, though of its updated residual.
class Petsc {
 public:
  Petsc(const sparse::Matrix& rows, const std::vector<double>& b, bool single_reduction)
      : found_(b.size()) {
    const auto count = static_cast<PetscInt>(rows.rows());
    const std::vector<PetscInt> starts(rows.starts.begin(), rows.starts.end());
    const std::vector<PetscInt> columns(rows.columns.begin(), rows.columns.end());
    check(MatCreateMPIAIJWithArrays(PETSC_COMM_WORLD, count, count, PETSC_DETERMINE,
                                    PETSC_DETERMINE, starts.data(), columns.data(),
                                    rows.values.data(), &matrix_));
    check(VecCreateMPIWithArray(PETSC_COMM_WORLD, 1, count, PETSC_DECIDE, b.data(), &b_));
    check(VecCreateMPIWithArray(PETSC_COMM_WORLD, 1, count, PETSC_DECIDE, found_.data(), &x_));
    PC preconditioner = nullptr;
    check(KSPCreate(PETSC_COMM_WORLD, &solver_));
    check(KSPSetOperators(solver_, matrix_, matrix_));
    check(KSPSetType(solver_, KSPCG));
    check(KSPCGUseSingleReduction(solver_, single_reduction ? PETSC_TRUE : PETSC_FALSE));
    check(KSPGetPC(solver_, &preconditioner));
    check(PCSetType(preconditioner, PCJACOBI));
    check(KSPSetNormType(solver_, KSP_NORM_UNPRECONDITIONED));
    check(KSPSetTolerances(solver_, kTolerance, 0, PETSC_DEFAULT, 100'000));
    check(KSPSetUp(solver_));
  }
  ~Petsc() {
    KSPDestroy(&solver_);
    VecDestroy(&x_);
    VecDestroy(&b_);
    MatDestroy(&matrix_);
  }
  Petsc(const Petsc&) = delete;
  Petsc& operator=(const Petsc&) = delete;

  std::vector<double> solve() {
    check(KSPSolve(solver_, b_, x_));
    return found_;
  }

  /// The true one, of either side's x.
  double relative_residual(const std::vector<double>& x) {
    std::ranges::copy(x, found_.begin());
    Vec misfit = nullptr;
    double norm = 0;
    double b_norm = 0;
    check(VecDuplicate(b_, &misfit));
    check(MatResidual(matrix_, b_, x_, misfit));
    check(VecNorm(misfit, NORM_2, &norm));
    check(VecNorm(b_, NORM_2, &b_norm));
    check(VecDestroy(&misfit));
    return norm / b_norm;
  }

 private:
  std::vector<double> found_;
  Mat matrix_ = nullptr;
  Vec b_ = nullptr;
  Vec x_ = nullptr;
  KSP solver_ = nullptr;
};

double seconds_of(const std::function<void()>& act) {
  MPI_Barrier(MPI_COMM_WORLD);
  const auto start = Clock::now();
  act();
  MPI_Barrier(MPI_COMM_WORLD);
  return reside::Seconds(Clock::now() - start).count();
}

double median_of(std::vector<double> times) {
  std::ranges::sort(times);
  return times[times.size() / 2];
}

std::string time_collectives(const reside::Communicator& ranks, const reside::Device& device) {
  constexpr int kCount = 20'000;
  reside::Mesh mesh = device.load(
      reside::Program::from_files("collectives", {{"program.cpp", kCollectives},
                                                  {"program.toml", "nodes = 1\nwarps = 1\n"}}),
      {}, reside::Seconds(100));
  const auto each = [&](const char* task, const auto&... arguments) {
    std::vector<double> times(kRuns);
    for (double& time : times)
      time = seconds_of([&] { ranks.run(mesh, task, kCount, arguments...); });
    return 1e6 * median_of(times) / kCount;
  };
  return fmt::format("a sum {:.1f} us, a shift of 8 bytes {:.1f} us, and of 8 KiB {:.1f} us",
                     each("sums"), each("shifts", device.allocate<double>(1)),
                     each("shifts", device.allocate<double>(1024)));
}

void run(std::uint64_t side) {
  const reside::Communicator ranks = reside::mpi::communicator(MPI_COMM_WORLD);
  const reside::Device device = ranks.device("cpu");
  const sparse::Matrix rows = sparse::poisson_matrix(ranks, side);
  const std::vector<double> b = rows.row_sums();
  sparse::Options options;
  options.tolerance = kTolerance;
  sparse::Solver ours(device, ranks, rows, options);
  Petsc usual(rows, b, false);
  Petsc fused(rows, b, true);
  const std::array<std::function<std::vector<double>()>, 3> sides{[&] { return ours.solve(b).x; },
                                                                  [&] { return usual.solve(); },
                                                                  [&] { return fused.solve(); }};
  std::array<std::vector<double>, 3> times;
  for (int turn = 0; turn < 3 * kRuns; ++turn) {
    std::vector<double> x;
    times[turn % 3].push_back(seconds_of([&] { x = sides[turn % 3](); }));
    if (!(usual.relative_residual(x) <= 1.1 * kTolerance))
      throw reside::Error("a solution is wrong");
  }
  const std::array medians{median_of(times[0]), median_of(times[1]), median_of(times[2])};
  const std::string collectives = time_collectives(ranks, device);
  if (ranks.rank() != 0) return;
  fmt::print(
      "{} ranks on {}\ncpu_mpi_cg: ours {:.3f} s, PETSc {:.3f} s or with one reduction {:.3f} s, "
      "ratio {:.2f}\n{}\n",
      ranks.size(), device.info().name, medians[0], medians[1], medians[2],
      std::min(medians[1], medians[2]) / medians[0], collectives);
}

}  // namespace

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  try {
    check(PetscInitializeNoArguments());
    check(PetscPopSignalHandler());
    run(argc > 1 ? reside::Value::parse(argv[1]).as<std::uint64_t>() : 1024);
    check(PetscFinalize());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
}
