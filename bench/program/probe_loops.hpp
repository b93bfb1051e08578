// Loops on which the probe's advice is checked. They share no code and no size with the probe.
// This is one thread's part of a step, the same for the resident side and the launched one.
#pragma once

#if defined(__CUDACC__) && !defined(__CUDACC_RTC__)
#define LOOP_FUNCTION __host__ __device__ inline
#else
#define LOOP_FUNCTION inline
#endif

namespace bench::loops {

enum class Kind {
  band,     ///< x = scramble(W x), with a warp for each row of a band matrix that is new each step.
  stencil,  ///< Three points down each column of a strip, whose edge rows go to its neighbours.
  cross,    ///< The same with five points, so a block's threads wait for each other.
  scaling,  ///< x = x w + total, where total is the last step's sum of x.
  steered   ///< The same, but the host takes each sum and passes it to the next step.
};

struct Loop {
  const char* name;
  Kind kind;
  unsigned depth;    ///< A thread's quads, or its rows of a strip.
  unsigned weights;  ///< The new quads that a thread reads in each step.
};

constexpr Loop kLoops[] = {{"advice_band_small", Kind::band, 3, 3},
                           {"advice_band_medium", Kind::band, 6, 6},
                           {"advice_band_large", Kind::band, 10, 10},
                           {"advice_stencil_small", Kind::stencil, 12, 0},
                           {"advice_stencil_large", Kind::stencil, 40, 0},
                           {"advice_sum_state", Kind::scaling, 3, 0},
                           {"advice_sum_streamed", Kind::scaling, 3, 3},
                           {"advice_host_small", Kind::steered, 1, 0},
                           {"advice_host_streamed", Kind::steered, 3, 3},
                           {"advice_band_tiny", Kind::band, 1, 1},
                           {"advice_stencil_streamed", Kind::stencil, 20, 5},
                           {"advice_cross", Kind::cross, 18, 0},
                           {"advice_sum_large", Kind::scaling, 9, 0},
                           {"advice_sum_uneven", Kind::scaling, 5, 2},
                           {"advice_host_large", Kind::steered, 6, 1}};

constexpr unsigned kThreads = 512;
constexpr unsigned kRows = kThreads / 32;  ///< Of the band matrix, for each block.
constexpr unsigned kColumns = 256;         ///< Of a strip, with a thread for each.

constexpr bool has_strips(Kind kind) { return kind == Kind::stencil || kind == Kind::cross; }
constexpr unsigned threads_of(Kind kind) { return has_strips(kind) ? kColumns : kThreads; }

struct alignas(16) Four {
  unsigned x, y, z, w;
};

LOOP_FUNCTION unsigned scramble(unsigned word) { return word ^ word >> 13; }
LOOP_FUNCTION unsigned relaxed(unsigned above, unsigned own, unsigned below) {
  return scramble(above + 3 * own + 5 * below);
}
LOOP_FUNCTION unsigned scaled(unsigned own, unsigned weight, unsigned total) {
  return scramble(own * (weight | 1) + total);
}
LOOP_FUNCTION unsigned low_word(double exact) {
  return static_cast<unsigned>(static_cast<unsigned long long>(exact));
}

/// The words in each of the band's two vectors. Those past the last row never change.
LOOP_FUNCTION unsigned band_words(unsigned blocks, unsigned depth) {
  return blocks * kRows + 128 * depth;
}

/// A thread's quads of an array in which each block has a contiguous share. With none, it is zeros.
template <unsigned Count, unsigned Threads = kThreads>
struct Quads {
  static constexpr unsigned kKept = Count == 0 ? 1 : Count;

  LOOP_FUNCTION void load(const Four* share, unsigned thread) {
    if constexpr (Count != 0) {
      for (unsigned k = 0; k < Count; ++k) at[k] = share[k * Threads + thread];
    }
  }

  /// These two go round where the quads end.
  LOOP_FUNCTION Four quad(unsigned k) const { return at[k % kKept]; }
  LOOP_FUNCTION unsigned word(unsigned i) const {
    const Four four = quad(i / 4);
    return i % 4 == 0 ? four.x : i % 4 == 1 ? four.y : i % 4 == 2 ? four.z : four.w;
  }

  Four at[kKept]{};
};

template <unsigned Depth, class Weights>
LOOP_FUNCTION unsigned band_part(const Weights& weights, const Four* window, unsigned lane) {
  unsigned sum = 0;
  for (unsigned k = 0; k < Depth; ++k) {
    const Four w = weights.quad(k);
    const Four x = window[32 * k + lane];
    sum += w.x * x.x + w.y * x.y + w.z * x.z + w.w * x.w;
  }
  return sum;
}

/// Replaces the neighbours' edge values with the column's own new ones. `loaded` is called between
/// the loads and the stores.
template <Kind What, unsigned Depth, class Weights, class Loaded>
LOOP_FUNCTION void relax_column(unsigned* strip, unsigned column, const Weights& weights,
                                unsigned& top, unsigned& bottom, Loaded loaded) {
  unsigned old[Depth + 2];
  unsigned added[Depth];
  old[0] = top;
  old[Depth + 1] = bottom;
  for (unsigned k = 0; k < Depth; ++k) {
    const unsigned* row = strip + k * kColumns;
    old[k + 1] = row[column];
    added[k] = What == Kind::cross ? row[(column - 1) % kColumns] ^ row[(column + 1) % kColumns]
                                   : weights.word(k);
  }
  loaded();
  for (unsigned k = 0; k < Depth; ++k) {
    bottom = (strip + k * kColumns)[column] = relaxed(old[k], old[k + 1] + added[k], old[k + 2]);
    if (k == 0) top = bottom;
  }
}

/// Returns the sum of the thread's new words.
template <unsigned Depth, class Weights>
LOOP_FUNCTION unsigned scale_share(Four* share, unsigned thread, const Weights& weights,
                                   unsigned total) {
  Quads<Depth> old;
  old.load(share, thread);
  unsigned sum = 0;
  for (unsigned k = 0; k < Depth; ++k) {
    const Four w = weights.quad(k);
    const Four x = old.at[k];
    const Four next{scaled(x.x, w.x, total), scaled(x.y, w.y, total), scaled(x.z, w.z, total),
                    scaled(x.w, w.w, total)};
    share[k * kThreads + thread] = next;
    sum += next.x + next.y + next.z + next.w;
  }
  return sum;
}

}  // namespace bench::loops
