// Evaluates a generated formula for a node's elements, with all their loads in one trip.
//
// A formula is called twice for an element: with a Locator, which only notes what it reads, and
// once that has arrived, with a Reader.
#pragma once

#include <reside/device/whole_warp.hpp>

#include "../activations.hpp"
#include "pass.hpp"

namespace reside::graph::step {

/// `body(in, i, y)` reads `Sent` words of the board and `Fixed` ones of memory. y is what its phase
/// has computed for element i.
template <unsigned Sent, unsigned Fixed, class Body>
struct Formula {
  static constexpr unsigned kSent = Sent;
  static constexpr unsigned kFixed = Fixed;
  Body body;
};

template <unsigned Sent, unsigned Fixed, class Body>
RESIDE_DEVICE Formula<Sent, Fixed, Body> formula(Body body) {
  return {body};
}

struct Locator {
  template <class T>
  T sent(unsigned slot, unsigned word) const {
    pending[slot] = {word, 0};
    return {};
  }
  template <class T>
  T fixed(unsigned slot, unsigned word) const {
    words[slot] = pass.memory[word];
    return {};
  }
  template <class T, bool OnBoard>
  T take(unsigned /*first*/, long long /*row*/, unsigned /*rows*/, unsigned /*width*/) const {
    return {};
  }
  static RESIDE_DEVICE long long divisor(long long /*value*/) { return 1; }

  const Pass& pass;
  WideBoard::Pending* pending;
  unsigned* words;
};

struct Reader {
  template <class T>
  T sent(unsigned slot, unsigned /*word*/) const {
    return from_word<T>(static_cast<unsigned>(pending[slot].word));
  }
  template <class T>
  T fixed(unsigned slot, unsigned /*word*/) const {
    return from_word<T>(words[slot]);
  }
  template <class T, bool OnBoard>
  T take(unsigned first, long long row, unsigned rows, unsigned width) const {
    const bool an_index_is_within_its_table = row >= 0 && row < rows;
    RESIDE_ASSERT(an_index_is_within_its_table);
    const unsigned word = first + static_cast<unsigned>(row) * width;
    return from_word<T>(OnBoard ? pass.board.receive(word) : pass.memory[word]);
  }
  static RESIDE_DEVICE long long divisor(long long value) {
    const bool no_integer_is_divided_by_zero = value != 0;
    RESIDE_ASSERT(no_integer_is_divided_by_zero);
    return value;
  }

  const Pass& pass;
  const WideBoard::Pending* pending;
  const unsigned* words;
};

/// The node's `count` items, of at most `Most`. `element(item)` is an item's element.
template <unsigned Most, class F, class Element>
class Evaluation {
 public:
  /// Starts the first loads from memory.
  RESIDE_DEVICE Evaluation(const Pass& pass, F f, unsigned count, Element element)
      : pass_(pass), f_(f), count_(count), element_(element) {
    if (pass.node().thread() < count) locate(pass.node().thread());
  }

  /// Starts those from the board, for words that have likely been sent.
  RESIDE_DEVICE void request() {
    if (pass_.node().thread() >= count_) return;
    RESIDE_UNROLL
    for (unsigned i = 0; i < kAtOnce * F::kSent; ++i)
      pending_[i] = pass_.board.request(pending_[i].index);
  }

  /// Calls `put(item, value)`, with `centre(item)` as the formula's y.
  template <class Get, class Put>
  RESIDE_DEVICE void finish(Get centre, Put put) {
    RESIDE_NO_UNROLL
    for (unsigned first = pass_.node().thread(); first < count_;) {
      if constexpr (F::kSent != 0) pass_.board.receive(pending_);
      RESIDE_UNROLL
      for (unsigned i = 0; i < kAtOnce; ++i) {
        const unsigned item = first + i * kThreads;
        if (item >= count_) break;
        put(item, f_.body(Reader{pass_, &pending_[i * F::kSent], &words_[i * F::kFixed]},
                          element_(item), centre(item)));
      }
      first += kAtOnce * kThreads;
      if (Most <= kAtOnce * kThreads || first >= count_) break;
      locate(first);
    }
  }

 private:
  static constexpr unsigned kThreads = 32 * RESIDE_WARPS;
  static constexpr unsigned kFitting =
      16 / (F::kSent + F::kFixed + 1) + (F::kSent + F::kFixed >= 16);
  static constexpr unsigned kAtOnce = WholeWarp::kInVectors ? 1
                                      : divide_up(Most, kThreads) < kFitting
                                          ? divide_up(Most, kThreads)
                                          : kFitting;

  RESIDE_DEVICE void locate(unsigned first) {
    RESIDE_UNROLL
    for (unsigned i = 0; i < kAtOnce; ++i) {
      const unsigned item = first + i * kThreads < count_ ? first + i * kThreads : first;
      f_.body(Locator{pass_, &pending_[i * F::kSent], &words_[i * F::kFixed]}, element_(item),
              0.0F);
    }
  }

  const Pass& pass_;
  F f_;
  unsigned count_;
  Element element_;
  Array<WideBoard::Pending, F::kSent == 0 ? 1 : kAtOnce * F::kSent> pending_;
  Array<unsigned, F::kFixed == 0 ? 1 : kAtOnce * F::kFixed> words_;
};

template <unsigned Most, class F, class Element>
RESIDE_DEVICE Evaluation<Most, F, Element> evaluate(const Pass& pass, F f, unsigned count,
                                                    Element element) {
  return {pass, f, count, element};
}

RESIDE_DEVICE float no_centre(unsigned /*item*/) { return 0; }

// What formulas call, beyond <cmath> and the activations.

template <class A, class B>
RESIDE_DEVICE auto greater(A a, B b) {
  return a > b || a != a ? a : b;
}
template <class A, class B>
RESIDE_DEVICE auto lesser(A a, B b) {
  return a < b || a != a ? a : b;
}

template <class T>
RESIDE_DEVICE long long truncated(T x) {
  if constexpr (T(0.5) == 0.5) {
    // Devices differ for a float that is out of range.
    return x == x ? static_cast<long long>(fminf(fmaxf(x, -0x1p62F), 0x1p62F)) : 0;
  } else {
    return x;
  }
}

RESIDE_DEVICE long long floor_modulo(long long a, long long b) { return (a % b + b) % b; }
RESIDE_DEVICE float floor_modulo(float a, float b) {
  const float rest = fmodf(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

}  // namespace reside::graph::step
