#include <reside/device/pipe.hpp>

using reside::Node;
using reside::Receiver;
using reside::Sender;

RESIDE_CONSTANT(unsigned, version, 1);

struct Record {
  uint64_t number;
  unsigned sender;
  unsigned hops;
};

/// Passes each record on in two halves, from two warps. It faults between them while the view's
/// first word is the record's number.
RESIDE_TASK(split)(Node& node, uint64_t number, Sender<Record> out) {
  if (node.leader()) out.send(node, {2 * number, 0, version});
  node.sync();
  assert(node.view().get<uint64_t>(0) != number + 1);
  if (node.thread() == 33) out.send(node, {2 * number + 1, 0, version});
}

RESIDE_TASK(forward)(Node& node, Record record, Sender<Record> out) {
  if (node.leader()) out.send(node, {record.number, record.sender, record.hops + 1});
}

/// It faults as `split` does, after a record for `kept` and some for `lossy`.
RESIDE_TASK(fan_out)(Node& node, uint64_t number, Sender<Record> lossy, Sender<Record> kept) {
  if (!node.leader()) return;
  for (unsigned i = 0; i < 2; ++i) lossy.try_send(node, {number, i, 0});
  kept.send(node, {number, 0, 0});
  assert(node.view().get<uint64_t>(0) != number + 1);
}

RESIDE_TASK(skip_barrier)(Node& node, uint64_t number) {
  if (node.thread() >= number) node.sync();  // skipped
}

RESIDE_TASK(spoil)(Node& node, reside::Span<unsigned> x, unsigned index) {
  if (node.leader()) x[index] = 1;
}

RESIDE_TASK(produce)(Node& node, Sender<Record> out, unsigned sender, unsigned count) {
  if (node.warp().lane() != 0) return;
  for (unsigned i = 0; i < count; ++i)
    out.send(node, {i, 2 * sender + node.warp().index(), 0});  // full
}

/// Returns the sum of the numbers that thread 0 got.
RESIDE_TASK(consume)(Node& node, Receiver<Record> in, unsigned count) {
  uint64_t sum = 0;
  Record record{};
  for (unsigned i = 0; node.leader() && i < count && in.receive(node, record); ++i)  // empty
    sum += record.number;
  return sum;
}

RESIDE_TASK(try_send)(Node& node, Sender<Record> out, bool closes) {
  if (node.leader() && closes) out.close();
  return node.leader() ? static_cast<int>(out.try_send(node, {7, 0, 0})) : 0;
}

RESIDE_TASK(try_receive)(Node& node, Receiver<Record> in) {
  Record record{};
  return node.leader() ? static_cast<int>(in.try_receive(node, record)) : 0;
}

/// Returns the grid's threads, which each run also counts.
RESIDE_TASK(tick)(reside::Grid& grid) {
  const unsigned threads = grid.sum(1U);
  if (grid.leader()) grid.count(0, threads);
  return threads;
}

/// Takes until the view's second word is set.
RESIDE_TASK(stall)(Node& node, unsigned mark) {
  if (node.leader()) node.wait_until([&] { return node.view().get<unsigned>(8) == mark; });
}
