// One thread's work in a phase, the same in a kernel of its own and in a resident loop.
#pragma once

#include "protocol.hpp"

namespace reside::probing {

/// Never 0, which the mail starts as. The hash doesn't depend on the step, so it leaves the loop.
constexpr u32 token(u32 seed, u32 step, u32 sender) {
  return (random_word(seed, sender) | 1) + step * 0xc657cb56U;
}

/// The threads that stream a block's share. On a CPU the first does it all.
constexpr u32 kStride = kLanesLoadTogether ? kPhaseThreads : 1;

/// How many of its block's `quads` are this thread's.
constexpr u32 own_quads(Place place, u32 quads) {
  return place.thread < kStride ? (quads + kStride - 1 - place.thread) / kStride : 0;
}

/// Reads a block's share of a chunk. A thread's first Loads can be issued before the wait for other
/// blocks. It has no more than those, unless Loops.
template <u32 Loads, bool Loops>
class ChunkReader {
 public:
  ChunkReader(Place place, Shares shares)
      : count_(own_quads(place, shares.count(place.block))),
        first_(count_ == 0 ? 0 : shares.first(place.block) + place.thread) {}

  void start(const Quad* chunk) {
    from_ = chunk + first_;
    load(0);
  }

  u32 finish() {
    u32 sum = loaded_sum();
    PROBE_NO_UNROLL
    for (u32 done = Loads; Loops && done < count_; done += Loads) {
      load(done);
      sum += loaded_sum();
    }
    return sum;
  }

 private:
  /// Fixed offsets from one address take few registers.
  void load(u32 done) {
    const Quad* from = from_ + done * kStride;
    const u32 left = count_ - done;
    PROBE_UNROLL
    for (u32 k = 0; k < Loads; ++k) {
      if (Loops) loaded_[k] = {};
      if (k < left) loaded_[k] = from[k * kStride];
    }
  }

  u32 loaded_sum() const {
    u32 sum = 0;
    PROBE_UNROLL
    for (const Quad& quad : loaded_) sum += quad.sum();
    return sum;
  }

  u32 count_;
  u32 first_;
  const Quad* from_ = nullptr;
  Quad loaded_[Loads]{};
};

template <bool Loops>
class ChunkReader<0, Loops> {
 public:
  ChunkReader(Place /*place*/, Shares /*shares*/) {}
  void start(const Quad* /*chunk*/) {}
  u32 finish() { return 0; }
};

/// Adds to each word of a thread's `count` quads, and returns their new sum. Without Loops it has
/// no more than Loads.
template <u32 Loads, bool Loops>
u32 update_state(Quad* own, u32 count, u32 amount) {
  u32 sum = 4 * count * amount;
  const auto update = [&](u32 left) {
    Quad loaded[Loads]{};
    PROBE_UNROLL
    for (u32 k = 0; k < Loads; ++k) {
      if (k < left) loaded[k] = own[k * kStride];
    }
    PROBE_UNROLL
    for (const Quad& quad : loaded) sum += quad.sum();
    PROBE_UNROLL
    for (u32 k = 0; k < Loads; ++k) {
      const Quad old = loaded[k];
      if (k < left)
        own[k * kStride] = {old.x + amount, old.y + amount, old.z + amount, old.w + amount};
    }
  };
  PROBE_NO_UNROLL
  for (; Loops && count > Loads; count -= Loads, own += Loads * kStride) update(Loads);
  update(count);
  return sum;
}

/// A thread's memory traffic in a phase.
template <Form For>
class PhaseWork {
 public:
  PhaseWork(Place place, Shares chunk, Quad* state, u32 state_quads)
      : reader_(place, chunk),
        state_(state + place.thread % kStride),
        state_quads_(own_quads(place, state_quads)) {}

  void start(const Quad* chunk) { reader_.start(chunk); }

  /// Returns the sum of this thread's part of the chunk and of the new state.
  u32 finish(u32 amount) {
    const u32 sum = reader_.finish();
    if constexpr (!For.keeps_state) return sum;
    return sum + update_state<kStateLoads, kLoops>(state_, state_quads_, amount);
  }

 private:
  static constexpr bool kLoops = For.depth == Form::kAnyDepth;

  /// Shared memory needs few loads in flight. A long chunk leaves few registers for them, and
  /// reading back a spilled one would wait for the chunk.
  static constexpr u32 kStateLoads =
      !kLoops ? For.depth : (For.surely_on_chip ? 4 : 8) / (For.streams ? 2 : 1);

  ChunkReader<For.streams ? For.depth : 0, kLoops> reader_;
  Quad* state_;
  u32 state_quads_;
};

/// Every block publishes a token in each phase, and its thread t checks that of block t.
class Tokens {
 public:
  Tokens(Place place, u32* mail, u32 seed) : place_(place), mail_(mail), seed_(seed) {}

  void publish(u32 step) const {
    if (place_.thread == 0) *slot(step, place_.block) = token(seed_, step, place_.block);
  }

  /// `stale` is apart from this, so that other loads can go out while this one is under way.
  void collect(u32 step) {
    if (place_.thread >= place_.blocks) return;
    seen_ = *slot(step, place_.thread);
    expected_ = token(seed_, step, place_.thread);
  }
  bool stale() const { return seen_ != expected_; }

 private:
  u32* slot(u32 step, u32 block) const {
    return mail_ + step % 2 * whole_lines(place_.blocks) + block;
  }

  Place place_;
  u32* mail_;
  u32 seed_;
  u32 seen_ = 0;
  u32 expected_ = 0;
};

constexpr u32 block_below(Place place) {
  return (place.block == 0 ? place.blocks : place.block) - 1;
}
constexpr u32 block_above(Place place) {
  return place.block + 1 == place.blocks ? 0 : place.block + 1;
}

constexpr u32 halo_word(u32 seed, u32 step, u32 block, u32 thread) {
  return token(seed, step, block * kHaloWords + thread);
}

constexpr bool halos_are_stale(Place place, u32 seed, u32 step, u32 below, u32 above) {
  return ((below ^ halo_word(seed, step, block_below(place), place.thread)) |
          (above ^ halo_word(seed, step, block_above(place), place.thread))) != 0;
}

}  // namespace reside::probing
