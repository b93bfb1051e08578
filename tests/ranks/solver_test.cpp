#include <reside/sparse.hpp>

#include "ranks/on_ranks.hpp"

namespace {

namespace sparse = reside::sparse;
using reside::Communicator;

/// A Poisson matrix with `far` more couplings anywhere, some of them in two long rows.
sparse::Matrix random_matrix(unsigned side, unsigned far, bool symmetric) {
  const sparse::Matrix poisson = sparse::poisson_matrix(side);
  const auto rows = static_cast<std::uint32_t>(poisson.rows());
  sparse::Entries entries{rows, rows, {}};
  for (std::uint32_t row = 0; row < rows; ++row) {
    for (std::uint32_t at = poisson.starts[row]; at < poisson.starts[row + 1]; ++at)
      entries.items.push_back({row, poisson.columns[at], poisson.values[at]});
    entries.items.push_back({row, row, 0.5 + row % 7 / 3.0});
  }
  std::mt19937 random(side);
  for (unsigned k = 0; k < far; ++k) {
    const std::uint32_t i = k % 2 == 0 ? random() % rows : k % 4 * rows / 5;
    const std::uint32_t j = random() % rows;
    entries.items.insert(entries.items.end(),
                         {{i, i, 0.3}, {j, j, 0.3}, {i, j, -0.3}, {j, i, symmetric ? -0.3 : 0.1}});
  }
  return sparse::general_matrix(entries, "A");
}

std::vector<double> wavy(std::size_t size, double pace) {
  std::vector<double> values(size);
  for (std::size_t i = 0; i < size; ++i) values[i] = std::sin(pace * static_cast<double>(i + 1));
  return values;
}

class RankSolvers : public OnRanks {
 protected:
  static sparse::Matrix rows_of(const sparse::Matrix& whole, reside::Share share) {
    const reside::Share entries{whole.starts[share.first], whole.starts[share.first + share.count] -
                                                               whole.starts[share.first]};
    sparse::Matrix rows{part_of(whole.starts, {share.first, share.count + 1}),
                        part_of(whole.columns, entries), part_of(whole.values, entries)};
    for (std::uint32_t& start : rows.starts) start -= entries.first;
    return rows;
  }

  static sparse::Csr arrays_of(const sparse::Matrix& rows) {
    return {rows.starts, rows.columns, rows.values};
  }

  static void expect_one_ranks_bits(const sparse::Matrix& matrix, sparse::Method method,
                                    sparse::Preconditioner preconditioner) {
    sparse::Options options;
    options.method = method;
    options.preconditioner = preconditioner;
    options.restart = 7;
    options.nodes = 1;
    const std::vector<double> b = wavy(matrix.rows(), 1);
    sparse::Matrix changed = matrix;
    for (double& value : changed.values) value *= value > 0 ? 1.1 : 0.7;
    on_one_to_four([&](const Communicator& ranks) {
      sparse::Solver alone(reside::Device::open("cpu"), matrix, options);
      const sparse::Solution first = alone.solve(b);
      alone.update(changed);
      const sparse::Solution second = alone.solve(b, {}, first.x);
      EXPECT_EQ(second.ending, sparse::Ending::converged);
      for (unsigned seed = 0; seed < 5; ++seed) {
        SCOPED_TRACE(testing::Message() << matrix.rows() << " rows, seed " << seed);
        const reside::Share share = random_share(ranks, matrix.rows(), seed + matrix.rows());
        sparse::Solver solver(device_of(ranks), ranks, arrays_of(rows_of(matrix, share)), options);
        const sparse::Solution found = solver.solve(part_of(b, share));
        EXPECT_EQ(found.iterations, first.iterations);
        EXPECT_EQ(found.relative_residual, first.relative_residual);
        EXPECT_TRUE(bits_of(found.x) == bits_of(part_of(first.x, share)));
        solver.update(arrays_of(rows_of(changed, share)));
        EXPECT_TRUE(bits_of(solver.solve(part_of(b, share), {}, found.x).x) ==
                    bits_of(part_of(second.x, share)));
      }
    });
  }
};

TEST_P(RankSolvers, HaveOneRanksBitsByCg) {
  // Small ones send each slice's sums, and the largest adds its slices in groups.
  for (const auto& [side, far] : {std::pair{1U, 0U}, {9, 0}, {270, 0}, {60, 2000}})
    expect_one_ranks_bits(random_matrix(side, far, true), sparse::Method::cg,
                          sparse::Preconditioner::jacobi);
}

TEST_P(RankSolvers, HaveOneRanksBitsByTheOtherMethods) {
  using enum sparse::Preconditioner;
  expect_one_ranks_bits(random_matrix(19, 50, true), sparse::Method::cg, none);
  expect_one_ranks_bits(random_matrix(21, 50, false), sparse::Method::bicgstab, jacobi);
  expect_one_ranks_bits(random_matrix(11, 20, false), sparse::Method::gmres, jacobi);
}

TEST_P(RankSolvers, AllRefuseWhatIsWrongOnOne) {
  const Communicator ranks = everyone();
  const bool is_odd = ranks.rank() == 2;
  const reside::Device on = device_of(ranks);
  const sparse::Matrix rows = sparse::poisson_matrix(ranks, 9);
  const auto refusal = [&](const auto& spoil) {
    sparse::Matrix own = rows;
    sparse::Options options;
    if (is_odd) spoil(own, options);
    return message_of([&] { sparse::Solver(on, ranks, arrays_of(own), options); });
  };
  EXPECT_THAT(refusal([](auto& own, auto&) { own.values[0] = -2; }), HasSubstr("not symmetric"));
  EXPECT_THAT(refusal([](auto& own, auto&) { own.values[0] = NAN; }), HasSubstr("rank 2: "));
  EXPECT_THAT(refusal([](auto& own, auto&) { own.columns[0] = 81; }), HasSubstr("rank 2: "));
  EXPECT_THAT(refusal([](auto&, auto& options) { options.method = sparse::Method::gmres; }),
              HasSubstr("rank 2 has other methods"));
  EXPECT_THAT(
      refusal([](auto&, auto& options) { options.preconditioner = sparse::Preconditioner::amg; }),
      HasSubstr("none or jacobi"));

  sparse::Solver solver(on, ranks, rows);
  const std::vector<double> b(rows.rows(), 1);
  EXPECT_THAT(message_of([&] { solver.solve(std::span(b).subspan(is_odd ? 1 : 0)); }),
              HasSubstr("rank 2: the right-hand side has"));
  EXPECT_THAT(message_of([&] { solver.solve(b, sparse::Limits{is_odd ? 1e-3 : 1e-4, {}}); }),
              HasSubstr("rank 2 has other limits"));
  EXPECT_EQ(solver.solve(b).ending, sparse::Ending::converged);
}

DEVICE_SUITE(RankSolvers);

}  // namespace
