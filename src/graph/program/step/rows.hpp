// What a warp does to a row in shared memory. Lane i takes elements i, i + 32 and so on in turn,
// and then the warp joins the lanes, so the order depends on the row's length alone.
#pragma once

#include "formula.hpp"

namespace reside::graph::step {

template <unsigned Length, class T, class Visit>
RESIDE_DEVICE void for_lane(Warp warp, T* row, Visit visit) {
  for (unsigned first = 0; first < Length; first += 32) {
    const unsigned i = first + warp.lane();
    if (Length % 32 == 0 || i < Length) visit(row[i], i);
  }
}

template <unsigned Length, class T, class Term>
RESIDE_DEVICE auto sum_of(Warp warp, T* row, Term term) {
  decltype(term(*row)) sum = 0;
  for_lane<Length>(warp, row, [&](T& x, unsigned /*i*/) { sum += term(x); });
  return warp.sum(sum);
}

template <Shape S>
RESIDE_DEVICE void normalise_row(Warp warp, float* row) {
  constexpr unsigned kLength = S.depth;
  const auto change = [&](auto to) {
    for_lane<kLength>(warp, row, [&](float& x, unsigned /*i*/) { x = to(x); });
  };
  if constexpr (S.op == RowOp::standardise || S.op == RowOp::rms) {
    const float mean =
        S.op == RowOp::rms ? 0 : sum_of<kLength>(warp, row, [](float x) { return x; }) / kLength;
    const float squares =
        sum_of<kLength>(warp, row, [&](float x) { return (x - mean) * (x - mean); });
    const float factor = inverse_sqrt(squares / kLength + S.epsilon);
    change([&](float x) { return (x - mean) * factor; });
  } else {
    float most = -INFINITY;
    for_lane<kLength>(warp, row, [&](float x, unsigned /*i*/) { most = greater(most, x); });
    most = warp.max(most);
    const float total = sum_of<kLength>(warp, row, [&](float& x) {
      const float weight = expf(x - most);
      if (S.op != RowOp::log_softmax) x = weight;
      return weight;
    });
    if constexpr (S.op == RowOp::log_softmax) {
      change([&, shift = logf(total)](float x) { return x - most - shift; });
    } else {
      change([&](float x) {
        return S.op == RowOp::masked_softmax && most == -INFINITY ? 0 : x / total;
      });
    }
  }
}

/// Unsigned, in the order in which argmax or argmin prefers them. A NaN comes before all others.
template <bool Least>
RESIDE_DEVICE unsigned preference(float x) {
  const unsigned bits = bit_cast<unsigned>((Least ? -x : x) + 0.0F);
  return x != x ? ~0U : bits >> 31 != 0 ? ~bits : bits | 1U << 31;
}
template <bool Least>
RESIDE_DEVICE unsigned preference(int x) {
  return static_cast<unsigned>(Least ? ~x : x) ^ 1U << 31;
}

template <Shape S, class T>
RESIDE_DEVICE auto reduce_row(Warp warp, const T* row) {
  if constexpr (S.op == RowOp::sum) {
    return sum_of<S.depth>(warp, row, [](T x) { return x + decltype(x + 0LL){}; });
  } else {
    // Of equal ones it takes the first.
    constexpr bool kLeast = S.op == RowOp::min || S.op == RowOp::argmin;
    uint64_t best = 0;
    for_lane<S.depth>(warp, row, [&](T x, unsigned i) {
      best = max(best, uint64_t{preference<kLeast>(x)} << 32 | ~i);
    });
    const unsigned place = ~static_cast<unsigned>(warp.max(best));
    if constexpr (S.op == RowOp::max || S.op == RowOp::min) {
      return row[place];
    } else {
      return static_cast<int>(place);
    }
  }
}

}  // namespace reside::graph::step
