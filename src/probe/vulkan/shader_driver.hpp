// The driver for Vulkan devices. jobs.cpp has its jobs.
#pragma once

#include "probe/vulkan/sequence.hpp"

namespace reside::probing::vulkan {

class ShaderDriver final : public Driver {
 public:
  ShaderDriver(const std::string& device, const Shaders& replacements);

  ProbeDevice device() const override { return facts_; }
  Capacity capacity() const override { return capacity_; }
  std::vector<std::string> notes() const override { return notes_; }
  void prepare(const Arena& arena, std::span<const Job> jobs) override;
  Sampler open(const Job& job) override;

 private:
  struct Census {
    u32 blocks;  ///< That ran at once.
    u32 polls;   ///< Of the block that closed it.
    double seconds;
  };

  Sampler open(const Streaming& job);
  Sampler open(const Dispatch& job);
  Sampler open(const Phases& job);
  Sampler open(const Specialising& job);
  Sampler open_builds(const Specialising& job);

  /// Sums the words of `from`, for each block into a word of `sums`.
  Sequence reader(const Range& from, const Range& sums);

  /// Reads the far end of the data, which pushes the rest out of the caches.
  Sequence evictor(const Range& sums);

  VkPipeline resident_pipeline(u32 threads, bool fences);

  /// Starts `blocks`, which wait for `patience` polls or until `expected` of them are there.
  Census take_census(VkPipeline pipeline, u32 blocks, u32 expected, u32 patience);
  void time_polls(VkPipeline pipeline);
  void count_resident_blocks();

  /// No shader can read a clock on every device, so a wait is a number of polls.
  u32 polls_in(double seconds) const;

  Gpu gpu_;
  Pipelines pipelines_;
  ProbeDevice facts_;
  Capacity capacity_{};
  std::vector<std::string> notes_;
  Shape usual_{};       ///< For work that isn't timed.
  u32 kept_quads_ = 0;  ///< The state that a block can keep in shared memory.
  double polls_per_second_ = 0;
  u32 seed_ = 0;
  Storage data_;
  Storage work_;
  Storage answer_;  ///< A word of host memory.
};

}  // namespace reside::probing::vulkan
