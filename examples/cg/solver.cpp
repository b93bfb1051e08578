#include "solver.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <reside/device/channel_words.hpp>

#include "../common/refuse.hpp"
#include "../common/timed.hpp"
#include "shape.hpp"

namespace cg {

namespace {

using examples::refuse;
using Clock = std::chrono::steady_clock;

/// A power of two changes no digit, and keeps squares from overflowing or vanishing.
std::vector<double> scaled(std::vector<double> values, int exponent) {
  for (double& value : values) value = std::ldexp(value, exponent);
  return values;
}

void require_valid(const Limits& limits) {
  if (!(limits.tolerance > 0) || std::isinf(limits.tolerance))
    refuse("the tolerance must be a number above 0, not {}", limits.tolerance);
}

bool all_finite(const std::vector<double>& values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

template <class T>
reside::RawBuffer upload_words(const reside::Device& device, const std::vector<T>& table) {
  auto words = device.allocate<unsigned>(table.size() * sizeof(T) / sizeof(unsigned));
  words.write_bytes(std::as_bytes(std::span(table)));
  return words;
}

}  // namespace

struct Solver::State {
  State(const reside::Device& device, const Matrix& matrix, const Slicing& slicing, Plan plan,
        Options given)
      : options(std::move(given)),
        mesh(load(device, slicing, plan, options.deadline)),
        x(device.allocate<double>(matrix.rows() + kOutcomes)),
        b(x) {
    rows = std::move(plan.rows);
    std::vector<double> diagonal;
    diagonal.reserve(rows.size());
    for (const unsigned row : rows) diagonal.push_back(matrix.at(row, row));
    const auto [least, greatest] = std::ranges::minmax(diagonal);
    exponent = (std::ilogb(least) + std::ilogb(greatest)) / 2;
    for (double& value : diagonal) value = 1 / std::ldexp(value, -exponent);
    b = device.allocate<double>(rows.size());
    const std::size_t slot_room = std::size_t{kSums} * slicing.slots;
    halo_width = plan.halo_width;
    buffers = {
        upload_words(device, plan.parts),
        upload_words(device, plan.slices),
        upload_words(device, plan.ghosts),
        device.upload(plan.columns),
        device.upload(scaled(std::move(plan.values), -exponent)),
        device.upload(diagonal),
        b,
        x,
        device.allocate<double>(kVectors * (rows.size() + slot_room * mesh.nodes())),
        device.allocate<std::uint64_t>(reside::channel_words<double>(mesh.nodes(), halo_width))};
  }

  Options options;
  reside::Mesh mesh;
  reside::Buffer<double> x;
  reside::Buffer<double> b;
  std::vector<reside::RawBuffer> buffers;  ///< The task's, in order.
  std::vector<unsigned> rows;
  unsigned halo_width = 0;
  unsigned last_round = 0;  ///< Of the channel, which then needs no clearing.
  int exponent = 0;         ///< The matrix was divided by 2 to this power.
  reside::Seconds setup_time{};
};

Solver::Solver(const reside::Device& device, const Matrix& matrix, Options options) {
  require_valid(options);
  const reside::Seconds time = examples::timed([&] {
    const Slicing slicing(matrix);
    Plan plan(matrix, slicing, nodes_for(device.info(), slicing, options.nodes));
    state_ = std::make_unique<State>(device, matrix, slicing, std::move(plan), std::move(options));
  });
  state_->setup_time = time;
}

Solver::~Solver() = default;

Solution Solver::solve(std::vector<double> b, const std::optional<Limits>& given) {
  State& state = *state_;
  const Limits limits = given.value_or(state.options);
  require_valid(limits);
  const std::size_t n = state.x.size() - kOutcomes;
  if (b.size() != n) refuse("the right-hand side has {} values, and needs {}", b.size(), n);
  if (!all_finite(b))
    refuse("the right-hand side overflows float64. Scale the matrix down, or give one with --rhs.");
  const Clock::time_point start = Clock::now();
  Solution solution;
  solution.nodes = state.mesh.nodes();
  solution.setup_time = state.setup_time;
  const double largest =
      std::abs(*std::ranges::max_element(b, {}, [](double value) { return std::abs(value); }));
  if (largest == 0) {
    solution.x.resize(n);
    return solution;
  }
  const int exponent = std::ilogb(largest);
  b = scaled(std::move(b), -exponent);
  std::vector<double> dealt;
  dealt.reserve(state.rows.size());
  for (const unsigned row : state.rows) dealt.push_back(b[row]);
  state.b.upload(dealt);
  std::vector<reside::Argument> arguments(state.buffers.begin(), state.buffers.end());
  arguments.emplace_back(state.halo_width);
  arguments.emplace_back(state.last_round);
  arguments.emplace_back(std::inner_product(b.begin(), b.end(), b.begin(), 0.0));
  arguments.emplace_back(limits.tolerance);
  arguments.emplace_back(limits.max_iterations.value_or(std::max<std::size_t>(10 * n, 1000)));

  state.mesh.view().set(kIterationsAt, std::uint64_t{0});
  state.mesh.view().set(kResidualAt, 1.0);

  const Clock::time_point ready = Clock::now();
  const reside::Ticket ticket = state.mesh.submit(reside::TaskOptions{}, "solve",
                                                  std::span<const reside::Argument>(arguments));
  const auto progress = [&] {
    return Progress{state.mesh.view().get<std::uint64_t>(kIterationsAt),
                    state.mesh.view().get<double>(kResidualAt)};
  };
  while (!ticket.wait_for(reside::Seconds(0.5))) {
    if (state.options.on_progress) state.options.on_progress(progress());
  }
  solution.solve_time = Clock::now() - ready;
  solution.setup_time += ready - start;

  solution.ending = static_cast<Ending>(ticket.wait().as<unsigned>());
  std::vector<double> found = state.x.download();
  solution.iterations = static_cast<std::uint64_t>(found[n + kIterations]);
  solution.relative_residual = found[n + kResidual];
  state.last_round = static_cast<unsigned>(found[n + kLastRound]);
  found.resize(n);
  solution.x = scaled(std::move(found), exponent - state.exponent);
  if (!all_finite(solution.x)) solution.ending = Ending::overflow;
  return solution;
}

Solution solve(const reside::Device& device, const Matrix& matrix, std::vector<double> b,
               const Options& options) {
  return Solver(device, matrix, options).solve(std::move(b));
}

}  // namespace cg
