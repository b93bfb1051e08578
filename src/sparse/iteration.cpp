#include "sparse/iteration.hpp"

namespace reside::sparse {

Iteration::Result Iteration::run(const std::vector<Wide>& b, const Goal& goal) {
  const int exponent = std::ilogb(largest_magnitude(b));
  const Wide scale = power_of_two(-exponent);
  std::vector<double> scaled(b.size());
  for (std::size_t row = 0; row < b.size(); ++row)
    scaled[row] = static_cast<double>(b[row] * scale);
  std::vector<Argument> arguments = prepare(scaled);
  arguments.emplace_back(goal.tolerance);
  arguments.emplace_back(goal.max_iterations);
  mesh_.view().set(kIterationsAt, std::uint64_t{0});
  mesh_.view().set(kResidualAt, 1.0);
  mesh_.set_deadline(goal.deadline);

  const auto start = std::chrono::steady_clock::now();
  const Ticket ticket = mesh_.submit(TaskOptions{}, "solve", std::span<const Argument>(arguments));
  try {
    while (!ticket.wait_for(Seconds(0.5)))
      goal.on_progress(
          {mesh_.view().get<std::uint64_t>(kIterationsAt), mesh_.view().get<double>(kResidualAt)});
  } catch (...) {
    mesh_.close();  // Nobody wants the rest of the solve.
    throw;
  }
  const Seconds time = std::chrono::steady_clock::now() - start;

  const auto ending = static_cast<Ending>(ticket.wait().as<unsigned>());
  const std::vector<double> found = collect();
  const Wide back = power_of_two(exponent - exponent_);
  std::vector<Wide> x(b.size());
  for (std::size_t row = 0; row < x.size(); ++row) x[row] = found[row] * back;
  return {ending, static_cast<std::uint64_t>(found[b.size()]), std::move(x), time};
}

}  // namespace reside::sparse
