#include <reside/program.hpp>

using reside::AtomicRef;
using reside::Grid;
using reside::Node;
using reside::relaxed;
using reside::Span;

constexpr unsigned kPlaces = 8;

/// One thread goes through every operation.
template <class Ref, class T>
void expect_each_operation(Ref ref, T& place) {
  constexpr T kTop = T{1} << (8 * sizeof(T) - 2);
  const T all = ~T{0};
  ref.store(kTop + 5);
  assert(ref.load() == kTop + 5 && ref.exchange(12) == kTop + 5);
  assert(ref.fetch_or(kTop | 6) == 12 && ref.fetch_and(kTop | 7) == (kTop | 14));
  assert(ref.fetch_add(3) == (kTop | 6) && ref.fetch_sub(kTop) == kTop + 9);
  T expected = 8;
  assert(!ref.compare_exchange(expected, 1) && expected == 9);
  assert(ref.compare_exchange_strong(expected, 2) && expected == 9);
  assert(ref.fetch_min(all) == 2 && ref.exchange(2) == (all < 2 ? all : 2));
  assert(ref.fetch_max(all) == 2 && place == (all < 2 ? 2 : all));
}

template <class T>
void expect_each_form(T& place) {
  expect_each_operation(AtomicRef(place), place);
  expect_each_operation(AtomicRef(relaxed, place), place);
  expect_each_operation(AtomicRef<T, reside::Scope::node>(place), place);
  const T& constant = place;
  assert(AtomicRef(constant).load() == place);
}

template <class T>
void expect_each_memory(Node& node, void* buffer, void* global) {
  T* const places[] = {static_cast<T*>(buffer), static_cast<T*>(global), node.scratch<T>(1).data(),
                       node.shared<T>(1).data(), node.kept<T>(1, 8).data()};
  RESIDE_NO_UNROLL
  for (T* place : places) expect_each_form(*place);
}

uint64_t global_word;

RESIDE_TASK(each_operation)(Node& node, Span<uint64_t> buffer) {
  if (!node.leader()) return;
  expect_each_memory<int>(node, buffer.data(), &global_word);
  expect_each_memory<unsigned>(node, buffer.data(), &global_word);
  expect_each_memory<int64_t>(node, buffer.data(), &global_word);
  expect_each_memory<uint64_t>(node, buffer.data(), &global_word);
}

/// Counts in shared memory, and then in `bins`.
RESIDE_TASK(histogram)(Grid& grid, Span<const unsigned> keys, Span<uint64_t> bins) {
  Node& node = grid.node();
  const auto own = node.shared<unsigned>(kPlaces);
  for (const auto i : node.range(kPlaces)) own[i] = 0;
  node.sync();
  for (const auto i : grid.range(keys.size())) AtomicRef(relaxed, own[keys[i]]).fetch_add(1);
  node.sync();
  for (const auto i : node.range(kPlaces)) reside::AtomicRef(bins[i]).fetch_add(own[i]);
}

/// The warps take turns from the last to the first, so each must let the others run. `total` is
/// guarded by nothing but the turn.
RESIDE_TASK(relay)(Grid& grid, Span<unsigned> turn, Span<uint64_t> total, bool orders) {
  const auto ordering = orders ? reside::Ordering::acquire_release : relaxed;
  if (grid.thread() % 32 != 0) return;
  const unsigned own = (grid.threads() - grid.thread()) / 32 - 1;
  while (AtomicRef(ordering, turn[0]).load() != own) {
  }
  total[0] = total[0] * 3 + own;
  AtomicRef(turn[0]).store(own + 1);
}

RESIDE_TASK(spin)(Node& node, Span<unsigned> flag) {
  // clang-format off
  while (node.leader() && AtomicRef(flag[0]).fetch_or(0) == 0) {}  // spins
  // clang-format on
}
