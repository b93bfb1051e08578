// Seeded rules, which the library and the test's plain loop both run.
#pragma once

#include <reside/detail/abi/base.hpp>

namespace rules {

constexpr unsigned scramble(unsigned x) {
  x = (x ^ x >> 16) * 0x7feb352dU;
  x = (x ^ x >> 15) * 0x846ca68bU;
  return x ^ x >> 16;
}

struct Pair {
  float u;
  unsigned tally;
};

struct Odd {
  unsigned short a, b, c;
};

struct Large {
  double x;
  unsigned rest[22];
};

/// Each cell stands for a number, in such a way that a wrong neighbour spreads.
template <class Cell>
constexpr Cell cell_of(float x, unsigned hash) {
  using reside::detail::kSame;
  if constexpr (kSame<Cell, Pair>) {
    return {x, hash};
  } else if constexpr (kSame<Cell, Odd>) {
    return {static_cast<unsigned short>(hash), static_cast<unsigned short>(hash >> 16), 7};
  } else if constexpr (kSame<Cell, Large>) {
    return {x, {hash, 1, 2}};
  } else if constexpr (reside::detail::kFloat<Cell>) {
    return x + static_cast<Cell>(hash % 64);
  } else {
    return static_cast<Cell>(hash ^ hash >> 8);
  }
}

template <class Cell>
constexpr void absorb(const Cell& cell, float weight, float& x, unsigned& hash) {
  using reside::detail::kSame;
  if constexpr (kSame<Cell, Pair>) {
    x += weight * cell.u;
    hash = 31 * hash + cell.tally;
  } else if constexpr (kSame<Cell, Odd>) {
    hash = 31 * hash + cell.a + 3 * cell.b + cell.c;
  } else if constexpr (kSame<Cell, Large>) {
    x += weight * static_cast<float>(cell.x);
    hash = 31 * hash + cell.rest[0] + cell.rest[2];
  } else if constexpr (reside::detail::kFloat<Cell>) {
    x += weight * static_cast<float>(cell);
  } else {
    hash = 31 * hash + cell;
  }
}

enum Edge { periodic, nearest, constant };

template <unsigned Seed, class CellType, int Radius, unsigned Rules, Edge... EachEdge>
struct Case {
  using Cell = CellType;
  static constexpr int kRadius = Radius;
  static constexpr unsigned kRules = Rules;
  static constexpr unsigned kAxes = sizeof...(EachEdge);

  static constexpr Edge edge(unsigned axis) {
    const Edge all[] = {EachEdge...};
    return all[axis % kAxes];
  }

  static constexpr Cell outside(unsigned axis) {
    return cell_of<Cell>(0.5F, scramble(Seed + axis));
  }

  /// The first two are opposite corners of the box.
  static constexpr int offset(unsigned tap, unsigned axis) {
    if (tap < 2) return (tap + axis * Seed) % 2 == 0 ? Radius : -Radius;
    return static_cast<int>(scramble(Seed * 64 + tap * 4 + axis) % (2 * Radius + 1)) - Radius;
  }

  /// `marks` is a constant array, with an element for each index of the last axis.
  template <unsigned Rule, class At, class Marks>
  static constexpr Cell rule(const At& at, const Marks& marks) {
    float x = 0;
    unsigned hash = Rule + 5 * at.step() + 3 * at.index(0) + marks[at.index(kAxes - 1)];
    tap<0>(at, x, hash);
    tap<1>(at, x, hash);
    tap<2 + 2 * Rule>(at, x, hash);
    tap<3 + 2 * Rule>(at, x, hash);
    return cell_of<Cell>(x, hash);
  }

 private:
  template <unsigned Tap, class At>
  static constexpr void tap(const At& at, float& x, unsigned& hash) {
    constexpr float kWeight = 0.2F + static_cast<float>(scramble(Seed + Tap) % 50) / 1000;
    constexpr int kOffsets[] = {offset(Tap, 0), offset(Tap, 1), offset(Tap, 2)};
    if constexpr (kAxes == 1) absorb(at(kOffsets[0]), kWeight, x, hash);
    if constexpr (kAxes == 2) absorb(at(kOffsets[0], kOffsets[1]), kWeight, x, hash);
    if constexpr (kAxes == 3) absorb(at(kOffsets[0], kOffsets[1], kOffsets[2]), kWeight, x, hash);
  }
};

constexpr unsigned kCases = 7;

template <unsigned Number>
constexpr auto pick() {
  if constexpr (Number == 0) return Case<1, float, 1, 1, periodic, periodic>{};
  if constexpr (Number == 1) return Case<2, Pair, 2, 2, nearest, constant>{};
  if constexpr (Number == 2) return Case<3, double, 4, 1, nearest>{};
  if constexpr (Number == 3) return Case<4, unsigned char, 3, 2, periodic>{};
  if constexpr (Number == 4) return Case<5, Odd, 1, 1, constant, periodic, nearest>{};
  if constexpr (Number == 5) return Case<6, unsigned, 2, 1, nearest, constant, constant>{};
  if constexpr (Number == 6) return Case<7, Large, 4, 1, periodic, nearest>{};
}

}  // namespace rules
