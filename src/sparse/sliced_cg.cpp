// The host's side of program/program.cpp.
#include <cmath>
#include <reside/device/channel_words.hpp>

#include "sparse/iteration.hpp"
#include "sparse/shape.hpp"

namespace reside::sparse {
namespace {

class SlicedCg : public Iteration {
 public:
  SlicedCg(const Device& device, std::size_t rows, const Slicing& slicing, Plan plan,
           const Options& options)
      : Iteration(device, load(device, slicing, plan, recorded(options), options.deadline), rows,
                  {std::move(plan.rows)}, options),
        entries_{std::move(plan.entries)},
        values_(device.allocate<double>(plan.columns.size())),
        weights_(device.allocate<double>(b_.size())),
        halo_width_(plan.halo_width) {
    const std::size_t slot_room = std::size_t{kSums} * slicing.slots;
    buffers_ = {upload_words(device, plan.parts),
                upload_words(device, plan.slices),
                upload_words(device, plan.ghosts),
                device.upload(plan.columns),
                values_,
                weights_,
                b_,
                solution_,
                device.allocate<double>(kVectors * (b_.size() + slot_room * nodes())),
                device.allocate<std::uint64_t>(channel_words<double>(nodes(), halo_width_))};
  }

  void update(System& system) override {
    exponent_ = middle_exponent(system.extremes());
    system.gather_values(entries_, values_, -exponent_);
    system.gather_weights(dealt_, weights_, -exponent_);
  }

 private:
  std::vector<Argument> arguments(double bb) override {
    std::vector<Argument> all(buffers_.begin(), buffers_.end());
    all.emplace_back(halo_width_);
    all.emplace_back(last_round_);
    all.emplace_back(bb);
    return all;
  }

  Table entries_;
  Buffer<double> values_;
  Buffer<double> weights_;
  std::vector<RawBuffer> buffers_;  ///< The task's, in order.
  unsigned halo_width_;
};

}  // namespace

std::unique_ptr<Iteration> sliced_cg(const Device& device, System& system, const Options& options) {
  const std::shared_ptr<const Matrix> matrix = system.matrix();
  const Slicing slicing(*matrix, device.info().id == "cpu");
  auto made = std::make_unique<SlicedCg>(
      device, matrix->rows(), slicing,
      Plan(*matrix, slicing, nodes_for(device.info(), slicing, options.nodes)), options);
  made->update(system);
  return made;
}

}  // namespace reside::sparse
