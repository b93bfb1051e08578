#include <cmath>
#include <nlohmann/json.hpp>
#include <reside/sparse.hpp>
#include <sstream>

#include "cli/progress_lines.hpp"
#include "support.hpp"

namespace {

namespace sparse = reside::sparse;

class ConjugateGradients : public OnEachDevice {
 protected:
  std::string file(const std::string& name, const std::string& text) const {
    reside::detail::write_file(folder_.path() / name, text);
    return folder_.path() / name;
  }

  std::string symmetric(const std::string& body) const {
    return file("a.mtx", "%%MatrixMarket matrix coordinate real symmetric\n" + body);
  }

  static Finished run(std::vector<std::string> words) {
    words.insert(words.begin(), {"reside-cg", "--device", GetParam(), "--json"});
    return run_command(words);
  }

  TemporaryFolder folder_;
};

TEST_P(ConjugateGradients, SolvesThePublicMatricesLikeTheReference) {
  if (public_data().empty()) GTEST_SKIP() << "the public matrices are absent";
  sparse::Options
      alone;  // On the CPU, nodes that wait for each other on busy cores take much longer.
  alone.nodes = 1;
  // The counts are SciPy's, for the same preconditioner, right-hand side and tolerance.
  for (const auto& [name, iterations] : std::map<std::string, double>{{"bcsstk01", 47},
                                                                      {"mesh2em5", 53},
                                                                      {"gr_30_30", 41},
                                                                      {"1138_bus", 936},
                                                                      {"bcsstk13", 1360},
                                                                      {"fv1", 27},
                                                                      {"bcsstk18", 948},
                                                                      {"bodyy6", 37}}) {
    const sparse::Matrix matrix = sparse::symmetric_matrix(
        sparse::read_matrix_market(public_data() / "spd" / (name + ".mtx")), name);
    const std::vector<double> b = matrix.row_sums();
    const sparse::Solution solution =
        sparse::solve(device(), matrix, b, on_gpu() ? sparse::Options{} : alone);
    EXPECT_EQ(solution.ending, sparse::Ending::converged) << name;
    EXPECT_NEAR(static_cast<double>(solution.iterations), iterations,
                std::max(2.0, 0.02 * iterations))
        << name;
    EXPECT_LE(matrix.residual(b, solution.x), 1e-8) << name;
    EXPECT_NEAR(solution.relative_residual, matrix.residual(b, solution.x), 1e-11) << name;
    if (!on_gpu()) continue;
    EXPECT_EQ(bits_of(sparse::solve(reside::Device::open("cpu"), matrix, b, alone).x),
              bits_of(solution.x))
        << name;
  }
}

TEST_P(ConjugateGradients, GivesTheSameBitsOnAnyNodesAndDevice) {
  // The sums of 31 slices travel like ghosts, those of 67 are exact, and 2,065 slices make groups.
  for (const auto& [side, iterations] :
       {std::pair(31U, pick(12, 99)), {46, pick(6, 200)}, {257, 3}}) {
    const sparse::Matrix matrix = sparse::poisson_matrix(side);
    std::vector<double> b(matrix.rows());
    for (std::size_t i = 0; i < b.size(); ++i) b[i] = std::sin(i * i);
    sparse::Options options;
    options.max_iterations = iterations;
    const sparse::Solution expected =
        sparse::solve(reside::Device::open("cpu"), matrix, b, options);
    EXPECT_LT(matrix.residual(b, expected.x), 0.9) << side;
    EXPECT_NEAR(expected.relative_residual, matrix.residual(b, expected.x), 1e-11) << side;
    for (const unsigned nodes : {1, 7, 7, pick(40, 132)}) {
      options.nodes = nodes;
      EXPECT_TRUE(bits_of(sparse::solve(device(), matrix, b, options).x) == bits_of(expected.x))
          << side << " on " << nodes;
    }
  }
}

TEST_P(ConjugateGradients, TakesNewLimitsForEachSolve) {
  const sparse::Matrix matrix = sparse::poisson_matrix(12);
  sparse::Options options;
  options.nodes = 3;
  sparse::Solver solver(device(), matrix, options);
  const sparse::Solution full = solver.solve(matrix.row_sums());
  EXPECT_EQ(solver.solve(matrix.row_sums(), sparse::Limits{1e-8, 3}).iterations, 3);
  EXPECT_LT(solver.solve(matrix.row_sums(), sparse::Limits{0.1, {}}).iterations, full.iterations);
  EXPECT_EQ(bits_of(solver.solve(matrix.row_sums()).x), bits_of(full.x));
  EXPECT_THROW(solver.solve(matrix.row_sums(), sparse::Limits{0, {}}), reside::Error);
}

TEST_P(ConjugateGradients, TakesLongRowsAndSeveralRightHandSides) {
  // An arrow: a diagonal with a full first row and column.
  constexpr unsigned kRows = 900;
  sparse::Matrix matrix;
  for (unsigned row = 0; row < kRows; ++row) {
    for (unsigned column = 0; column < kRows; ++column) {
      if (row != 0 && column != 0 && row != column) continue;
      matrix.columns.push_back(column);
      matrix.values.push_back(row != column ? 1.0 / (row + column) : 2 + row);
    }
    matrix.starts.push_back(matrix.columns.size());
  }
  sparse::Options options;
  options.nodes = 7;
  sparse::Solver solver(device(), matrix, options);
  for (const std::vector<double>& b : {matrix.row_sums(), std::vector<double>(kRows, -3)}) {
    const std::vector<double> x = solver.solve(b).x;
    EXPECT_LE(matrix.residual(b, x), 1e-8);
    EXPECT_EQ(bits_of(x), bits_of(sparse::solve(reside::Device::open("cpu"), matrix, b, {}).x));
  }
  EXPECT_THAT(message_of([&] { solver.solve(std::array{1.0}); }), HasSubstr("needs 900"));
}

TEST_P(ConjugateGradients, SolvesAtAnyScale) {
  for (const double scale : {1e-200, 1e200}) {
    sparse::Matrix matrix = sparse::poisson_matrix(9);
    for (double& value : matrix.values) value *= scale;
    EXPECT_LE(matrix.residual(matrix.row_sums(),
                              sparse::solve(device(), matrix, matrix.row_sums(), {}).x),
              1e-8)
        << scale;
  }
  EXPECT_EQ(sparse::solve(device(), sparse::poisson_matrix(2), std::vector<double>(4), {}).x,
            std::vector<double>(4));
}

TEST_P(ConjugateGradients, JudgesTheXThatItReturns) {
  const sparse::Matrix matrix = sparse::poisson_matrix(12);
  const std::vector<double> b(matrix.rows(), 0.1);
  sparse::Solver solver(device(), matrix);
  for (const double tolerance : {1e-5, 1e-8}) {
    const sparse::Solution single = solver.solve(b, sparse::Limits{tolerance, {}, {}, true});
    EXPECT_EQ(single.ending,
              tolerance > 1e-6 ? sparse::Ending::converged : sparse::Ending::stalled);
    EXPECT_EQ(single.ending == sparse::Ending::converged,
              matrix.residual(b, single.x) <= tolerance);
    for (const double value : single.x) ASSERT_EQ(value, static_cast<float>(value));
  }
  for (const double start : {1.0, 1e12, 1e300}) {
    const sparse::Solution solution = solver.solve(b, {}, std::vector<double>(b.size(), start));
    EXPECT_EQ(solution.ending, sparse::Ending::converged) << start;
    EXPECT_LE(matrix.residual(b, solution.x), 1e-8) << start;
    EXPECT_EQ(solver.solve(b, {}, solution.x).iterations, 0) << start;
  }
  EXPECT_THAT(message_of([&] { solver.solve(b, {}, std::array{1.0}); }),
              HasSubstr("the start has 1 values"));
}

TEST_P(ConjugateGradients, TakesRoundingNoiseInOneTriangleOnAnyNodes) {
  constexpr unsigned kRows = 3000;
  sparse::Entries entries{kRows, kRows, {}};
  for (unsigned row = 0; row < kRows; ++row) {
    entries.items.push_back({row, row, 4.0 + row % 3});
    if (row > 0) entries.items.push_back({row, row / 2, 1e-17});
  }
  const sparse::Matrix matrix = sparse::symmetric_matrix(entries, "noisy");
  sparse::Options options;
  options.nodes = 7;
  const std::vector<double> b = matrix.row_sums();
  EXPECT_LE(matrix.residual(b, sparse::solve(device(), matrix, b, options).x), 1e-8);
}

TEST(ProgressLines, ShowEachStateOnce) {
  for (const bool terminal : {false, true}) {
    std::ostringstream out;
    reside::cli::ProgressLines show(out, terminal);
    for (const std::uint64_t iterations : {0, 254, 510}) {
      for (int call = 0; call < 9; ++call) show({iterations, 0.5});
    }
    EXPECT_EQ(out.str(),
              terminal ? "iteration 254, residual 5.00e-01 \riteration 510, residual 5.00e-01 \r"
                       : "iteration 254, residual 5.00e-01 \niteration 510, residual 5.00e-01 \n");
  }
}

TEST_P(ConjugateGradients, TakesARightHandSideAndWritesX) {
  const fs::path out = folder_.path() / "x.mtx";
  const Finished finished =
      run({symmetric("2 2 3\n1 1 4\n2 1 1\n2 2 3\n"), "--rhs",
           file("b.mtx", "%%MatrixMarket matrix array real general\n2 1\n1\n2\n"), "--out", out});
  ASSERT_EQ(finished.status, 0) << finished.err;
  EXPECT_EQ(nlohmann::json::parse(finished.out)["iterations"], 2);
  EXPECT_THAT(sparse::dense_vector(sparse::read_matrix_market(out), 2, "x"),
              testing::Pointwise(testing::DoubleNear(1e-15), {1.0 / 11, 7.0 / 11}));
}

TEST_P(ConjugateGradients, SaysWhyItDidNotConverge) {
  const std::string out = file("x.mtx", "an earlier result");
  const auto expect = [&](const std::vector<std::string>& words, const char* cause) {
    const Finished finished = run(words);
    EXPECT_EQ(finished.status, 1) << cause;
    EXPECT_THAT(finished.err, HasSubstr(cause));
    EXPECT_EQ(nlohmann::json::parse(finished.out)["converged"], false);
  };
  expect({symmetric("1 1 1\n1 1 -1\n"), "--out", out}, "not positive definite: its diagonal");
  expect({symmetric("2 2 3\n1 1 1\n2 1 2\n2 2 1\n"), "--out", out},
         "not positive definite: the square");
  expect({symmetric("2 2 3\n1 1 1\n2 1 -1\n2 2 1\n"), "--out", out},
         "not positive definite: it is singular");
  expect({symmetric("3 3 6\n1 1 1\n2 2 1\n3 3 1\n2 1 -0.9\n3 1 -0.8\n3 2 -0.7\n"), "--out", out},
         "not positive definite: iteration 1");
  const auto rhs = [&](const std::string& value) {
    return file("b.mtx", "%%MatrixMarket matrix array real general\n1 1\n" + value + "\n");
  };
  expect({symmetric("1 1 1\n1 1 1e300\n"), "--rhs", rhs("1e-300"), "--out", out},
         "too small for float64");
  expect({symmetric("1 1 1\n1 1 1e20\n"), "--rhs", rhs("1e-300"), "--out", out},
         "too small for float64");
  expect({symmetric("1 1 1\n1 1 1e-300\n"), "--rhs", rhs("1e300"), "--out", out},
         "overflowed float64");
  EXPECT_EQ(reside::detail::read_file(out, 100), "an earlier result");
  expect({"--poisson", "20", "--max-iterations", "3"}, "after 3 iterations");
  expect({"--poisson", "20", "--tol", "1e-300", "--rhs",
          file("b.mtx", "%%MatrixMarket vector coordinate real general\n400 1\n7 1\n")},
         "raise --tol");
}

TEST_P(ConjugateGradients, RefusesBadInputWithStatus2) {
  for (const auto& [words, cause] : std::vector<std::pair<std::vector<std::string>, std::string>>{
           {{}, "give a Matrix Market file"},
           {{"nowhere.mtx"}, "cannot read nowhere.mtx"},
           {{"docs"}, "it is a folder"},
           {{symmetric("2 2 3\n1 1 4\n")}, "cut short"},
           {{"--poisson", "0"}, "from 1 to 10000"},
           {{"--poisson", "-3"}, "whole number"},
           {{"--poisson", "3", "--tol", "0"}, "above 0"},
           {{"--poisson", "3", "--nodes", "0"}, "from 1 to 4096"},
           {{"--poisson", "3", "--out", "/nowhere/x.mtx"}, "cannot write"},
           {{"--poisson", "3", "--rhs",
             file("b.mtx", "%%MatrixMarket vector array real general\n1\n1\n")},
            "needs 9 x 1"}}) {
    const Finished finished = run(words);
    EXPECT_EQ(finished.status, 2) << cause;
    EXPECT_THAT(finished.err, HasSubstr(cause));
  }
}

DEVICE_SUITE(ConjugateGradients);

}  // namespace
