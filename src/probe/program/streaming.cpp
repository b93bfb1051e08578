// The bandwidth section. Each task makes `passes` passes over `from`, with no barrier between them.
#include "common.hpp"

namespace {

const Quad* quads(Span<const u32> words) { return reinterpret_cast<const Quad*>(words.data()); }

/// The consecutive quads that a thread takes as one piece.
constexpr u32 kPiece = kLanesLoadTogether ? 1 : 128;

u32 pieces(Span<const u32> words) { return words.size() / 4 / kPiece; }

/// Visits every `stride`-th piece from `first` to `end`, with Loads quads in flight.
template <u32 Loads, class Visit>
void sweep(const Quad* from, u32 first, u32 stride, u32 end, Visit visit) {
  u32 i = first;
  PROBE_NO_UNROLL
  for (; i + (Loads - 1) * stride < end; i += Loads * stride) {
    for (u32 at = i * kPiece, left = kPiece; left != 0; ++at, --left) {
      Quad loaded[Loads];
      PROBE_UNROLL
      for (u32 k = 0; k < Loads; ++k) loaded[k] = from[at + k * stride * kPiece];
      PROBE_UNROLL
      for (u32 k = 0; k < Loads; ++k) visit(at + k * stride * kPiece, loaded[k]);
    }
  }
  if constexpr (Loads > 1) sweep<Loads / 2>(from, i, stride, end, visit);
}

template <class Pass>
void repeat(u32 passes, Pass pass) {
  // This measures the memory, so its loops get no polls. Those would slow a short pass.
  reside::detail::arch::pass<reside::detail::Landmark::task_ends>();
  PROBE_NO_UNROLL
  for (u32 i = 0; i < passes; ++i) {
    pass();
    asm volatile("" ::: "memory");  // Or the compiler could make one pass do for all.
  }
}

template <u32 Loads>
void read_strided(Grid& grid, Span<const u32> from, Span<u32> sums, u32 passes) {
  u32 sum = 0;
  repeat(passes, [&] {
    sweep<Loads>(quads(from), grid.thread(), grid.threads(), pieces(from),
                 [&](u32 /*index*/, Quad quad) { sum += quad.sum(); });
  });
  deposit(grid, sums, sum);
}

}  // namespace

RESIDE_TASK(read)(Grid& grid, Span<const u32> from, Span<u32> sums, u32 passes) {
  read_strided<1>(grid, from, sums, passes);
}

RESIDE_TASK(read_x4)(Grid& grid, Span<const u32> from, Span<u32> sums, u32 passes) {
  read_strided<4>(grid, from, sums, passes);
}

RESIDE_TASK(read_chunks)(Grid& grid, Span<const u32> from, Span<u32> sums, u32 passes, u32 chunk) {
  const Node& node = grid.node();
  chunk /= kPiece;
  const u32 end = pieces(from);
  u32 sum = 0;
  repeat(passes, [&] {
    for (u32 first = node.index() * chunk; first < end; first += grid.nodes() * chunk) {
      sweep<4>(quads(from), first + node.thread(), node.threads(), min(first + chunk, end),
               [&](u32 /*index*/, Quad quad) { sum += quad.sum(); });
    }
  });
  deposit(grid, sums, sum);
}

RESIDE_TASK(scale)(Grid& grid, Span<const u32> from, Span<u32> to, u32 passes, u32 factor) {
  Quad* out = reinterpret_cast<Quad*>(to.subspan(0, from.size()).data());
  repeat(passes, [&] {
    sweep<4>(quads(from), grid.thread(), grid.threads(), pieces(from), [&](u32 i, Quad quad) {
      out[i] = {quad.x * factor, quad.y * factor, quad.z * factor, quad.w * factor};
    });
  });
}
