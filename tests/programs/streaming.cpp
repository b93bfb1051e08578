// The ring, shared memory that is dealt out, and sums in parts. A task without a mistake returns
// how many values were wrong.
#include <reside/program.hpp>

using reside::Array;
using reside::Span;
namespace arch = reside::detail::arch;

constexpr unsigned kSlots = 3;
constexpr unsigned kSlotWords = 7000;  // Three pieces, and more in all than may be on their way.
using Ring = reside::Ring<kSlots, 4 * kSlotWords>;

/// Tiles of every size from 0 up, where word i of the source holds i.
template <class Copier>
unsigned stream_with(reside::Node& node, Span<const uint32_t> source, unsigned tiles) {
  using Own = reside::detail::RingOf<kSlots, 4 * kSlotWords, Copier>;
  Own ring(reside::relaxed, node, node.shared<typename Own::State>(1)[0]);
  const auto tile = [&](unsigned i) {
    return source.subspan((i * 52 + node.index() * 4) % kSlotWords,
                          i % 5 == 4 ? kSlotWords : i * 1236 % kSlotWords);
  };
  for (unsigned i = 0; i < kSlots; ++i) ring.fetch(tile(i));
  unsigned wrong = 0;
  for (unsigned i = 0; i < tiles; ++i) {
    const Span<const uint32_t> found = ring.template take<uint32_t>();
    const Span<const uint32_t> expected = tile(i);
    wrong += found.size() != expected.size() ? 1 : 0;
    for (const size_t k : node.range(found.size()))
      wrong += found[k] != expected.data() - source.data() + static_cast<int64_t>(k) ? 1 : 0;
    ring.release();
    node.sync();
    i % 7 < 4 ? ring.fetch(tile(i + kSlots)) : ring.fetch_late(tile(i + kSlots));
  }
  return wrong;
}

RESIDE_TASK(stream)(reside::Grid& grid, Span<const uint32_t> source, unsigned tiles) {
  return grid.sum(stream_with<arch::Copier>(grid.node(), source, tiles));
}

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
using LaneCopier = arch::LaneCopier;
#else
using LaneCopier = arch::PlainCopier;
#endif

RESIDE_TASK(stream_by_lanes)(reside::Grid& grid, Span<const uint32_t> source, unsigned tiles) {
  return grid.sum(stream_with<LaneCopier>(grid.node(), source, tiles));
}

/// Each ring takes over the memory of the one before.
RESIDE_TASK(stream_every_way)(reside::Grid& grid, Span<const uint32_t> source, unsigned tiles) {
  unsigned wrong = stream_with<arch::Copier>(grid.node(), source, tiles);
  wrong += stream_with<arch::PlainCopier>(grid.node(), source, tiles);
  wrong += stream_with<LaneCopier>(grid.node(), source, tiles);
  return grid.sum(wrong);
}

RESIDE_TASK(misuse_ring)(reside::Node& node, Span<uint32_t> source, unsigned mistake) {
  Ring ring(reside::relaxed, node,
            mistake == 0 ? *reinterpret_cast<Ring::State*>(source.data())
                         : node.shared<Ring::State>(1)[0]);
  if (mistake == 1) ring.take<uint32_t>();
  ring.fetch(source.subspan(0, kSlotWords));
  ring.fetch(source.subspan(mistake == 2 ? 1 : 0, mistake == 3 ? kSlotWords + 4 : 4));
  if (mistake != 4 || node.warp().index() == 0) ring.fetch(source.subspan(0, kSlotWords));
  for (unsigned i = 0; i < (node.warp().index() == 0 ? kSlots : 1); ++i) ring.take<uint32_t>();
  if (mistake == 4) return;
  ring.release();
  ring.fetch(source.subspan(0, 4));
}

RESIDE_TASK(keep)(reside::Node& node, Span<uint32_t> source) {
  reside::OnChip chip(node, 1);
  const Span<const uint32_t> small = source.subspan(3, 1000);
  const Span<const uint32_t> first = chip.keep(small);
  const Span<uint32_t> whole = chip.keep(source);
  const Span<uint32_t> room = chip.room_or(source.subspan(0, 10));
  for (const size_t i : node.range(room.size())) room[i] = 0;
  node.sync();
  unsigned wrong =
      first.data() == small.data() || whole.data() != source.data() || room.data() == source.data()
          ? 1
          : 0;
  for (const size_t i : node.range(first.size())) wrong += first[i] != i + 3 ? 1 : 0;
  const auto* wide = reinterpret_cast<const uint64_t*>(source.data());
  wrong += reside::load_once(&first[4]) != 7 || reside::load_once(wide + 1) != 0x300000002 ? 1 : 0;
  return node.sum(wrong);
}

float term(unsigned i) {
  return ldexpf(static_cast<float>(i * 2654435761U % 20011) - 10000, static_cast<int>(i % 23));
}

