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
    const PeerSum theirs =
        reduce_with_cub(static_cast<const unsigned*>(buffer.address()), words.size(), passes);
    if (theirs.sum != expected) throw WrongResult("the peer's result differs from the host's");
    return Figures{bytes / best.median / 1e3, theirs.seconds * 1e6};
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
void stencil_step(Words& state, unsigned depth, unsigned step) {
  const Words old = state;
  const std::size_t rows = state.size() / kColumns;
  for (std::size_t row = 0; row < rows; ++row) {
    const unsigned* above = &old[(row + rows - 1) % rows * kColumns];
    const unsigned* below = &old[(row + 1) % rows * kColumns];
    const bool no_above = step == 0 && row % depth == 0;
    const bool no_below = step == 0 && row % depth == depth - 1;
    for (unsigned i = 0; i < kColumns; ++i) {
      state[row * kColumns + i] =
          relaxed(no_above ? 0 : above[i], old[row * kColumns + i], no_below ? 0 : below[i]);
    }
  }
}

Words reference(const Loop& loop, Words state, const Words& pool, const Words& offsets) {
  unsigned total = 0;
  for (unsigned step = 0; step < kSteps; ++step) {
    const unsigned* weights = &pool[offsets[step]];
    if (loop.kind == Kind::band) {
      band_step(state, weights, loop.depth, step);
    } else if (loop.kind == Kind::stencil) {
      stencil_step(state, loop.depth, step);
    } else {
      for (std::size_t i = 0; i < state.size(); ++i)
        state[i] = scaled(state[i], loop.streams ? weights[i] : 0, total);
      total = std::accumulate(state.begin(), state.end(), 0U);
    }
  }
  return state;
}

/// What a user would tell `reside probe advise`.
reside::Workload describe(const Loop& loop, unsigned blocks) {
  using enum reside::Workload::Exchange;
  const std::uint64_t quads = std::uint64_t{blocks} * kThreads * loop.depth * sizeof(Four);
  if (loop.kind == Kind::band) return {kSteps, quads, 0, all};
  if (loop.kind == Kind::stencil)
    return {kSteps, 0, sizeof(unsigned) * blocks * kColumns * loop.depth, neighbours};
  return {kSteps, loop.streams ? quads : 0, quads, sum, loop.kind == Kind::steered};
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
  program.manifest().warps = (kind == Kind::stencil ? kColumns : kThreads) / 32;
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
  const auto verify = [&](const char* side) {
    if (state.download() != expected)
      throw WrongResult(std::string(side) + " result differs from the host's");
    state.upload(start);
  };
  reside::Mesh mesh = load_loop(device, index, workload.state_bytes);
  Figures figures = median_of_runs([&] {
    mesh.submit("wake").wait();
    const auto begun = std::chrono::steady_clock::now();
    if (!workload.host_in_loop) mesh.submit("all_steps", weights, state, kSteps).wait();
    for (unsigned step = 0, total = 0; workload.host_in_loop && step < kSteps; ++step)
      total = mesh.submit("one_step", weights, offsets[step], state, total).wait().as<unsigned>();
    const reside::Seconds ours = std::chrono::steady_clock::now() - begun;
    mesh.park();
    verify("our");
    const double theirs =
        launch_loop({index, blocks, static_cast<const unsigned*>(weights.address()), offsets,
                     static_cast<unsigned*>(state.address())});
    verify("the peer's");
    return Figures{ours.count() * 1e6 / kSteps, theirs * 1e6 / kSteps};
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
