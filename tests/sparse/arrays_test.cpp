#include <algorithm>
#include <random>
#include <reside/sparse.hpp>

#include "support.hpp"

namespace {

namespace sparse = reside::sparse;

/// A matrix as a caller might have it: each row backwards, and its last entry in two halves.
template <class Index, class Value>
struct CallersMatrix {
  explicit CallersMatrix(const sparse::Matrix& matrix) {
    for (std::uint32_t row = 0; row < matrix.rows(); ++row) {
      for (std::uint32_t at = matrix.starts[row + 1]; at-- > matrix.starts[row];) {
        const unsigned parts = at == matrix.starts[row] ? 2 : 1;
        columns.insert(columns.end(), parts, static_cast<Index>(matrix.columns[at]));
        values.insert(values.end(), parts, static_cast<Value>(matrix.values[at] / parts));
      }
      starts.push_back(static_cast<Index>(columns.size()));
    }
  }

  sparse::Csr on_host() const { return {starts, columns, values}; }
  sparse::Csr on(const reside::Device& device) const {
    return {device.upload(starts), device.upload(columns), device.upload(values)};
  }

  std::vector<Index> starts{0};
  std::vector<Index> columns;
  std::vector<Value> values;
};

/// Poisson's, with more on the diagonal. Its values are exact in float32.
sparse::Matrix shifted(unsigned step, double scale = 1) {
  sparse::Matrix matrix = sparse::poisson_matrix(12);
  for (std::uint32_t row = 0; row < matrix.rows(); ++row) {
    for (std::uint32_t at = matrix.starts[row]; at < matrix.starts[row + 1]; ++at)
      matrix.values[at] =
          (matrix.values[at] + (matrix.columns[at] == row ? row * step % 7 / 8.0 : 0)) * scale;
  }
  return matrix;
}

std::vector<double> noise(std::size_t count, unsigned seed, double scale = 1) {
  std::mt19937 random(seed);
  std::vector<double> values(count);
  for (double& value : values) value = std::uniform_real_distribution(-1.0, 1.0)(random) * scale;
  return values;
}

sparse::Options with(sparse::Method method, sparse::Preconditioner preconditioner) {
  sparse::Options options;
  options.method = method;
  options.preconditioner = preconditioner;
  return options;
}

constexpr std::size_t kRows = 144;

class SolverArrays : public OnEachDevice {
 protected:
  static sparse::Solution expected(const sparse::Matrix& matrix, const sparse::Options& options,
                                   const sparse::Numbers& b, const sparse::Numbers& start = {}) {
    return sparse::Solver(reside::Device::open("cpu"), matrix, options).solve(b, {}, start);
  }
};

TEST_P(SolverArrays, ATimeLoopOnTheDeviceHasTheHostsBits) {
  using enum sparse::Preconditioner;
  for (const sparse::Options& options :
       {with(sparse::Method::cg, jacobi), with(sparse::Method::bicgstab, jacobi),
        with(sparse::Method::bicgstab, none), with(sparse::Method::gmres, amg)}) {
    sparse::Solver solver(device(), CallersMatrix<int, double>(shifted(0)).on(device()), options);
    std::vector<double> before(kRows);
    const auto x = device().upload(before);
    for (unsigned step = 1; step < 4; ++step) {
      const sparse::Matrix matrix = shifted(step, 1U << 3 * step);
      if (step == 1) solver.update(CallersMatrix<int, float>(matrix).on(device()));
      if (step == 2) solver.update(CallersMatrix<std::int64_t, double>(matrix).on(device()));
      if (step == 3) solver.update(CallersMatrix<std::int64_t, float>(matrix).on_host());
      const std::vector<double> b = noise(kRows, step);
      const sparse::Report report = solver.solve_into(x, device().upload(b), {}, x);
      const sparse::Solution plain = expected(matrix, options, b, before);
      before = x.download();
      EXPECT_EQ(report.ending, sparse::Ending::converged);
      EXPECT_LE(matrix.residual(b, before), 1e-8);
      EXPECT_EQ(bits_of(before), bits_of(plain.x));
      EXPECT_EQ(report.relative_residual, plain.relative_residual);
    }
  }
}

TEST_P(SolverArrays, JudgesXAtTheEndsOfTheRange) {
  for (const auto& [a, size] : {std::pair{1e-300, 1e-310}, {1e300, 1e307}, {1e-305, 1.0}}) {
    const sparse::Matrix matrix = shifted(1, a);
    const std::vector<double> b = noise(kRows, 1, size);
    const sparse::Solution found = sparse::Solver(device(), matrix).solve(device().upload(b));
    EXPECT_EQ(found.ending, sparse::Ending::converged) << size;
    EXPECT_NEAR(found.relative_residual, matrix.residual(b, found.x), 1e-16) << size;
    EXPECT_EQ(bits_of(found.x), bits_of(expected(matrix, {}, b).x)) << size;
  }
}

TEST_P(SolverArrays, SolvesEachColumnInPlace) {
  const std::vector<double> numbers = noise(3 * kRows, 2);
  const auto all =
      device().upload(std::vector<float>(numbers.begin(), numbers.end())).reshape({kRows, 3});
  sparse::Options options;
  options.tolerance = 1e-5;
  sparse::Solver solver(device(), shifted(1), options);
  const std::vector<float> last = all.at(2, 1).download();
  EXPECT_THAT(solver.solve_columns(all, all),
              AllOf(testing::SizeIs(3),
                    Each(testing::Field(&sparse::Report::ending, sparse::Ending::converged))));
  options.float32 = true;
  EXPECT_THAT(all.at(2, 1).download(),
              testing::ElementsAreArray(expected(shifted(1), options, last).x));
  all.at(2, 1).upload(std::array{NAN});
  const std::vector<float> first = all.at(0, 1).download();
  EXPECT_THAT(message_of([&] { solver.solve_columns(all, all); }), HasSubstr("not finite"));
  EXPECT_EQ(all.at(0, 1).download(), first);
  EXPECT_THAT(message_of([&] { solver.solve_columns(all.slice({1, 0, 2}), all); }),
              HasSubstr("each of the 3 right-hand sides"));
}

TEST_P(SolverArrays, ARefusedUpdateNamesTheCauseAndChangesNothing) {
  using Given = CallersMatrix<int, double>;
  const std::pair<void (*)(Given&), const char*> flaws[] = {
      {[](Given& a) { a.values[9] = NAN; }, "must be finite"},
      {[](Given& a) { a.values[2] = a.values[3] = 1e308; }, "must be finite"},
      {[](Given& a) { a.values[0] = 0.5; }, "not symmetric"},
      {[](Given& a) { a.values[2] = -9; }, "diagonal entry (1, 1)"},
      {[](Given& a) { a.values[2] = a.values[3] = 1e-3; }, "the square of"},
      {[](Given& a) { a.columns[0] = -1; }, "has the column -1"},
      {[](Given& a) { a.columns[0] = 5; }, "not symmetric"},
      {[](Given& a) { a.starts[5] = 1 << 30; }, "must rise from 0"},
      {[](Given& a) { --a.starts.back(); }, "must rise from 0"},
      {[](Given& a) { a.values.pop_back(); }, "indices for"},
      {[](Given& a) { a = Given(sparse::poisson_matrix(11)); }, "another pattern"},
      {[](Given& a) {
         a.columns[0] = 0, a.columns[a.starts[12] + 3] = a.columns[a.starts[12] + 4] = 12;
       },
       "another pattern"}};
  sparse::Solver solver(device(), shifted(1));
  const std::vector<double> b = noise(kRows, 3);
  for (const auto& [plant, message] : flaws) {
    Given given(shifted(2));
    plant(given);
    EXPECT_THAT(message_of<std::exception>([&] { solver.update(given.on(device())); }),
                HasSubstr(message));
  }
  EXPECT_THAT(message_of([&] { solver.solve(device().upload(noise(kRows, 1, INFINITY))); }),
              HasSubstr("not finite"));
  EXPECT_THAT(message_of([&] { solver.solve(device().allocate<int>(kRows)); }),
              HasSubstr("must be of f32 or f64, not i32"));
  EXPECT_EQ(bits_of(solver.solve(b).x), bits_of(expected(shifted(1), {}, b).x));
}

TEST_P(SolverArrays, TheHistoryHasEachIterationsResidual) {
  const sparse::Matrix matrix = shifted(1);
  const std::vector<double> b = noise(kRows, 4);
  for (const sparse::Method method : {sparse::Method::cg, sparse::Method::gmres}) {
    sparse::Options options = with(method, sparse::Preconditioner::jacobi);
    sparse::Solver plain(device(), matrix, options);
    options.history = true;
    options.nodes = 3;
    const sparse::Solution found = sparse::solve(device(), matrix, b, options);
    EXPECT_EQ(bits_of(found.x), bits_of(plain.solve(b).x));
    ASSERT_EQ(found.history.size(), found.iterations);
    for (const unsigned count : {1, 2, 7}) {
      const sparse::Solution cut = plain.solve(b, sparse::Limits{1e-8, count});
      EXPECT_NEAR(found.history[count - 1], cut.relative_residual, 1e-12) << count;
      EXPECT_THAT(cut.history, testing::IsEmpty());
    }
  }
}

DEVICE_SUITE(SolverArrays);

TEST(SolverPrograms, TheStepsAroundASolveCompileForAGpu) {
  reside::Program::Files files;
  for (const char* name : {"system.cpp", "elements.hpp"})
    files[name] = reside::detail::read_file(repository() / "src/sparse/program" / name, 1 << 20);
  EXPECT_NO_THROW(reside::Program::from_files("system", files).build("sm_90").task("misfit"));
}

}  // namespace
