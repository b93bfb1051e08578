// One thread's work in a phase, the same in a kernel of its own and in a resident loop.
#pragma once

#include "protocol.hpp"

namespace reside::probing {

/// Never 0, which the mail starts as.
constexpr u32 token(u32 seed, u32 step, u32 sender) {
  return random_word(seed + step * 0x632be5abU, sender) | 1;
}

/// The threads that stream a block's share. On a CPU the first does it all.
constexpr u32 kStride = kLanesLoadTogether ? kPhaseThreads : 1;

constexpr u32 first_quad(Place place) {
  constexpr u32 kPastEveryShare = 1 << 30;
  return place.thread < kStride ? place.thread : kPastEveryShare;
}

/// Reads a block's share of a chunk. The first loads can be issued before the wait for other
/// blocks.
template <u32 Loads = 8>
class ChunkReader {
 public:
  ChunkReader(Place place, Shares shares)
      : first_(shares.first(place.block) + first_quad(place)),
        end_(shares.first(place.block + 1)) {}

  void start(const Quad* chunk) {
    chunk_ = chunk;
    if (first_ < end_) load(first_);
  }

  u32 finish() {
    u32 sum = 0;
    PROBE_NO_UNROLL
    for (u32 at = first_; at < end_;) {
      PROBE_UNROLL
      for (const Quad& quad : loaded_) sum += quad.sum();
      at += Loads * kStride;
      if (at < end_) load(at);
    }
    return sum;
  }

 private:
  /// Fixed offsets from one address take few registers.
  void load(u32 at) {
    const Quad* from = chunk_ + at;
    const u32 left = end_ - at;
    PROBE_UNROLL
    for (u32 k = 0; k < Loads; ++k) {
      loaded_[k] = {};
      if (k * kStride < left) loaded_[k] = from[k * kStride];
    }
  }

  u32 first_;
  u32 end_;
  const Quad* chunk_ = nullptr;
  Quad loaded_[Loads]{};
};

/// Adds to every word of a block's `count` quads of state. Returns the sum of this thread's.
inline u32 update_state(Place place, Quad* state, u32 count, u32 amount) {
  constexpr u32 kLoads = 4;
  u32 sum = 0;
  PROBE_NO_UNROLL
  for (u32 at = first_quad(place); at < count; at += kLoads * kStride) {
    Quad* own = state + at;
    const u32 left = count - at;
    Quad loaded[kLoads];
    PROBE_UNROLL
    for (u32 k = 0; k < kLoads; ++k) {
      if (k * kStride < left) loaded[k] = own[k * kStride];
    }
    PROBE_UNROLL
    for (u32 k = 0; k < kLoads; ++k) {
      if (k * kStride >= left) break;
      const Quad old = loaded[k];
      const Quad updated{old.x + amount, old.y + amount, old.z + amount, old.w + amount};
      own[k * kStride] = updated;
      sum += updated.sum();
    }
  }
  return sum;
}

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
  return below != halo_word(seed, step, block_below(place), place.thread) ||
         above != halo_word(seed, step, block_above(place), place.thread);
}

}  // namespace reside::probing
