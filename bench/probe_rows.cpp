// The probe beside others: its best read beside CUB's, and its advice beside measured loops.
#include <algorithm>
#include <numeric>
#include <random>
#include <reside/probe.hpp>

#include "probe_peers.hpp"
#include "program/probe_loops.hpp"
#include "rows.hpp"

namespace bench {
namespace {

using namespace loops;
using Words = std::vector<unsigned>;

constexpr unsigned kSteps = 400;
constexpr std::size_t kPoolWords = 128 << 20;

Words random_words(std::size_t count) {
  Words words(count);
  std::ranges::generate(words, std::mt19937(std::random_device{}()));
  return words;
}

reside::ProbeReport probe_section(const reside::Device& device, const char* section) {
  reside::ProbeReport report = reside::probe({.device = device.info().id, .sections = {section}});
  if (!report.passed())
    throw WrongResult(std::string("the probe failed; `reside probe ") + section + "` says how");
  return report;
}

/// Microseconds for a pass. The peer makes as many passes in a run as the probe does.
Figures measure_reads(const reside::Device& device) {
  reside::ProbeRow best;
  for (const reside::ProbeRow& row : probe_section(device, "bandwidth").rows) {
    if (row.sweep == "shape" && row.name != "scale" && row.median > best.median) best = row;
  }
  if (best.samples == 0) throw reside::Error("the probe could run no read");
  const std::size_t bytes = best.settings.at("bytes");
  const auto passes = static_cast<unsigned>(best.details.at("bytes_counted") / bytes);
  const Words words = random_words(bytes / sizeof(unsigned));
  const unsigned expected = std::accumulate(words.begin(), words.end(), 0U);
  const auto buffer = device.upload(words);
  return median_of_runs([&] {
    const GraphRun<unsigned> theirs =
        reduce_with_cub(static_cast<const unsigned*>(buffer.address()), words.size(), passes);
    if (theirs.result != Words{expected})
      throw WrongResult("the peer's result differs from the host's");
    return Figures{bytes / best.median / 1e3, theirs.seconds * 1e6 / passes};
  });
}

void band_step(Words& state, const unsigned* weights, unsigned depth, unsigned step) {
  const std::size_t plane = state.size() / 2;
  for (unsigned row = 0; row < plane - 128 * depth; ++row) {
    const unsigned block = row / kRows;
    unsigned sum = 0;
    for (unsigned k = 0; k < depth; ++k) {
      const unsigned* piece = weights + ((block * depth + k) * kRows + row % kRows) * 128;
      sum = std::inner_product(piece, piece + 128,
                               &state[step % 2 * plane + block * kRows + 128 * k], sum);
    }
    state[(step + 1) % 2 * plane + row] = scramble(sum);
  }
}

/// In the first step no edge has arrived, and zeros stand in.
void stencil_step(Words& state, const unsigned* weights, const Loop& loop, unsigned step) {
  const Words old = state;
  const std::size_t rows = state.size() / kColumns;
  for (std::size_t row = 0; row < rows; ++row) {
    const unsigned* above = &old[(row + rows - 1) % rows * kColumns];
    const unsigned* own = &old[row * kColumns];
    const unsigned* below = &old[(row + 1) % rows * kColumns];
    const std::size_t k = row % loop.depth;
    const unsigned* piece = weights + (row / loop.depth * loop.weights + k / 4) * 4 * kColumns;
    const bool no_above = step == 0 && k == 0;
    const bool no_below = step == 0 && k == loop.depth - 1;
    for (unsigned i = 0; i < kColumns; ++i) {
      unsigned added = loop.weights == 0 ? 0 : piece[std::size_t{4} * i + k % 4];
      if (loop.kind == Kind::cross) added = own[(i - 1) % kColumns] ^ own[(i + 1) % kColumns];
      state[row * kColumns + i] =
          relaxed(no_above ? 0 : above[i], own[i] + added, no_below ? 0 : below[i]);
    }
  }
}

/// Returns the new total.
unsigned scaling_step(Words& state, const unsigned* weights, const Loop& loop, unsigned total) {
  constexpr std::size_t kRound = std::size_t{4} * kThreads;
  static const Words none(kRound);
  for (std::size_t round = 0; round < state.size() / kRound; ++round) {
    const unsigned* piece = none.data();
    if (loop.weights != 0)
      piece = weights +
              (round / loop.depth * loop.weights + round % loop.depth % loop.weights) * kRound;
    for (std::size_t i = 0; i < kRound; ++i)
      state[round * kRound + i] = scaled(state[round * kRound + i], piece[i], total);
  }
  return std::accumulate(state.begin(), state.end(), 0U);
}

Words reference(const Loop& loop, Words state, const Words& pool, const Words& offsets) {
  unsigned total = 0;
  for (unsigned step = 0; step < kSteps; ++step) {
    const unsigned* weights = &pool[offsets[step]];
    if (loop.kind == Kind::band) {
      band_step(state, weights, loop.depth, step);
    } else if (has_strips(loop.kind)) {
      stencil_step(state, weights, loop, step);
    } else {
      total = scaling_step(state, weights, loop, total);
    }
  }
  return state;
}

/// What a user would tell `reside probe advise`.
reside::Workload describe(const Loop& loop, unsigned blocks) {
  using enum reside::Workload::Exchange;
  const std::uint64_t threads = std::uint64_t{blocks} * threads_of(loop.kind);
  const std::uint64_t streamed = threads * loop.weights * sizeof(Four);
  if (loop.kind == Kind::band) return {kSteps, streamed, 0, all};
  if (has_strips(loop.kind))
    return {kSteps, streamed, threads * loop.depth * sizeof(unsigned), neighbours};
  return {kSteps, streamed, threads * loop.depth * sizeof(Four), sum, loop.kind == Kind::steered};
}

double predicted_step(const reside::Advice& advice, const char* way) {
  const auto found = std::ranges::find(advice.predictions, way, &reside::Advice::Prediction::way);
  if (!found->seconds) throw reside::Error(found->reason);
  return *found->seconds * 1e6 / kSteps;
}

reside::Mesh load_loop(const reside::Device& device, unsigned index, std::size_t state_bytes) {
  const Kind kind = kLoops[index].kind;
  const unsigned blocks = device.info().multiprocessors;
  reside::Program::Files files = program_files();
  files["program.toml"] = "source = 'probe_loops.cpp'";
  reside::Program program = reside::Program::from_files("probe_loops", files);
  program.manifest().warps = threads_of(kind) / 32;
  program.manifest().shared_bytes = kind == Kind::steered ? 0 : state_bytes / blocks;
  program.manifest().scratch_bytes = std::size_t{64} * kColumns * (blocks + 1);
  reside::Mesh mesh = device.load(program, {{"loop", index}});
  mesh.set_park_delay(reside::Seconds(0.05));
  return mesh;
}

Figures measure_loop(const reside::Device& device, unsigned index) {
  static const reside::ProbeReport report = probe_section(device, "phases");
  static const Words pool = random_words(kPoolWords);
  const Loop& loop = kLoops[index];
  const unsigned blocks = device.info().multiprocessors;
  const reside::Workload workload = describe(loop, blocks);
  const reside::Advice advice = reside::advise(report, workload);
  const double ours_predicted = predicted_step(advice, "resident");
  const double peer_predicted =
      predicted_step(advice, workload.host_in_loop ? "stream" : "graph_pdl");

  const unsigned each = workload.bytes_per_step / sizeof(unsigned);
  Words offsets(kSteps);
  for (unsigned step = 0; each != 0 && step < kSteps; ++step)
    offsets[step] = step % (kPoolWords / each) * each;
  const Words start = random_words(loop.kind == Kind::band ? 2 * band_words(blocks, loop.depth)
                                                           : workload.state_bytes / 4);
  const Words expected = reference(loop, start, pool, offsets);
  const auto weights = device.upload(pool);
  auto state = device.upload(start);
  reside::Mesh mesh = load_loop(device, index, workload.state_bytes);
  Figures figures = median_of_runs([&] {
    state.upload(start);
    mesh.submit("wake").wait();
    const auto begun = std::chrono::steady_clock::now();
    if (!workload.host_in_loop) mesh.submit("all_steps", weights, state, kSteps).wait();
    for (unsigned step = 0, total = 0; workload.host_in_loop && step < kSteps; ++step)
      total = mesh.submit("one_step", weights, offsets[step], state, total).wait().as<unsigned>();
    const reside::Seconds ours = std::chrono::steady_clock::now() - begun;
    mesh.park();
    if (state.download() != expected) throw WrongResult("our result differs from the host's");
    const GraphRun<unsigned> theirs = launch_loop(
        {index, blocks, static_cast<const unsigned*>(weights.address()), offsets, start});
    if (theirs.result != expected) throw WrongResult("the peer's result differs from the host's");
    return Figures{ours.count() * 1e6 / kSteps, theirs.seconds * 1e6 / kSteps};
  });
  figures.ours_predicted = ours_predicted;
  figures.peer_predicted = peer_predicted;
  return figures;
}

}  // namespace

std::vector<Row> probe_rows() {
  std::vector<Row> rows{{"read_bandwidth", "CUB DeviceReduce", "us", true, measure_reads}};
  for (unsigned index = 0; index < std::size(kLoops); ++index) {
    rows.push_back(
        {kLoops[index].name,
         kLoops[index].kind == Kind::steered ? "launch and stream synchronise" : "graph with PDL",
         "us", true, [=](const reside::Device& device) { return measure_loop(device, index); }});
  }
  return rows;
}

}  // namespace bench
