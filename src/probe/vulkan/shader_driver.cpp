// Getting to know a Vulkan device, before any job runs.
#include "probe/vulkan/shader_driver.hpp"

#include <bit>

#include "probe/plan.hpp"
#include "support/text.hpp"

namespace reside::probing::vulkan {

ShaderDriver::ShaderDriver(const std::string& device, const Shaders& replacements)
    : gpu_(device), pipelines_(gpu_, replacements), facts_(gpu_.adapter().facts) {
  const Adapter& adapter = gpu_.adapter();
  const VkPhysicalDeviceLimits& limits = adapter.properties.limits;
  // No blocks wait for each other in the bandwidth section, so a guess only bounds its sweep.
  capacity_ = {adapter.free_bytes, adapter.threads_each != 0 ? adapter.threads_each : 2048, 16,
               adapter.is_cpu()};
  capacity_.vulkan = true;
  capacity_.largest_buffer = adapter.largest_buffer;
  capacity_.largest_block = std::bit_floor(
      std::min(limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0]));
  kept_quads_ = (limits.maxComputeSharedMemorySize - kReservedSharedBytes) / sizeof(Quad);
  // Older MoltenVK gives a shared array its default size, whatever the constant is set to.
  if (adapter.layered()) kept_quads_ = std::min(kept_quads_, kPortableKeptQuads);

  count_resident_blocks();
  if (facts_.multiprocessors == 0) {
    facts_.multiprocessors = capacity_.resident_blocks;
    notes_.emplace_back(
        "The driver doesn't count its multiprocessors, so the blocks that ran at once stand in.");
  }
  const Shape phases = phase_shape(facts_, capacity_);
  facts_.on_chip_bytes = phases.blocks * (kept_quads_ / 8 * 8 * sizeof(Quad));
  usual_ = {4 * facts_.multiprocessors, capacity_.emulated ? 32U : 128U};
  notes_.push_back(fmt::format("{} blocks of the resident shader ran at once. Phases use {}.",
                               capacity_.resident_blocks, phases.blocks));
  notes_.emplace_back(
      "In Vulkan, stream is a submit for each step, and graph is one recorded command buffer.");
}

void ShaderDriver::prepare(const Arena& arena, std::span<const Job> /*jobs*/) {
  seed_ = arena.seed;
  data_ = gpu_.allocate(arena.data_bytes);
  work_ = gpu_.allocate(arena.work_bytes);
  answer_ = gpu_.allocate(4, true);
  const FillPush push{static_cast<u32>(arena.data_bytes / sizeof(Quad)), seed_};
  Sequence(pipelines_, pipelines_.get({"fill", {{usual_.threads}}}), {.words = data_.whole()},
           {{usual_.blocks, push}})
      .run();
}

VkPipeline ShaderDriver::resident_pipeline(u32 threads, bool fences) {
  return pipelines_.get({fences ? "fenced" : "unfenced",
                         {{threads}, {kept_quads_}, {gpu_.adapter().layered() ? 1U : 0U}}});
}

ShaderDriver::Census ShaderDriver::take_census(VkPipeline pipeline, u32 blocks, u32 expected,
                                               u32 patience) {
  const Storage mail = gpu_.allocate(u64{4} * kMailFlags);
  gpu_.clear(mail.whole());
  PhasePush push{};
  push.patience = patience;
  push.expected = expected;
  const double seconds =
      Sequence(pipelines_, pipeline, {.mail = mail.whole()}, {{blocks, push}}).run();
  const std::vector<u32> words = gpu_.download(mail.whole());
  if (words[kMailPresent] == 0 || words[kMailPresent] > blocks) {
    throw Failure(fmt::format("{} ran {} blocks of a shader, but {} reported", facts_.id, blocks,
                              words[kMailPresent]));
  }
  return {words[kMailPresent], words[kMailPolls], seconds};
}

void ShaderDriver::time_polls(VkPipeline pipeline) {
  constexpr u32 kPolls = 100'000;
  for (int run = 0; run < 3; ++run) {
    const Census alone = take_census(pipeline, 1, 2, kPolls);
    if (alone.polls != kPolls) {
      detail::refuse(
          "cannot probe {}: its driver ended a loop of {} turns after {}, so results would be "
          "wrong. Old versions of Mesa's lavapipe do that. Install a newer driver.",
          facts_.id, kPolls, alone.polls);
    }
    polls_per_second_ = std::max(polls_per_second_, kPolls / alone.seconds);
  }
}

void ShaderDriver::count_resident_blocks() {
  constexpr u32 kCandidates = 4096;
  // On a CPU the threads of a block follow from the count, and don't change it.
  const u32 threads = capacity_.emulated ? 32 : std::min(kPhaseThreads, capacity_.largest_block);
  time_polls(resident_pipeline(threads, true));
  u32 blocks = kCandidates;
  for (const bool fences : {true, false}) {
    blocks = take_census(resident_pipeline(threads, fences), blocks, blocks,
                         polls_in(capacity_.emulated ? 0.2 : 0.02))
                 .blocks;
  }
  capacity_.resident_blocks = blocks;
}

u32 ShaderDriver::polls_in(double seconds) const {
  return static_cast<u32>(std::clamp(seconds * polls_per_second_, 1.0, 4e9));
}

}  // namespace reside::probing::vulkan

std::unique_ptr<reside::probing::Driver> reside::probing::open_vulkan_driver(
    const std::string& device, const Shaders& replacements) {
  return std::make_unique<vulkan::ShaderDriver>(device, replacements);
}
