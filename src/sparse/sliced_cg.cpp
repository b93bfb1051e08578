// The host's side of program/program.cpp.
#include <algorithm>
#include <numeric>
#include <reside/device/channel_words.hpp>

#include "sparse/iteration.hpp"
#include "sparse/shape.hpp"

namespace reside::sparse {
namespace {

template <class T>
RawBuffer upload_words(const Device& device, const std::vector<T>& table) {
  auto words = device.allocate<unsigned>(table.size() * sizeof(T) / sizeof(unsigned));
  words.write_bytes(std::as_bytes(std::span(table)));
  return words;
}

class SlicedCg : public Iteration {
 public:
  SlicedCg(const Device& device, const Matrix& matrix, const Slicing& slicing, Plan plan,
           Seconds deadline)
      : Iteration(load(device, slicing, plan, deadline)),
        rows_(std::move(plan.rows)),
        values_(device.allocate<double>(plan.values.size())),
        diagonal_(device.allocate<double>(rows_.size())),
        x_(device.allocate<double>(matrix.rows() + kOutcomes)),
        b_(device.allocate<double>(rows_.size())),
        halo_width_(plan.halo_width) {
    upload_values(matrix, std::move(plan.values));
    const std::size_t slot_room = std::size_t{kSums} * slicing.slots;
    buffers_ = {upload_words(device, plan.parts),
                upload_words(device, plan.slices),
                upload_words(device, plan.ghosts),
                device.upload(plan.columns),
                values_,
                diagonal_,
                b_,
                x_,
                device.allocate<double>(kVectors * (rows_.size() + slot_room * nodes())),
                device.allocate<std::uint64_t>(channel_words<double>(nodes(), halo_width_))};
  }

  void update(const Matrix& matrix) override {
    if (sources_.empty()) {
      // Planning a matrix of the entries' numbers shows where each goes. Padding is 0.
      Matrix numbered = matrix;
      std::iota(numbered.values.begin(), numbered.values.end(), 1);
      for (const double number : Plan(numbered, Slicing(matrix), nodes()).values)
        sources_.push_back(static_cast<unsigned>(number));
    }
    std::vector<double> values(sources_.size());
    std::ranges::transform(sources_, values.begin(), [&](unsigned number) {
      return number == 0 ? 0 : matrix.values[number - 1];
    });
    upload_values(matrix, std::move(values));
  }

 private:
  void upload_values(const Matrix& matrix, std::vector<double> values) {
    std::vector<double> diagonal;
    diagonal.reserve(rows_.size());
    for (const unsigned row : rows_) diagonal.push_back(matrix.at(row, row));
    const auto [least, greatest] = std::ranges::minmax(diagonal);
    exponent_ = (std::ilogb(least) + std::ilogb(greatest)) / 2;
    const Wide scale = power_of_two(-exponent_);
    for (double& value : diagonal) value = 1 / static_cast<double>(value * scale);
    for (double& value : values) value = static_cast<double>(value * scale);
    values_.upload(values);
    diagonal_.upload(diagonal);
  }

  std::vector<Argument> prepare(const std::vector<double>& b) override {
    std::vector<double> dealt(rows_.size());
    std::ranges::transform(rows_, dealt.begin(), [&](unsigned row) { return b[row]; });
    b_.upload(dealt);
    std::vector<Argument> arguments(buffers_.begin(), buffers_.end());
    arguments.emplace_back(halo_width_);
    arguments.emplace_back(last_round_);
    arguments.emplace_back(std::inner_product(b.begin(), b.end(), b.begin(), 0.0));
    return arguments;
  }

  std::vector<double> collect() override {
    static_assert(kIterations == 0);
    std::vector<double> found = x_.download();
    last_round_ = static_cast<unsigned>(found[found.size() - kOutcomes + kLastRound]);
    return found;
  }

  std::vector<unsigned> rows_;
  std::vector<unsigned> sources_;
  Buffer<double> values_;
  Buffer<double> diagonal_;
  Buffer<double> x_;
  Buffer<double> b_;
  std::vector<RawBuffer> buffers_;  ///< The task's, in order.
  unsigned halo_width_;
  unsigned last_round_ = 0;  ///< Of the channel, which then needs no clearing.
};

}  // namespace

std::unique_ptr<Iteration> sliced_cg(const Device& device, const Matrix& matrix,
                                     const Options& options) {
  const Slicing slicing(matrix);
  return std::make_unique<SlicedCg>(
      device, matrix, slicing,
      Plan(matrix, slicing, nodes_for(device.info(), slicing, options.nodes)), options.deadline);
}

}  // namespace reside::sparse
