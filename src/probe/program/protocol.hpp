// What the host, the probe's programs and its plain kernels agree on. It needs no other header.
#pragma once

#ifdef __CUDACC__
#define PROBE_UNROLL _Pragma("unroll")
#define PROBE_NO_UNROLL _Pragma("unroll 1")
#else
#define PROBE_UNROLL
#define PROBE_NO_UNROLL
#endif

namespace reside::probing {

using u32 = unsigned int;
using u64 = unsigned long long;

/// A GPU's lanes load together, so neighbours take neighbouring quads. A CPU's fibers run one after
/// another, and would fetch each cache line again for every lane.
#ifdef __CUDACC__
constexpr bool kLanesLoadTogether = true;
#else
constexpr bool kLanesLoadTogether = false;
#endif

/// The probe's data, which the host can work out without reading the device's memory.
constexpr u32 random_word(u32 seed, u32 index) {
  u32 bits = index * 0x9e3779b1U + seed;
  bits = (bits ^ bits >> 15) * 0x85ebca6bU;
  return bits ^ bits >> 13;
}

constexpr float random_float(u32 seed, u32 index) {
  return static_cast<float>(random_word(seed, index) >> 8) / (1 << 24);
}

struct alignas(16) Quad {
  constexpr u32 sum() const { return x + y + z + w; }

  u32 x, y, z, w;
};

/// One thread's place in a grid.
struct Place {
  u32 thread, threads, block, blocks;
};

// Dispatch.

constexpr u32 kElements = 2560;

/// It never settles, and the order of the steps matters.
constexpr float next_element(float element, u32 step) {
  return element * 0.999F + static_cast<float>(step % 7);
}

struct SmallArguments {
  u32* words;
  u32* answer;  ///< In host memory.
  u32 step;
};

// Phases.

/// Who gets a phase's result.
enum class Link : u32 { none, all, neighbours, sum, host };

/// The most threads in a block that runs phases on a GPU.
constexpr u32 kPhaseThreads = 512;
constexpr u32 kHaloWords = 256;

/// Quads that are dealt out to the blocks, a contiguous share for each.
struct Shares {
  constexpr u32 first(u32 block) const { return block * each < total ? block * each : total; }
  constexpr u32 count(u32 block) const { return first(block + 1) - first(block); }

  u32 total;
  u32 each;
};

/// What a phase's code is compiled for. A step can take under a microsecond, so the branches and
/// spilled registers of code that takes any size would be a large part of what is timed.
struct Form {
  static constexpr u32 kAnyDepth = 8;

  bool streams = true;
  bool keeps_state = true;
  bool surely_on_chip = false;  ///< The state is in shared memory.
  u32 depth = kAnyDepth;  ///< The most quads that a thread has of the chunk, and of the state.
};

struct PhaseArguments {
  const Quad* chunk;
  Quad* state;
  u32* mail;   ///< Tokens or halos of two phases, or a double for each phase's sum.
  u32* sums;   ///< A checksum for each warp. With Link::host, one for each block in host memory.
  u32* stale;  ///< A count for each thread.
  Shares chunk_shares;
  Shares state_shares;
  u32 seed;
  u32 step;
};

/// Shares start on a cache line.
constexpr Shares shares_of(u64 bytes, u32 blocks) {
  constexpr u32 kLineQuads = 8;
  const auto quads = static_cast<u32>(bytes / sizeof(Quad));
  return {quads, ((quads + blocks - 1) / blocks + kLineQuads - 1) / kLineQuads * kLineQuads};
}

/// What a phase adds to each word of the state.
constexpr u32 increment(u32 seed, u32 step) { return random_word(~seed, step); }

// Synchronisation.

enum class Primitive : u32 {
  grid_barrier,
  flat_barrier,
  sense_barrier,
  atomic_tree_barrier,
  flag_tree_barrier,
  cuda_grid_sync,
  mutex,
  spin_mutex,
  backoff_mutex,
  ticket_mutex,
  queue_mutex,
  spin_semaphore,
  backoff_semaphore
};

constexpr bool is_barrier(Primitive primitive) { return primitive < Primitive::mutex; }
constexpr bool is_semaphore(Primitive primitive) { return primitive >= Primitive::spin_semaphore; }

/// Consecutive blocks, in groups whose sizes differ by one at most.
struct Groups {
  constexpr u32 first(u32 group) const { return group * blocks / count; }
  constexpr u32 size(u32 group) const { return first(group + 1) - first(group); }
  constexpr u32 of(u32 block) const { return ((block + 1) * count - 1) / blocks; }

  /// The next block of the same group, in a ring.
  constexpr u32 next(u32 block) const {
    return block + 1 < first(of(block) + 1) ? block + 1 : first(of(block));
  }

  u32 blocks;
  u32 count;
};

struct SyncArguments {
  u32* words;
  u32* counts;  ///< Each block's torn reads, or a line for each group's plain barrier.
  u32 groups;   ///< 0 without local barriers, or with one lock for all.
  u32 loads_stores;
  u32 iterations;
  u32 seed;
};

constexpr u32 kLineWords = 32;

/// A semaphore guards one word more, so that a reader always has two to compare.
constexpr u32 guarded_words(Primitive primitive, u32 loads_stores) {
  return loads_stores + (is_semaphore(primitive) ? 1 : 0);
}
constexpr u32 whole_lines(u32 words) { return (words + kLineWords - 1) / kLineWords * kLineWords; }
constexpr bool enters_as_writer(u32 block, u32 iteration) { return (block + iteration) % 4 == 0; }

// Constants.

constexpr u32 kDistinctChains = 256;

/// A round of arithmetic that a compiler can shorten only if it knows the three values.
constexpr u32 churn(u32 word, int repeat, short scale, bool flag) {
  for (int k = 1; k <= repeat; ++k) word = word * static_cast<u32>(scale) + static_cast<u32>(k);
  if (flag) word += 1000;
  return word ^ word >> 15;
}

}  // namespace reside::probing
