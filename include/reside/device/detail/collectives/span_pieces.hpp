// What scans and compactions of a span share.
#pragma once

#include <reside/device/grid.hpp>

namespace reside::detail {

/// Neighbouring elements that one thread takes. The alignment lets it move 16 bytes at a time.
template <class T, u32 N>
struct alignas(N * sizeof(T) % 16 == 0 && alignof(T) < 16 ? 16 : alignof(T)) Run : Array<T, N> {};

template <class T, u32 N>
RESIDE_DEVICE bool holds_run(const T* data, usize first, usize size) {
  return first + N <= size && reinterpret_cast<usize>(data + first) % alignof(Run<T, N>) == 0;
}

/// Elements past the end repeat the last one.
template <u32 N, class T>
RESIDE_DEVICE Run<T, N> load_run(const T* data, usize first, usize size) {
  if (holds_run<T, N>(data, first, size)) return *reinterpret_cast<const Run<T, N>*>(data + first);
  Run<T, N> run;
  RESIDE_UNROLL
  for (u32 i = 0; i < N; ++i) run[i] = data[lesser(first + i, size - 1)];
  return run;
}

template <class T, u32 N>
RESIDE_DEVICE void store_run(T* data, usize first, usize size, const Run<T, N>& run) {
  if (holds_run<T, N>(data, first, size)) {
    *reinterpret_cast<Run<T, N>*>(data + first) = run;
    return;
  }
  RESIDE_UNROLL
  for (u32 i = 0; i < N; ++i) {
    if (first + i < size) data[first + i] = run[i];
  }
}

/// Room for the totals of one round, where rounds have a grid barrier each. It borrows the slots of
/// the grid's other collectives, but for the one that a broadcast takes. So a grid barrier must
/// come before the first round, and a barrier or a broadcast after the last.
template <class T, u32 Count>
RESIDE_DEVICE T* round_totals(u32 round) {
  constexpr usize kOffset = 128;
  static_assert(kOffset + Count * sizeof(T) <= sizeof(GatherSlots) / 2);
  return reinterpret_cast<T*>(grid_local().state->gather.bytes[round % 2] + kOffset);
}

/// Spans that share some memory, but not element by element, would race.
template <class A, class B>
RESIDE_DEVICE void expect_same_or_apart(Span<A> in, Span<B> out, Site site) {
  const auto address = [](const void* at) { return reinterpret_cast<usize>(at); };
  const bool same = address(in.data()) == address(out.data()) && sizeof(A) == sizeof(B);
  const bool overlap =
      address(in.begin()) < address(out.end()) && address(out.begin()) < address(in.end());
  if (overlap && !same && !in.empty() && !out.empty()) fail(Cause::overlap, site);
}

}  // namespace reside::detail
