#include <reside/program.hpp>

using reside::Grid;
using reside::Span;

/// A fault unless every thread has the same value.
template <class T>
T agreed(Grid& grid, T value) {
  assert(grid.min(value) == grid.max(value));
  return value;
}

RESIDE_TASK(inclusive)(Grid& grid, Span<const float> in, Span<float> out) {
  return reside::inclusive_sum(grid, in, out);  // scans
}

/// In place, on a span that is not aligned to 16 bytes, and which other threads have just written.
RESIDE_TASK(exclusive)(Grid& grid, Span<const float> in, Span<float> out) {
  const auto rest = out.subspan(1, in.size());
  for (const auto i : grid.range(in.size())) rest[in.size() - 1 - i] = in[in.size() - 1 - i];
  return reside::exclusive_sum(grid, rest, rest);
}

RESIDE_TASK(offsets)(Grid& grid, Span<const uint8_t> counts, Span<uint64_t> out) {
  return agreed(grid, reside::exclusive_sum(grid, counts, out));
}

/// Composes the maps x -> high * x + low, which don't commute.
RESIDE_TASK(compose)(Grid& grid, Span<uint64_t> maps) {
  return reside::inclusive_scan(grid, maps, maps, [](uint64_t first, uint64_t then) {
    const uint64_t factor = then >> 32;
    return factor * (first >> 32) << 32 | static_cast<uint32_t>(factor * first + then);
  });
}

RESIDE_TASK(overlapping)(Grid& grid, Span<float> x) {
  reside::inclusive_sum(grid, x.subspan(0, 9), x.subspan(1, 9));
}

RESIDE_TASK(keep_below)(Grid& grid, Span<unsigned> in, Span<unsigned> out, unsigned limit) {
  return agreed(grid, reside::compact(grid, in, out, [&](unsigned x) { return x < limit; }));
}

RESIDE_TASK(find_below)(Grid& grid, Span<const unsigned> in, Span<int> out, unsigned limit) {
  return reside::compact_indices(grid, in.size(), out, [&](int i) { return in[i] < limit; });
}

RESIDE_TASK(find_too_many)(Grid& grid, Span<int> out) {
  return reside::compact_indices(grid, (1L << 31) + 1, out, [](int) { return false; });
}
