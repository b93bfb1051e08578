// What the sections need from a way of reaching a device. A driver runs jobs and times them. The
// sections choose the jobs, and verify what comes back.
#pragma once

#include <algorithm>
#include <memory>
#include <reside/probe.hpp>
#include <span>
#include <variant>

#include "probe/program/protocol.hpp"

namespace reside::probing {

struct Shape {
  u32 blocks;
  u32 threads;
};

/// How a sequence of dependent steps reaches the device. Only Vulkan is asked for the last two.
enum class Way { stream, graph, graph_pdl, tasks, resident, graph_no_barriers, graph_indirect };

/// Passes over the start of the data. Output: the sum of the words read; for `scale`, that of the
/// words written, which are the first half of `bytes` times seed | 1.
struct Streaming {
  enum class Pattern { read, read_x4, read_chunks, scale };

  Shape shape;
  Pattern pattern;
  u64 bytes;
  u32 chunk_bytes;
  u32 passes;
};

/// Small steps in order, on the words random_word(seed, i) or the floats random_float(seed, i).
/// Output: the words that they change. A round trip is a link of the chain with step 0, whose
/// result the host waits for; each has its own time and output. With no barriers, each step has a
/// copy of the words to itself, and the output has them all.
struct Dispatch {
  enum class Kernel { empty, chain, elementwise, round_trip };

  Shape shape;
  Kernel kernel;
  Way way;
  u32 steps;
  bool blocking = false;  ///< The host sleeps as it waits, and doesn't poll. For Vulkan.
};

/// Phase p reads chunk p of the data, going round where that ends, and adds increment(seed, p) to
/// the state, which starts as a copy of the data. Its sum is that of the chunk and the new state.
/// Output: the total of these sums, times the blocks for Link::sum, and the count of stale tokens.
struct Phases {
  Shape shape;
  Way way;
  Link link;
  u32 steps;
  u64 bytes;
  u64 state_bytes = 0;
  bool fences = true;
};

/// The loops of program/exchange.hpp and program/sync.cpp. Output: the plane that holds the result,
/// or the guarded lines followed by the count of torn reads.
struct Sync {
  /// The words that start as data.
  u64 words() const {
    return is_barrier(primitive)
               ? u64{shape.blocks} * shape.threads * loads_stores
               : u64{std::max(groups, 1U)} * whole_lines(guarded_words(primitive, loads_stores));
  }

  Shape shape;
  Primitive primitive;
  u32 readers;
  u32 groups;
  u32 loads_stores;
  u32 iterations;
};

constexpr int kRepeat = 6;
constexpr short kScale = 3;
constexpr bool kFlag = true;
constexpr u32 kShownElements = 64;

/// `compile` times three builds that no cache holds: with nothing set, with the defaults set, and
/// with the values above. Each puts out its elements, and then a hash of its machine code.
/// Vulkan shows no code, so there it is the code's size, or 0 if the driver doesn't tell.
/// `cache_hit` times the last of them again, and puts out its elements.
/// The others time `rounds` of churn with those values, and put out each thread's word.
struct Specialising {
  enum class Step { compile, cache_hit, as_constants, as_arguments };

  Shape shape;
  Step step;
  u32 rounds;
};

/// Tasks for a mesh. Output: random_word(seed, i) for call i. A latency has a time for each call.
struct Calls {
  enum class Kind { node_latency, grid_latency, parked_latency, throughput, batched_throughput };

  Shape shape;
  Kind kind;
  u32 calls;
};

using Job = std::variant<Streaming, Dispatch, Phases, Sync, Specialising, Calls>;

struct Sample {
  std::vector<double>
      seconds;  ///< On the host's clock, from the first call to the end of the wait.
  std::vector<u32> output;
};

/// Runs a job once, from the same start each time. Whatever it throws is a failure.
using Sampler = std::function<Sample()>;

struct Capacity {
  u64 free_bytes;
  u32 threads_each;  ///< Resident on a multiprocessor.
  u32 blocks_each;
  bool emulated;  ///< The device is a CPU, so jobs must be small.

  bool vulkan = false;  ///< It has ways of its own, and runs no Sync and no Calls.
  u64 largest_buffer = ~0ULL;
  u32 largest_block = 1024;
  u32 resident_blocks = ~0U;  ///< The most that may wait for each other in a phase.
};

/// The data is random_word(seed, i). The work area is for everything that jobs write.
struct Arena {
  u64 data_bytes;
  u64 work_bytes;
  u32 seed;
};

class Driver {
 public:
  virtual ~Driver() = default;
  virtual ProbeDevice device() const = 0;
  virtual Capacity capacity() const = 0;
  virtual std::vector<std::string> notes() const { return {}; }

  /// Makes the arena, and may compile for the jobs ahead of their turn.
  virtual void prepare(const Arena& arena, std::span<const Job> jobs) = 0;

  /// Throws a plain Error that says why if the device can't run the job. One sampler lives at a
  /// time.
  virtual Sampler open(const Job& job) = 0;
};

/// The files of probe/program. The build generates this.
const std::map<std::string, std::string>& program_files();

/// For the devices that run Reside programs.
std::unique_ptr<Driver> open_mesh_driver(
    const std::string& device, const std::map<std::string, std::string>& files = program_files());

/// SPIR-V by the shader's name.
using Shaders = std::map<std::string, std::vector<u32>>;

/// For "vulkan" or "vulkan:N". `replacements` take the place of shaders of probe/vulkan/shaders.
std::unique_ptr<Driver> open_vulkan_driver(const std::string& device,
                                           const Shaders& replacements = {});

struct VulkanDevices {
  std::vector<ProbeDevice> devices;  ///< Only the id, the name and the memory are sure to be known.
  std::vector<std::string> notes;    ///< Why Vulkan, or a device of it, is missing.
};

VulkanDevices list_vulkan_devices();

ProbeReport run_probe(Driver& driver, const ProbeOptions& options);

}  // namespace reside::probing
