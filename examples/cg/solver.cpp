#include "solver.hpp"

#include <algorithm>
#include <cmath>

#include "../common/refuse.hpp"
#include "../common/small.hpp"
#include "plan.hpp"

namespace cg {

/// program.toml, program.cpp and protocol.hpp. The build generates this.
const reside::Program::Files& program_files();

namespace {

using examples::divide_up;
using examples::refuse;
using Clock = std::chrono::steady_clock;

constexpr unsigned kMostWarps = 16;
constexpr unsigned kStreamingWarps = 12;  // They need more registers each.
constexpr unsigned kMostNodes = 4096;

/// One node needs no trip at all. Beyond it, a warp for each slice and a scheduler for each warp.
unsigned nodes_for(const reside::DeviceInfo& device, const Slicing& slicing,
                   const Options& options) {
  if (!(options.tolerance > 0) || std::isinf(options.tolerance))
    refuse("the tolerance must be a number above 0, not {}", options.tolerance);
  const std::size_t slices = slicing.slices.size() - 1;
  const unsigned nodes = options.nodes.value_or(
      slices <= 12 ? 1 : std::min(device.multiprocessors, divide_up(slices, 4)));
  if (nodes == 0 || nodes > kMostNodes)
    refuse("the nodes must be from 1 to {}, not {}", kMostNodes, nodes);
  return nodes;
}

/// The shape never changes the result.
reside::Mesh load(const reside::Device& device, unsigned depth, const Plan& plan,
                  reside::Seconds deadline) {
  const reside::DeviceInfo& info = device.info();
  const auto nodes = static_cast<unsigned>(plan.parts.size() - 1);
  reside::Program program = reside::Program::from_files("cg", program_files());
  reside::Manifest& manifest = program.manifest();
  manifest.nodes = nodes;
  // A CPU core gains nothing from more warps, and a GPU needs room for the nodes that were asked
  // for.
  const bool narrow = info.id == "cpu" || nodes > info.multiprocessors;
  const unsigned warps = plan.most_slices > kMostWarps ? kStreamingWarps : plan.most_slices;
  manifest.warps = narrow ? 1 : std::max(warps, nodes == 1 ? 2U : 8U);
  manifest.shared_bytes = narrow ? 0 : info.shared_bytes;
  return device.load(program,
                     {{"depth", depth}, {"streams", narrow || plan.most_slices > manifest.warps}},
                     deadline);
}

/// A power of two changes no digit, and keeps squares from overflowing or vanishing.
std::vector<double> scaled(std::vector<double> values, int exponent) {
  for (double& value : values) value = std::ldexp(value, exponent);
  return values;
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
  State(const reside::Device& device, const Matrix& matrix, unsigned depth, Plan plan,
        Options given)
      : options(std::move(given)),
        mesh(load(device, depth, plan, options.deadline)),
        x(device.allocate<double>(matrix.rows())),
        b(x) {
    rows = std::move(plan.rows);
    std::vector<double> diagonal;
    diagonal.reserve(rows.size());
    for (const unsigned row : rows) diagonal.push_back(matrix.at(row, row));
    const auto [least, greatest] = std::ranges::minmax(diagonal);
    exponent = (std::ilogb(least) + std::ilogb(greatest)) / 2;
    for (double& value : diagonal) value = 1 / std::ldexp(value, -exponent);
    b = device.allocate<double>(rows.size());
    // Two rounds of two words for each row, and a word to align them.
    const std::size_t halo_words = std::size_t{4} * mesh.nodes() * plan.most_rows + 1;
    buffers = {upload_words(device, plan.parts),
               upload_words(device, plan.slices),
               upload_words(device, plan.ghosts),
               device.upload(plan.columns),
               device.upload(scaled(std::move(plan.values), -exponent)),
               device.upload(diagonal),
               b,
               x,
               device.allocate<double>(4 * rows.size()),
               device.allocate<std::uint64_t>(halo_words)};
    most_rows = plan.most_rows;
  }

  Options options;
  reside::Mesh mesh;
  reside::Buffer<double> x;
  reside::Buffer<double> b;
  std::vector<reside::RawBuffer> buffers;  ///< The task's, in order.
  std::vector<unsigned> rows;
  unsigned most_rows = 0;
  int exponent = 0;  ///< The matrix was divided by 2 to this power.
  reside::Seconds setup_time{};
};

Solver::Solver(const reside::Device& device, const Matrix& matrix, Options options) {
  const reside::Seconds time = examples::timed([&] {
    const Slicing slicing(matrix);
    Plan plan(matrix, slicing, nodes_for(device.info(), slicing, options));
    state_ =
        std::make_unique<State>(device, matrix, slicing.depth, std::move(plan), std::move(options));
  });
  state_->setup_time = time;
}

Solver::~Solver() = default;

Solution Solver::solve(std::vector<double> b) {
  State& state = *state_;
  const std::size_t n = state.x.size();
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
  std::vector<double> dealt;
  dealt.reserve(state.rows.size());
  for (const unsigned row : state.rows) dealt.push_back(b[row]);
  state.b.upload(scaled(std::move(dealt), -exponent));
  std::vector<reside::Argument> arguments(state.buffers.begin(), state.buffers.end());
  arguments.emplace_back(state.most_rows);
  arguments.emplace_back(state.options.tolerance);
  arguments.emplace_back(
      state.options.max_iterations.value_or(std::max<std::size_t>(10 * n, 1000)));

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

  static_cast<Progress&>(solution) = progress();
  solution.ending = static_cast<Ending>(ticket.wait().as<unsigned>());
  solution.x = scaled(state.x.download(), exponent - state.exponent);
  if (!all_finite(solution.x)) solution.ending = Ending::overflow;
  return solution;
}

Solution solve(const reside::Device& device, const Matrix& matrix, std::vector<double> b,
               const Options& options) {
  return Solver(device, matrix, options).solve(std::move(b));
}

}  // namespace cg
