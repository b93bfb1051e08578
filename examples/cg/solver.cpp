#include "solver.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "refuse.hpp"

namespace cg {

/// program.toml, program.cpp and protocol.hpp. The build generates this.
const reside::Program::Files& program_files();

namespace {

using Clock = std::chrono::steady_clock;

/// A thread for each row where the device has that many. The shape never changes the result.
reside::Program program_for(const reside::DeviceInfo& device, std::size_t rows,
                            std::optional<unsigned> nodes) {
  reside::Program program = reside::Program::from_files("cg", program_files());
  reside::Manifest& manifest = program.manifest();
  const std::size_t warps_wanted = (rows + 31) / 32;
  const std::size_t most_nodes = std::max(nodes.value_or(device.multiprocessors), 1U);
  // A CPU core gains nothing from more warps, and a GPU needs room for the nodes that were asked
  // for.
  const bool narrow = device.id == "cpu" || most_nodes > device.multiprocessors;
  manifest.warps = narrow ? 1
                          : std::clamp<std::size_t>(
                                std::bit_ceil((warps_wanted + most_nodes - 1) / most_nodes), 2, 32);
  manifest.nodes =
      nodes.value_or(std::min(most_nodes, (warps_wanted + manifest.warps - 1) / manifest.warps));
  return program;
}

std::vector<double> inverse_diagonal(const Matrix& matrix) {
  std::vector<double> inverse(matrix.rows());
  for (std::uint32_t row = 0; row < inverse.size(); ++row) inverse[row] = 1 / matrix.at(row, row);
  return inverse;
}

void scale(std::vector<double>& values, int exponent) {
  for (double& value : values) value = std::ldexp(value, exponent);
}

bool all_finite(const std::vector<double>& values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

}  // namespace

Solution solve(const reside::Device& device, const Matrix& matrix, std::vector<double> b,
               const Options& options) {
  if (!(options.tolerance > 0) || std::isinf(options.tolerance))
    refuse("the tolerance must be a number above 0, not {}", options.tolerance);
  if (!all_finite(b))
    refuse("the right-hand side overflows float64. Scale the matrix down, or give one with --rhs.");
  const std::size_t n = matrix.rows();
  const Clock::time_point start = Clock::now();
  reside::Mesh mesh =
      device.load(program_for(device.info(), n, options.nodes), {}, options.deadline);
  Solution solution;
  solution.nodes = mesh.nodes();

  const double largest =
      std::abs(*std::ranges::max_element(b, {}, [](double value) { return std::abs(value); }));
  if (largest == 0) {
    solution.x.resize(n);
    return solution;
  }
  // A power of two changes no digit, and keeps the squares of b from overflowing or vanishing.
  const int exponent = std::ilogb(largest);
  scale(b, -exponent);

  const auto x = device.allocate<double>(n);
  const reside::Ticket ticket =
      mesh.submit("solve", device.upload(matrix.starts), device.upload(matrix.columns),
                  device.upload(matrix.values), device.upload(inverse_diagonal(matrix)),
                  device.upload(b), x, device.allocate<double>(3 * n), options.tolerance,
                  options.max_iterations.value_or(std::max<std::size_t>(10 * n, 1000)));
  const Clock::time_point submitted = Clock::now();
  const auto progress = [&] {
    return Progress{mesh.view().get<std::uint64_t>(kIterationsAt),
                    mesh.view().get<double>(kResidualAt)};
  };
  while (!ticket.wait_for(reside::Seconds(0.5))) {
    if (options.on_progress) options.on_progress(progress());
  }
  solution.setup_time = submitted - start;
  solution.solve_time = Clock::now() - submitted;

  static_cast<Progress&>(solution) = progress();
  solution.ending = static_cast<Ending>(ticket.wait().as<unsigned>());
  solution.x = x.download();
  scale(solution.x, exponent);
  if (!all_finite(solution.x)) solution.ending = Ending::overflow;
  return solution;
}

}  // namespace cg
