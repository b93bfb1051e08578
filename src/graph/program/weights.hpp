// How a node comes by its weights, which lie in the order in which it reads them.
#pragma once

#include <reside/program.hpp>

#include "job.hpp"

namespace reside::graph {

/// Straight from memory.
class DirectWeights {
 public:
  static constexpr bool kStreams = false;

  DirectWeights(Node& /*node*/, const unsigned char* first, Span<const unsigned char> /*pieces*/,
                size_t /*shared_offset*/)
      : first_(first) {}

  void begin_pass() { next_ = first_; }

  const unsigned char* take(size_t bytes) {
    next_ += bytes;
    return next_ - bytes;
  }

 private:
  const unsigned char* first_;
  const unsigned char* next_ = nullptr;
};

/// Through a ring in shared memory. The stream runs on across phases and passes while the node waits
/// for activations. Callers: every thread of the node.
template <unsigned Slots, unsigned SlotBytes, bool Eager>
class StreamedWeights {
  using Pieces = Ring<Slots, SlotBytes, 1U << 20>;

 public:
  static constexpr bool kStreams = true;

  /// `pieces` has the size of each in a pass, in kPieceUnit.
  StreamedWeights(Node& node, const unsigned char* first, Span<const unsigned char> pieces,
                  size_t shared_offset)
      : node_(node),
        ring_(relaxed, node, node.shared<typename Pieces::State>(1, shared_offset)[0]),
        first_(first),
        count_(static_cast<unsigned>(pieces.size())) {
    const auto sizes = node.shared<unsigned char>(count_, shared_offset + sizeof(typename Pieces::State));
    for (const unsigned i : node.range(count_)) sizes[i] = pieces[i];
    sizes_ = sizes.data();
    node.sync();
    if (count_ != 0) refill();
  }

  void begin_pass() {}

  /// Valid until `release`.
  const unsigned char* take() {
    --ahead_;
    return ring_.template take<unsigned char>().data();
  }

  /// `left` pieces of this phase are still to be taken. Those of later phases can wait until its
  /// results are sent, which would otherwise queue behind them.
  void release(unsigned left) {
    ring_.release();
    if (Eager ? left == 0 : left <= ahead_) return;
    node_.sync();
    fetch();
    if (Eager) refill();
  }

  /// Callers: after a node barrier that follows the latest `release`.
  void refill() {
    RESIDE_NO_UNROLL
    while (ahead_ < Slots) fetch();
  }

 private:
  void fetch() {
    const unsigned bytes = sizes_[next_] * kPieceUnit;
    ring_.fetch(Span(first_ + size_t{offset_} * kPieceUnit, bytes));
    offset_ += bytes / kPieceUnit;
    ++ahead_;
    if (++next_ == count_) next_ = offset_ = 0;
  }

  Node& node_;
  Pieces ring_;
  const unsigned char* first_;
  const unsigned char* sizes_ = nullptr;
  unsigned count_;
  unsigned next_ = 0;
  unsigned offset_ = 0;
  unsigned ahead_ = 0;  ///< Pieces that are fetched and not taken.
};

}  // namespace reside::graph
