// The sections that stream the data: bandwidth and phases.
#include <algorithm>
#include <bit>

#include "probe/plan.hpp"

namespace reside::probing {
namespace {

using Pattern = Streaming::Pattern;
constexpr std::array kPatterns{Pattern::read, Pattern::read_x4, Pattern::read_chunks,
                               Pattern::scale};

Plan streaming_plan(const Setup& setup, const char* sweep, Pattern pattern, Shape shape, u64 bytes,
                    u32 chunk_bytes = 64 * kKiB) {
  const u64 traffic = setup.pick(32 * kMiB, 2 * kGiB, 8 * kGiB);
  const auto passes = static_cast<u32>(std::clamp<u64>(traffic / bytes, 1, 2048));
  const char* name =
      std::array{"read", "read_x4", "read_chunks", "scale"}.at(static_cast<u32>(pattern));
  ProbeRow row{"bandwidth",
               sweep,
               name,
               "resident",
               {{"bytes", bytes}, {"blocks", shape.blocks}, {"threads", shape.threads}}};
  if (pattern == Pattern::read_chunks) row.settings["chunk_bytes"] = chunk_bytes;
  const auto check = [=, sums = setup.sums, seed = setup.arena.seed](const Sample& sample,
                                                                     ProbeRow&) {
    expect_output(sample, {pattern == Pattern::scale ? sums->over(0, bytes / 2) * (seed | 1)
                                                     : sums->over(0, bytes) * passes});
  };
  return {row, Streaming{shape, pattern, bytes, chunk_bytes, passes}, check, 1,
          static_cast<double>(bytes * passes)};
}

std::vector<Shape> streaming_shapes(const Setup& setup) {
  const bool emulated = setup.capacity.emulated;
  const u32 most = std::min(setup.pick(setup.options.quick ? 32U : 64U, 512U, 1024U),
                            setup.capacity.largest_block);
  std::vector<Shape> shapes;
  for (u32 threads = emulated ? 32 : 128; threads <= most; threads *= 2) {
    for (u32 each = 1; each <= setup.pick(2U, 4U, setup.capacity.blocks_each); each *= 2) {
      if (each * threads <= setup.capacity.threads_each)
        shapes.push_back({each * setup.device.multiprocessors, threads});
    }
  }
  return shapes;
}

u32 expected_checksum(const Phases& job, const Arena& arena, DataSums& sums) {
  const u64 chunks = job.bytes == 0 ? 1 : arena.data_bytes / job.bytes;
  u32 state = sums.over(0, job.state_bytes);
  u32 total = 0;
  for (u32 step = 0; step < job.steps; ++step) {
    state += increment(arena.seed, step) * static_cast<u32>(job.state_bytes / 4);
    total += state + sums.over(step % chunks * job.bytes, job.bytes);
  }
  return job.link == Link::sum ? total * job.shape.blocks : total;
}

Plan phases_plan(const Setup& setup, ProbeRow row, const Phases& job) {
  row.way = name_of(job.way);
  row.settings = {{"bytes", job.bytes}, {"steps", job.steps}};
  if (row.sweep == "steps") row.settings["state_bytes"] = job.state_bytes;
  if (setup.capacity.vulkan && job.way == Way::resident)
    row.details = {{"blocks", job.shape.blocks},
                   {"resident_blocks", setup.capacity.resident_blocks}};
  const auto check = [job, arena = setup.arena, sums = setup.sums, checksum = std::optional<u32>()](
                         const Sample& sample, ProbeRow& measured) mutable {
    if (!checksum) checksum = expected_checksum(job, arena, *sums);
    const u32 stale = sample.output.at(1);
    if (job.link == Link::all) {
      measured.details["stale_tokens"] += stale;
      measured.details["checked_tokens"] += 1.0 * job.steps * job.shape.blocks * job.shape.blocks;
    }
    if (stale != 0 && job.fences) throw WrongResult(std::to_string(stale) + " tokens were stale");
    expect_output(sample, {*checksum, stale});
  };
  return {row, job, check, static_cast<double>(job.steps)};
}

/// Enough that the start of a run doesn't count, and few enough that a run is short.
u32 steps_for(const Setup& setup, u64 bytes_each, u32 most) {
  const u64 traffic = setup.pick(16 * kMiB, kGiB, 4 * kGiB);
  return std::clamp<u64>(traffic / (bytes_each + 1), setup.pick(4U, 16U, 32U), most);
}

/// The sizes at which the advice knows a step's time, as bytes streamed and bytes of state: either
/// alone, or as much of both. They lie closest where the state outgrows the chip and the cache.
std::vector<std::pair<u64, u64>> step_sizes(const Setup& setup) {
  std::vector<std::pair<u64, u64>> sizes{{0, 0}};
  const auto add = [&](bool streamed, bool state, const std::vector<u64>& few,
                       const std::vector<u64>& all) {
    for (const u64 wanted : setup.capacity.emulated || setup.options.quick ? few : all) {
      const u64 bytes = std::min(wanted, setup.arena.data_bytes / (streamed ? 4 : 2)) / 128 * 128;
      const std::pair<u64, u64> size{streamed ? bytes : 0, state ? bytes : 0};
      if (std::ranges::count(sizes, size) == 0) sizes.push_back(size);
    }
  };
  const u64 chip = setup.device.on_chip_bytes;
  u64 cache = std::min<u64>(setup.device.cache_bytes, setup.pick(4 * kMiB, kGiB, kGiB));
  if (cache == 0) {  // It may end at any of these sizes.
    cache = assumed_cache_bytes(setup.capacity);
    add(false, true, {cache / 8}, {cache / 32, cache / 8, cache / 4, cache / 2});
    add(true, true, {cache / 8}, {cache / 8, cache / 4});
  }
  add(true, false, {128 * kKiB, 2 * kMiB, 16 * kMiB},
      {128 * kKiB, kMiB, 2 * kMiB, 4 * kMiB, 8 * kMiB, 16 * kMiB, 64 * kMiB});
  add(false, true, {chip / 8, chip, 2 * cache},
      {chip / 128, chip / 32, chip / 16, chip / 8, chip / 4, chip / 2, chip, chip * 5 / 4, cache,
       3 * cache});
  add(true, true, {chip / 8, cache},
      {chip / 64, chip / 16, chip / 8, chip / 4, chip / 2, chip, 2 * cache});
  return sizes;
}

}  // namespace

Shape phase_shape(const ProbeDevice& device, const Capacity& capacity) {
  const u32 threads = std::min(kPhaseThreads, capacity.largest_block);
  const u32 blocks = std::min({device.multiprocessors, capacity.resident_blocks, threads});
  return {blocks, capacity.emulated ? whole_lines(blocks) : threads};
}

Plans bandwidth_section(const Setup& setup) {
  const u64 all = setup.arena.data_bytes;
  const u32 multiprocessors = setup.device.multiprocessors;
  const Shape usual = setup.capacity.emulated ? Shape{multiprocessors, 32}
                                              : Shape{4 * multiprocessors,
                                                      std::min(256U, setup.capacity.largest_block)};
  Plans plans;
  for (const Shape shape : streaming_shapes(setup)) {
    for (const Pattern pattern : kPatterns)
      plans.push_back(streaming_plan(setup, "shape", pattern, shape, all));
  }
  for (u32 chunk = 4 * kKiB; chunk <= 4 * kMiB && chunk <= all / usual.blocks; chunk *= 4)
    plans.push_back(streaming_plan(setup, "chunk", Pattern::read_chunks, usual, all, chunk));
  for (u64 bytes = std::min(all, setup.pick(64 * kKiB, 2 * kMiB, kMiB)); bytes <= all;
       bytes *= setup.options.quick ? 4 : 2) {
    // With larger chunks, most blocks would have none of a small working set.
    const u32 chunk = std::clamp(std::bit_floor(bytes / usual.blocks), 4 * kKiB, 64 * kKiB);
    for (const Pattern pattern : kPatterns)
      plans.push_back(streaming_plan(setup, "size", pattern, usual, bytes, chunk));
  }
  for (const u64 kib : {1024, 2048, 4608, 9216, 18432, 36864, 73728}) {
    for (const Way way : {Way::stream, Way::graph, Way::tasks}) {
      if (way == Way::tasks && setup.capacity.vulkan) continue;
      const Phases job{phase_shape(setup.device, setup.capacity), way, Link::none,
                       steps_for(setup, kib * kKiB, 256), kib * kKiB};
      plans.push_back(phases_plan(setup, {"bandwidth", "cold", "cold_read", ""}, job));
      plans.back().bytes = static_cast<double>(job.bytes * job.steps);
    }
  }
  return plans;
}

Plans phases_section(const Setup& setup) {
  constexpr std::array kWays{Way::stream, Way::graph, Way::graph_pdl, Way::resident};
  const Shape shape = phase_shape(setup.device, setup.capacity);
  Plans plans;
  Phases job{shape, Way::stream, Link::all, setup.options.phases, setup.options.phase_bytes};
  for (const Way way : kWays) {
    job.way = way;
    plans.push_back(phases_plan(setup, {"phases", "phases", "fenced", ""}, job));
  }
  job.fences = false;
  plans.push_back(phases_plan(setup, {"phases", "phases", "unfenced", ""}, job));

  for (const auto& [name, link] : {std::pair{"all", Link::all},
                                   {"neighbours", Link::neighbours},
                                   {"sum", Link::sum},
                                   {"host", Link::host}}) {
    for (const auto& [bytes, state] : step_sizes(setup)) {
      const u32 most =
          link == Link::host ? setup.pick(16U, 64U, 128U) : setup.pick(32U, 256U, 512U);
      for (Way way : kWays) {
        if (link == Link::host && way == Way::resident) way = Way::tasks;
        job = {shape, way, link, steps_for(setup, bytes + 2 * state, most), bytes, state};
        plans.push_back(phases_plan(setup, {"phases", "steps", name, ""}, job));
      }
    }
  }
  return plans;
}

}  // namespace reside::probing
