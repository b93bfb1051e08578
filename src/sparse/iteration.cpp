#include "sparse/iteration.hpp"

#include <algorithm>
#include <cmath>
#include <reside/device/channel_words.hpp>

#include "sparse/shape.hpp"

namespace reside::sparse {
namespace {

/// Scaling by a power of two changes no digit, and keeps squares from overflowing or vanishing.
Wide power_of_two(int exponent) { return std::ldexp(Wide{1}, exponent); }

template <class T>
RawBuffer upload_words(const Device& device, const std::vector<T>& table) {
  auto words = device.allocate<unsigned>(table.size() * sizeof(T) / sizeof(unsigned));
  words.write_bytes(std::as_bytes(std::span(table)));
  return words;
}

}  // namespace

struct Iteration::Layout {
  Layout(const Device& device, const Matrix& matrix, std::optional<unsigned> nodes)
      : slicing(matrix), plan(matrix, slicing, nodes_for(device.info(), slicing, nodes)) {}

  Slicing slicing;
  Plan plan;
};

Iteration::Iteration(const Device& device, const Matrix& matrix, std::optional<unsigned> nodes,
                     Seconds deadline)
    : Iteration(device, matrix, Layout(device, matrix, nodes), deadline) {}

Iteration::Iteration(const Device& device, const Matrix& matrix, Layout layout, Seconds deadline)
    : mesh_(load(device, layout.slicing, layout.plan, deadline)),
      rows_(std::move(layout.plan.rows)),
      x_(device.allocate<double>(matrix.rows() + kOutcomes)),
      b_(device.allocate<double>(rows_.size())),
      halo_width_(layout.plan.halo_width) {
  Plan& plan = layout.plan;
  std::vector<double> diagonal;
  diagonal.reserve(rows_.size());
  for (const unsigned row : rows_) diagonal.push_back(matrix.at(row, row));
  const auto [least, greatest] = std::ranges::minmax(diagonal);
  exponent_ = (std::ilogb(least) + std::ilogb(greatest)) / 2;
  const Wide scale = power_of_two(-exponent_);
  for (double& value : diagonal) value = 1 / static_cast<double>(value * scale);
  for (double& value : plan.values) value = static_cast<double>(value * scale);
  const std::size_t slot_room = std::size_t{kSums} * layout.slicing.slots;
  buffers_ = {upload_words(device, plan.parts),
              upload_words(device, plan.slices),
              upload_words(device, plan.ghosts),
              device.upload(plan.columns),
              device.upload(plan.values),
              device.upload(diagonal),
              b_,
              x_,
              device.allocate<double>(kVectors * (rows_.size() + slot_room * nodes())),
              device.allocate<std::uint64_t>(channel_words<double>(nodes(), halo_width_))};
}

Iteration::Result Iteration::run(const std::vector<Wide>& b, double tolerance,
                                 std::uint64_t max_iterations, Seconds deadline,
                                 const std::function<void(Progress)>& on_progress) {
  const int exponent = std::ilogb(largest_magnitude(b));
  const Wide scale = power_of_two(-exponent);
  const auto scaled = [&](std::size_t row) { return static_cast<double>(b[row] * scale); };
  std::vector<double> dealt(rows_.size());
  std::ranges::transform(rows_, dealt.begin(), scaled);
  b_.upload(dealt);
  double bb = 0;
  for (std::size_t row = 0; row < b.size(); ++row) bb += scaled(row) * scaled(row);

  std::vector<Argument> arguments(buffers_.begin(), buffers_.end());
  arguments.emplace_back(halo_width_);
  arguments.emplace_back(last_round_);
  arguments.emplace_back(bb);
  arguments.emplace_back(tolerance);
  arguments.emplace_back(max_iterations);
  mesh_.view().set(kIterationsAt, std::uint64_t{0});
  mesh_.view().set(kResidualAt, 1.0);
  mesh_.set_deadline(deadline);

  const auto start = std::chrono::steady_clock::now();
  const Ticket ticket = mesh_.submit(TaskOptions{}, "solve", std::span<const Argument>(arguments));
  try {
    while (!ticket.wait_for(Seconds(0.5))) {
      on_progress(
          {mesh_.view().get<std::uint64_t>(kIterationsAt), mesh_.view().get<double>(kResidualAt)});
    }
  } catch (...) {
    mesh_.close();  // Nobody wants the rest of the solve.
    throw;
  }
  const Seconds time = std::chrono::steady_clock::now() - start;

  const auto ending = static_cast<Ending>(ticket.wait().as<unsigned>());
  const std::vector<double> found = x_.download();
  last_round_ = static_cast<unsigned>(found[b.size() + kLastRound]);
  const Wide back = power_of_two(exponent - exponent_);
  std::vector<Wide> x(b.size());
  for (std::size_t row = 0; row < x.size(); ++row) x[row] = found[row] * back;
  return {ending, static_cast<std::uint64_t>(found[b.size() + kIterations]), std::move(x), time};
}

}  // namespace reside::sparse
