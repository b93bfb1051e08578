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
  scaling,  ///< x = x w + total, where total is the last step's sum of x.
  steered   ///< The same, but the host takes each sum and passes it to the next step.
};

struct Loop {
  const char* name;
  Kind kind;
  unsigned depth;  ///< A thread's quads, or its rows of the stencil.
  bool streams;    ///< Whether each step has new weights.
};

constexpr Loop kLoops[] = {{"advice_band_small", Kind::band, 3, true},
                           {"advice_band_medium", Kind::band, 6, true},
                           {"advice_band_large", Kind::band, 10, true},
                           {"advice_stencil_small", Kind::stencil, 12, false},
                           {"advice_stencil_large", Kind::stencil, 40, false},
                           {"advice_sum_state", Kind::scaling, 3, false},
                           {"advice_sum_streamed", Kind::scaling, 3, true},
                           {"advice_host_small", Kind::steered, 1, false},
                           {"advice_host_streamed", Kind::steered, 3, true}};

constexpr unsigned kThreads = 512;
constexpr unsigned kRows = kThreads / 32;  ///< Of the band matrix, for each block.
constexpr unsigned kColumns = 256;         ///< Of the stencil, with a thread for each.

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

/// A thread's quads of an array in which each block has a contiguous share.
template <unsigned Depth>
struct Quads {
  LOOP_FUNCTION void load(const Four* share, unsigned thread) {
    for (unsigned k = 0; k < Depth; ++k) at[k] = share[k * kThreads + thread];
  }

  Four at[Depth]{};
};

template <unsigned Depth>
LOOP_FUNCTION unsigned band_part(const Quads<Depth>& weights, const Four* window, unsigned lane) {
  unsigned sum = 0;
  for (unsigned k = 0; k < Depth; ++k) {
    const Four w = weights.at[k];
    const Four x = window[32 * k + lane];
    sum += w.x * x.x + w.y * x.y + w.z * x.z + w.w * x.w;
  }
  return sum;
}

/// Replaces the neighbours' edge values with the column's own new ones.
template <unsigned Depth>
LOOP_FUNCTION void relax_column(unsigned* column, unsigned& top, unsigned& bottom) {
  unsigned old[Depth + 2];
  old[0] = top;
  old[Depth + 1] = bottom;
  for (unsigned k = 0; k < Depth; ++k) old[k + 1] = column[k * kColumns];
  for (unsigned k = 0; k < Depth; ++k) {
    bottom = column[k * kColumns] = relaxed(old[k], old[k + 1], old[k + 2]);
    if (k == 0) top = bottom;
  }
}

/// Returns the sum of the thread's new words.
template <unsigned Depth>
LOOP_FUNCTION unsigned scale_share(Four* share, unsigned thread, const Quads<Depth>& weights,
                                   unsigned total) {
  Quads<Depth> old;
  old.load(share, thread);
  unsigned sum = 0;
  for (unsigned k = 0; k < Depth; ++k) {
    const Four w = weights.at[k];
    const Four x = old.at[k];
    const Four next{scaled(x.x, w.x, total), scaled(x.y, w.y, total), scaled(x.z, w.z, total),
                    scaled(x.w, w.w, total)};
    share[k * kThreads + thread] = next;
    sum += next.x + next.y + next.z + next.w;
  }
  return sum;
}

}  // namespace bench::loops
