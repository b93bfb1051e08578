// Whole-warp values where each thread runs its own lane. The vector_*.hpp files have the same
// functions, and must give the same bits.
#pragma once

#include <reside/device/detail/lanes/checks.hpp>
#include <reside/device/detail/math/basic.hpp>
#include <reside/device/exact_sum.hpp>

namespace reside::detail::lanes {

constexpr bool kInVectors = false;

template <class T>
struct Pack {
  T own;
};

template <class T>
RESIDE_DEVICE Pack<T> splat(T value) {
  return {value};
}

RESIDE_DEVICE Pack<u32> numbers(Warp warp) { return {warp.lane()}; }
RESIDE_DEVICE Pack<bool> from_bits(Warp warp, u32 bits) { return {(bits >> warp.lane() & 1) != 0}; }

template <class T, class Op>
RESIDE_DEVICE Pack<T> combine(Pack<T> a, Pack<T> b, Op op) {
  return {static_cast<T>(op(a.own, b.own))};
}

template <class T, class Op>
RESIDE_DEVICE Pack<bool> compare(Pack<T> a, Pack<T> b, Op op) {
  return {op(a.own, b.own)};
}

template <class T>
RESIDE_DEVICE Pack<T> fused(Pack<T> a, Pack<T> b, Pack<T> c) {
  return {arch::fused(a.own, b.own, c.own)};
}

template <class T>
RESIDE_DEVICE Pack<T> choose(Pack<bool> mask, Pack<T> a, Pack<T> b) {
  return {mask.own ? a.own : b.own};
}

template <class To, class From>
RESIDE_DEVICE Pack<To> convert(Pack<From> from) {
  return {static_cast<To>(from.own)};
}

template <class Function, class... T>
RESIDE_DEVICE auto map(Function function, Pack<T>... values) {
  return splat(function(values.own...));
}

template <class Function, class... T>
RESIDE_DEVICE void each(Pack<bool> mask, Function function, Pack<T>... values) {
  if (mask.own) function(values.own...);
}

RESIDE_DEVICE usize own_index(Warp warp, usize first) { return first + warp.lane(); }

template <class I>
RESIDE_DEVICE usize own_index(Warp /*warp*/, Pack<I> indices) {
  return static_cast<usize>(indices.own);
}

template <class Memory, class At>
RESIDE_DEVICE Pack<Element<Memory>> load(Warp warp, Memory from, At at, Pack<bool> mask,
                                         Site site) {
  return {mask.own ? element(from, own_index(warp, at), site) : Element<Memory>{}};
}

template <class Memory>
RESIDE_DEVICE Pack<Element<Memory>> load_once(Warp warp, Memory from, usize first, Site site) {
  return {arch::load_once(&element(from, own_index(warp, first), site))};
}

template <class Memory, class At, class T>
RESIDE_DEVICE void store(Warp warp, Memory to, At at, Pack<T> value, Pack<bool> mask, Site site) {
  if (mask.own) element(to, own_index(warp, at), site) = value.own;
}

template <class T, u32 N>
RESIDE_DEVICE Array<T, N> own_items(Array<Pack<T>, N> values) {
  return bit_cast<Array<T, N>>(values);
}

RESIDE_DEVICE void sync(Warp warp, Site site) { warp.sync(site); }

RESIDE_DEVICE u32 ballot(Pack<bool> mask, Site site) {
  gather_warp(Collective::warp_reduce, 0, site);
  return arch::ballot(mask.own);
}

template <class T>
RESIDE_DEVICE Pack<T> permute(Warp warp, Pack<T> value, Pack<u32> from, Site site) {
  return {warp.broadcast(value.own, from.own, site)};
}

template <class T>
RESIDE_DEVICE T broadcast(Warp warp, Pack<T> value, u32 from, Site site) {
  return warp.broadcast(value.own, from, site);
}

template <class T, class Op>
RESIDE_DEVICE T reduce(Warp warp, Pack<T> value, Op op, Site site) {
  return warp.reduce(value.own, op, site);
}

template <u32 Widest, class T>
RESIDE_DEVICE Pack<T> sum_groups(Warp warp, Pack<T> value, u32 width, Site site) {
  return {warp.sum_groups<Widest>(value.own, width, site)};
}

template <class T, u32 N>
RESIDE_DEVICE Pack<T> sum_spread(Warp warp, Array<Pack<T>, N> values, Site site) {
  return {warp.sum_spread(own_items(values), site)};
}

template <class T, u32 N>
RESIDE_DEVICE void add_to(ExactSum<T, N>& sum, Array<Pack<T>, N> terms, Site site) {
  sum.add(own_items(terms), site);
}

template <class Body>
RESIDE_DEVICE auto run(Warp /*warp*/, Body body, Site site) {
  uniform(0, site);  // A check then finds a lane that is missing.
  if constexpr (kSame<decltype(body()), void>) {
    body();
  } else {
    return uniform(body(), site);
  }
}

RESIDE_LANEWISE void prefetch(const void* /*address*/) {}

}  // namespace reside::detail::lanes
