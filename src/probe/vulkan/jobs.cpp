// Each kind of job as compute shaders. Only a Sequence's run, or a compile, is measured.
#include <bit>
#include <numeric>
#include <utility>

#include "probe/plan.hpp"
#include "probe/vulkan/shader_driver.hpp"

namespace reside::probing::vulkan {
namespace {

using Pattern = Streaming::Pattern;

static_assert(Link{kLinkAll} == Link::all && Link{kLinkNeighbours} == Link::neighbours &&
              Link{kLinkSum} == Link::sum && Link{kLinkHost} == Link::host);
static_assert(Pattern{kPatternRead} == Pattern::read && Pattern{kPatternScale} == Pattern::scale &&
              Pattern{kPatternChunks} == Pattern::read_chunks);
static_assert(kChurnChains == kDistinctChains);

/// Deals out ranges from the start of a buffer.
class Dealer {
 public:
  explicit Dealer(const Storage& storage) : storage_(storage) {}

  Range take(u64 bytes) {
    const Range range = storage_.part(aligned(used_), bytes);
    used_ = range.offset + bytes;
    return range;
  }

  Range taken() const { return storage_.part(0, used_); }

 private:
  const Storage& storage_;
  u64 used_ = 0;
};

u32 sum_of(std::span<const u32> words) { return std::accumulate(words.begin(), words.end(), 0U); }
u32 quads_in(u64 bytes) { return bytes / sizeof(Quad); }

/// A block's quads. Shares start on a cache line.
u32 share_of(u64 bytes, u32 blocks) {
  return whole_lines(4 * ((quads_in(bytes) + blocks - 1) / blocks)) / 4;
}

void require_way(Way way) {
  if (way == Way::graph_pdl) throw Error("Vulkan has no programmatic dependent launch");
  if (way == Way::tasks)
    throw Error("in Vulkan the host can't exchange data with a running shader");
}

/// With nothing set, with the defaults set, and with other values.
std::array<Recipe, 3> constants_recipes(u32 threads, u32 salt, bool as_arguments = false) {
  const Recipe unset{"constants", {{threads}, {salt}, {as_arguments ? 1U : 0U}}};
  const auto with = [&](u32 repeat, u32 scale, bool flag) {
    Recipe recipe = unset;
    for (const Special each : {Special{repeat}, {scale, sizeof(short)}, {flag ? 1U : 0U}})
      recipe.constants.push_back(each);
    return recipe;
  };
  return {unset, with(0, 1, false), with(kRepeat, kScale, kFlag)};
}

}  // namespace

Sampler ShaderDriver::open(const Job& job) {
  if (const auto* streaming = std::get_if<Streaming>(&job)) return open(*streaming);
  if (const auto* dispatch = std::get_if<Dispatch>(&job)) return open(*dispatch);
  if (const auto* phases = std::get_if<Phases>(&job)) return open(*phases);
  if (const auto* specialising = std::get_if<Specialising>(&job)) return open(*specialising);
  throw Error("it needs a device that runs Reside programs");
}

Sequence ShaderDriver::reader(const Range& from, const Range& sums) {
  return {pipelines_,
          pipelines_.get({"streaming", {{usual_.threads}, {static_cast<u32>(Pattern::read_x4)}}}),
          {.data = from, .sums = sums},
          {{usual_.blocks, StreamPush{quads_in(from.range), 0, 1, 0, 0}}}};
}

Sequence ShaderDriver::evictor(const Range& sums) {
  const u64 bytes = std::min(data_.bytes / 2, 4 * assumed_cache_bytes(capacity_));
  return reader(data_.part(data_.bytes - bytes, bytes), sums);
}

Sampler ShaderDriver::open(const Streaming& job) {
  const bool scales = job.pattern == Pattern::scale;
  const Range from = data_.part(0, scales ? job.bytes / 2 : job.bytes);
  Dealer dealer(work_);
  const Range to = dealer.take(scales ? from.range : 0);
  const Range sums = dealer.take(u64{4} * job.shape.blocks);
  const Range scaled_sums = dealer.take(u64{4} * usual_.blocks);
  const StreamPush push{quads_in(from.range), quads_in(job.chunk_bytes), job.passes, seed_ | 1, 0};
  const Sequence passes(
      pipelines_,
      pipelines_.get({"streaming", {{job.shape.threads}, {static_cast<u32>(job.pattern)}}}),
      {.data = from, .words = to, .sums = sums}, {{job.shape.blocks, push}});
  const auto read_back = scales ? std::optional(reader(to, scaled_sums)) : std::nullopt;
  return [=, this, used = dealer.taken()] {
    gpu_.clear(used);
    const double seconds = passes.run();
    if (read_back) read_back->run();
    return Sample{{seconds}, {sum_of(gpu_.download(scales ? scaled_sums : sums))}};
  };
}

Sampler ShaderDriver::open(const Dispatch& job) {
  using enum Dispatch::Kernel;
  require_way(job.way);
  const bool apart = job.way == Way::graph_no_barriers;
  if (apart && job.kernel == round_trip)
    throw Error("a round trip is one dispatch, so there is no barrier to leave out");
  const u32 count = job.kernel == elementwise ? kElements : 1;
  const u32 stride = aligned(u64{4} * count) / 4;
  std::vector<u32> start(u64{apart ? job.steps : 1} * stride);
  for (u32 i = 0; i < start.size(); ++i) {
    start[i] = job.kernel == elementwise ? std::bit_cast<u32>(random_float(seed_, i % stride))
                                         : random_word(seed_, i % stride);
  }
  const Range words = work_.part(0, 4 * start.size());
  const u32 threads = job.kernel == elementwise ? std::min(256U, capacity_.largest_block) : 32;
  std::vector<Step> steps;
  for (u32 step = 0; step < (job.kernel == round_trip ? 1 : job.steps); ++step)
    steps.emplace_back(std::max(count / threads, 1U), StepPush{step},
                       apart ? 4 * step * stride : 0);
  const char* shader =
      std::array{"empty", "chain", "elementwise", "round_trip"}.at(static_cast<u32>(job.kernel));
  const auto answer = std::make_shared<u32>();
  std::function<void()> read_answer;
  if (job.kernel == round_trip) read_answer = [=, this] { *answer = *answer_.mapped; };
  const Sequence sequence(pipelines_, pipelines_.get({shader, {{threads}}}),
                          {.words = work_.part(0, u64{4} * count), .sums = answer_.whole()}, steps,
                          job.way, read_answer);
  return [=, this] {
    gpu_.upload(start, words);
    Sample sample;
    if (job.kernel == round_trip) {
      for (u32 step = 0; step < job.steps; ++step) {
        sample.seconds.push_back(sequence.run(job.blocking ? Wait::blocking : Wait::polling));
        sample.output.push_back(*answer);
      }
      return sample;
    }
    sample.seconds = {sequence.run()};
    const std::vector<u32> all = gpu_.download(words);
    for (auto first = all.begin(); first != all.end(); first += stride)
      sample.output.insert(sample.output.end(), first, first + count);
    return sample;
  };
}

Sampler ShaderDriver::open(const Phases& job) {
  require_way(job.way);
  const u32 blocks = job.shape.blocks;
  const bool resident = job.way == Way::resident;
  const bool to_host = job.link == Link::host;
  const Range first_state = data_.part(0, job.state_bytes);
  Dealer dealer(work_);
  const u64 message_words = std::max<u64>(u64{2} * blocks * kMostHaloWords, job.steps + 1);
  const Range mail = dealer.take(4 * (kMailFlags + blocks * kFlagWords + message_words));
  const Range sums = dealer.take(u64{4} * blocks);
  const Range zeroed = dealer.taken();
  const Range state = dealer.take(job.state_bytes);
  // A short sequence would find its chunks in the cache, from the run before.
  const bool evicts = job.bytes != 0 && job.bytes * job.steps < 4 * assumed_cache_bytes(capacity_);
  const auto evict =
      evicts ? std::optional(evictor(dealer.take(u64{4} * usual_.blocks))) : std::nullopt;

  PhasePush push{};
  push.seed = seed_;
  push.link = static_cast<u32>(job.link);
  push.steps = job.steps;
  push.chunks = job.bytes == 0 ? 1 : data_.bytes / job.bytes;
  push.chunk_quads = quads_in(data_.part(0, job.bytes).range);
  push.chunk_share = share_of(job.bytes, blocks);
  push.state_quads = quads_in(job.state_bytes);
  push.state_share = share_of(job.state_bytes, blocks);
  push.on_chip = push.state_share <= kept_quads_ ? 1 : 0;
  push.patience = polls_in(0.5);  // Less than a display's watchdog allows.
  std::vector<Step> steps;
  for (; push.step < (resident ? 1 : job.steps); ++push.step) steps.emplace_back(blocks, push);
  push.chunk_quads = push.state_quads = 0;
  if (!resident && !to_host && job.link != Link::none) steps.emplace_back(blocks, push);

  const auto answers = std::make_shared<u32>();
  std::function<void()> read_answers;
  if (to_host) read_answers = [=, this] { *answers += *answer_.mapped; };
  const Sequence sequence(pipelines_,
                          resident ? resident_pipeline(job.shape.threads, job.fences)
                                   : pipelines_.get({"one_phase", {{job.shape.threads}}}),
                          {data_.whole(), state, mail, to_host ? answer_.whole() : sums}, steps,
                          job.way, read_answers);
  return [=, this] {
    gpu_.clear(zeroed);
    gpu_.copy(first_state, state);
    if (evict) evict->run();
    *answers = 0;
    const double seconds = sequence.run();
    const std::vector<u32> header = gpu_.download({mail.buffer, mail.offset, u64{4} * kMailFlags});
    if (header[kMailGaveUp] != 0) {
      throw Failure(std::to_string(header[kMailGaveUp]) + " of " + std::to_string(blocks) +
                    " blocks gave up waiting for the others. The device may no longer run that "
                    "many at once, as when other work shares it.");
    }
    return Sample{{seconds}, {*answers + sum_of(gpu_.download(sums)), header[kMailStale]}};
  };
}

Sampler ShaderDriver::open(const Specialising& job) {
  using enum Specialising::Step;
  if (!gpu_.adapter().has_shorts) throw Error("the device's shaders have no 16-bit integers");
  if (job.step == compile || job.step == cache_hit) return open_builds(job);
  const Range out = work_.part(0, u64{4} * job.shape.blocks * job.shape.threads);
  const Recipe recipe =
      constants_recipes(job.shape.threads, seed_, job.step == as_arguments).back();
  const Sequence rounds(
      pipelines_, pipelines_.get(recipe), {.words = out},
      {{job.shape.blocks, ConstantsPush{job.rounds, kRepeat, kScale, kFlag ? 1U : 0U}}});
  return [=, this] {
    gpu_.clear(out);
    return Sample{{rounds.run()}, gpu_.download(out)};
  };
}

Sampler ShaderDriver::open_builds(const Specialising& job) {
  const bool hits = job.step == Specialising::Step::cache_hit;
  const auto recipes = constants_recipes(kShownElements, hits ? ~seed_ : seed_);
  const Owned<VkPipelineCache> cache = pipelines_.make_cache();
  if (hits) {
    pipelines_.compile(recipes.back(), cache.get());
    if (!pipelines_.compile(recipes.back(), cache.get()).from_cache.value_or(true))
      throw Error("the driver says that it took no pipeline from the cache");
  }
  return [=, this, out = work_.part(0, u64{4} * kShownElements)] {
    Sample sample;
    for (const Recipe& recipe : std::span(recipes).last(hits ? 1 : 3)) {
      const Compiled compiled = pipelines_.compile(recipe, hits ? cache.get() : nullptr);
      if (hits && !compiled.from_cache.value_or(true)) throw Failure("the cache missed");
      sample.seconds.push_back(compiled.seconds);
      gpu_.clear(out);
      Sequence(pipelines_, compiled.pipeline.get(), {.words = out}, {{1, ConstantsPush{}}}).run();
      std::ranges::copy(gpu_.download(out), std::back_inserter(sample.output));
      if (!hits) sample.output.push_back(pipelines_.code_size(recipe));
    }
    return sample;
  };
}

}  // namespace reside::probing::vulkan