/// Warps take their terms in another order than sum_over's, and a channel works during the trip.
RESIDE_TASK(exact_sums)(reside::Grid& grid, Span<uint32_t> memory, unsigned rounds) {
  reside::Node& node = grid.node();
  reside::Channel<Array<unsigned, 2>> channel(
      reside::relaxed, grid, Span(reinterpret_cast<uint64_t*>(memory.data()) + 1, 20'000), 1);
  constexpr unsigned kGroups = 37;
  unsigned wrong = 0;
  for (unsigned round = 0; round < rounds; ++round, channel.next()) {
    const auto terms = [&](unsigned i) {
      return Array<double, 3>{term(i + round),
                              ldexp(1.0 / (i + 1), static_cast<int>(round % 3 * 300)), 1};
    };
    reside::ExactSum<double, 3> sum(reside::relaxed, grid);
    for (unsigned k = grid.thread() / 32; k < kGroups; k += grid.threads() / 32)
      sum.add(terms((kGroups - 1 - k) * 32 + node.warp().lane()));
    if (node.leader()) channel.send(0, {node.index(), round});
    sum.send();
    const unsigned from = node.thread() % grid.nodes();
    const auto word = channel.receive(from, 0);
    const auto found = sum.receive();
    const auto expected = grid.sum_over(32 * kGroups, terms);
    wrong += word[0] != from || word[1] != round || found[0] != expected[0] ||
                     found[1] != expected[1] || found[2] != 32 * kGroups
                 ? 1
                 : 0;
  }
  return grid.sum(wrong);
}

RESIDE_TASK(misuse_sum)(reside::Grid& grid, unsigned mistake) {
  reside::ExactSum<float, 1> sum(grid);
  if (mistake == 0) grid.sync();
  if (mistake != 1) sum.send();
  if (mistake != 2) sum.receive();
}

template <unsigned N>
unsigned wrong_sums_into(reside::Node& node) {
  Array<float, N> values;
  for (unsigned i = 0; i < N; ++i) values[i] = term(node.thread() * N + i) / 3;
  const Span<float> out = node.shared<float>(N, size_t{128} * node.warp().index());
  node.warp().sum_into(values, out);
  node.sync();
  unsigned wrong = 0;
  for (unsigned i = 0; i < N; ++i) wrong += node.warp().sum(values[i]) != out[i] ? 1 : 0;
  node.sync();
  return wrong;
}

/// Each way to spread or gather sums, against the plain calls.
template <unsigned N>
unsigned wrong_spread_sums(reside::Warp warp) {
  constexpr unsigned kWidth = 32 / N;
  Array<double, N> values;
  Array<unsigned, N> firsts;
  for (unsigned i = 0; i < N; ++i) {
    values[i] = term(warp.lane() * N + i) / 3.0;
    firsts[i] = i * kWidth;
  }
  const auto spread = warp.broadcast(warp.sum_spread(values), firsts);
  const auto groups = warp.sum_each_group<N>(values[0]);
  const double own = warp.sum_groups(values[0], kWidth);
  unsigned wrong = warp.sum_groups<kWidth>(values[0], kWidth) != own ? 1 : 0;
  for (unsigned i = 0; i < N; ++i) {
    wrong += spread[i] != warp.sum(values[i]) ? 1 : 0;
    wrong += groups[i] != warp.broadcast(own, firsts[i]) ? 1 : 0;
  }
  return wrong;
}

RESIDE_TASK(warp_sums)(reside::Node& node) {
  unsigned wrong = wrong_sums_into<1>(node) + wrong_sums_into<5>(node) + wrong_sums_into<21>(node) +
                   wrong_sums_into<32>(node);
  wrong += wrong_spread_sums<1>(node.warp()) + wrong_spread_sums<4>(node.warp()) +
           wrong_spread_sums<16>(node.warp());
  for (unsigned width = 1; width <= 32; width *= 2) {
    const unsigned first = node.thread() / width * width;
    wrong += node.warp().sum_groups(node.thread(), width) != first * width + width * (width - 1) / 2
                 ? 1
                 : 0;
  }
  return node.sum(wrong);
}

RESIDE_TASK(group)(reside::Node& node, unsigned width, unsigned last_width) {
  return node.warp().sum_groups(1, node.warp().lane() == 31 ? last_width : width);
}

RESIDE_TASK(convert)(reside::Grid& grid, Span<const float> in, Span<reside::Half> halves,
                     Span<reside::Bf16> brains, Span<float> widened, Span<float> roots) {
  for (const size_t i : grid.range(in.size())) {
    halves[i] = reside::Half(in[i]);
    brains[i] = reside::Bf16(in[i]);
    widened[i] = reside::bit_cast<reside::Half>(static_cast<uint16_t>(i));
    roots[i] = reside::inverse_sqrt(in[i]);
  }
}
