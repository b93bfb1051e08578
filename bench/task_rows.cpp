// What it costs to call a mesh, beside launching a kernel.
#include <algorithm>
#include <random>

#include "peers.hpp"
#include "program/small_work.hpp"
#include "rows.hpp"

namespace bench {
namespace {

using Clock = std::chrono::steady_clock;

double microseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::micro>(Clock::now() - start).count();
}

std::vector<unsigned> random_inputs(std::size_t count) {
  std::vector<unsigned> inputs(count);
  std::ranges::generate(inputs, std::mt19937(std::random_device{}()));
  return inputs;
}

void verify(const std::vector<unsigned>& inputs, const std::vector<unsigned>& answers,
            const char* side) {
  if (!std::ranges::equal(inputs, answers, {}, answer_to))
    throw WrongResult(std::string(side) + " result differs from the host's");
}

reside::Mesh load_full_mesh(const reside::Device& device) {
  reside::Program::Files files = program_files();
  files["program.toml"] = "source = 'small_tasks.cpp'";
  reside::Program program = reside::Program::from_files("small_tasks", files);
  program.manifest().warps = kSmallThreads / 32;
  return device.load(program);
}

/// The median and the 99th percentile.
template <class Call>
std::pair<double, double> time_each(const char* side, Call call) {
  const std::vector<unsigned> inputs = random_inputs(10'000);
  std::vector<unsigned> answers(inputs.size());
  std::vector<double> times(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Clock::time_point start = Clock::now();
    answers[i] = call(inputs[i]);
    times[i] = microseconds_since(start);
  }
  verify(inputs, answers, side);
  std::ranges::sort(times);
  return {times[times.size() / 2], times[times.size() * 99 / 100]};
}

Row round_trip_row(const char* name, bool grid) {
  const auto measure = [=](const reside::Device& device) {
    const std::unique_ptr<LaunchPeer> peer = make_launch_peer();
    reside::Mesh mesh = load_full_mesh(device);
    const unsigned blocks = grid ? mesh.nodes() : 1;
    const std::string_view task = grid ? "on_grid" : "on_node";
    return median_of_runs([&] {
      const auto ours = time_each(
          "our", [&](unsigned input) { return mesh.submit(task, input).wait().as<unsigned>(); });
      mesh.park();
      const auto theirs =
          time_each("the peer's", [&](unsigned input) { return peer->round_trip(blocks, input); });
      return Figures{ours.first, theirs.first, ours.second, theirs.second};
    });
  };
  return {name, "launch and stream synchronise", "us", true, measure};
}

/// Each task writes its own element. With one buffer they say that they are concurrent, and with
/// many they take the buffers in turn and say nothing.
Row throughput_row(const char* name, std::size_t batch_size, std::size_t buffers) {
  const auto measure = [=](const reside::Device& device) {
    const std::unique_ptr<LaunchPeer> peer = make_launch_peer();
    reside::Mesh mesh = load_full_mesh(device);
    const reside::TaskOptions options{.concurrent = buffers == 1};
    return median_of_runs([&] {
      const std::vector<unsigned> inputs = random_inputs(1 << 16);
      std::vector<reside::Buffer<unsigned>> outputs;
      while (outputs.size() < buffers)
        outputs.push_back(device.allocate<unsigned>(inputs.size() / buffers));
      const auto each_task = [&](const auto& take) {
        for (std::size_t at = 0, i = 0; i < inputs.size(); ++at) {
          for (const auto& output : outputs) take(output, at, i++);
        }
      };
      std::vector<reside::Batch> batches(batch_size == 0 ? 0 : inputs.size() / batch_size);
      if (batch_size != 0) {
        each_task([&](const auto& output, std::size_t at, std::size_t i) {
          batches[i / batch_size].add(options, "store", output, at, inputs[i]);
        });
      }

      const Clock::time_point start = Clock::now();
      for (reside::Batch& batch : batches) mesh.submit(batch);
      if (batch_size == 0) {
        each_task([&](const auto& output, std::size_t at, std::size_t i) {
          mesh.submit(options, "store", output, at, inputs[i]);
        });
      }
      mesh.drain();
      const double ours = microseconds_since(start);
      std::vector<unsigned> answers(inputs.size());
      for (std::size_t buffer = 0; buffer < buffers; ++buffer) {
        for (std::size_t i = buffer; const unsigned answer : outputs[buffer].download())
          answers[std::exchange(i, i + buffers)] = answer;
      }
      verify(inputs, answers, "our");

      mesh.park();
      const Run theirs = peer->store_each(inputs);
      verify(inputs, theirs.output, "the peer's");
      const auto count = static_cast<double>(inputs.size());
      return Figures{ours / count, theirs.seconds * 1e6 / count};
    });
  };
  return {name, "launches on a stream", "us", true, measure};
}

}  // namespace

std::vector<Row> task_rows() {
  return {round_trip_row("node_task_round_trip", false),
          round_trip_row("grid_task_round_trip", true), throughput_row("task_throughput", 0, 1),
          throughput_row("task_throughput_batched", 256, 1),
          throughput_row("task_throughput_separate", 0, 1024)};
}

}  // namespace bench
