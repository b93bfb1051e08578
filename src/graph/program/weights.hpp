// How a node comes by its weights, which lie in the order in which it reads them.
#pragma once

#include <reside/device/conveyor.hpp>
#include <reside/program.hpp>

#include "job.hpp"

namespace reside::graph {

/// Straight from memory.
class DirectWeights {
 public:
  static constexpr bool kStreams = false;

  RESIDE_DEVICE DirectWeights(Node& /*node*/, const unsigned char* first,
                              Span<const unsigned char> /*pieces*/, size_t /*shared_offset*/)
      : first_(first) {}

  RESIDE_DEVICE void begin_pass() { next_ = first_; }

  RESIDE_DEVICE void fill() {}
  RESIDE_DEVICE void feed_while_waiting() {}

  RESIDE_DEVICE const unsigned char* take(size_t bytes) {
    next_ += bytes;
    return next_ - bytes;
  }

 private:
  const unsigned char* first_;
  const unsigned char* next_ = nullptr;
};

/// Through shared memory. The stream runs on across phases and passes while the node waits for
/// activations. A send or a poll queues behind the node's copies, so few start just before one.
/// Callers: every thread of the node.
template <unsigned Slots, unsigned SlotBytes>
class StreamedWeights {
  using Pieces = Conveyor<Slots, SlotBytes>;
  static_assert(Pieces::kUnit == kPieceUnit);

 public:
  static constexpr bool kStreams = true;

  /// `pieces` has the size of each in a pass, in kPieceUnit.
  RESIDE_DEVICE StreamedWeights(Node& node, const unsigned char* first,
                                Span<const unsigned char> pieces, size_t shared_offset)
      : node_(node),
        pieces_(node, node.shared<typename Pieces::State>(1, shared_offset)[0], first,
                copied(node, pieces, shared_offset + sizeof(typename Pieces::State))) {}

  RESIDE_DEVICE void begin_pass() { fill(); }
  RESIDE_DEVICE void fill() { pieces_.feed(Slots); }
  RESIDE_DEVICE void feed_while_waiting() { pieces_.feed_while_waiting(); }

  /// `left` pieces of this phase are still to be taken, with this one.
  RESIDE_DEVICE const unsigned char* take(unsigned left) {
    if (left > pieces_.room() && pieces_.room() != Slots) {
      node_.sync();
      pieces_.free();
    }
    return pieces_.take(left + 1);
  }

  /// Callers: after a node barrier that follows the last use of a piece.
  RESIDE_DEVICE void end_phase() {
    pieces_.free();
    pieces_.feed(2);
  }

 private:
  static RESIDE_DEVICE Span<const unsigned char> copied(Node& node,
                                                        Span<const unsigned char> pieces,
                                                        size_t shared_offset) {
    const auto sizes = node.shared<unsigned char>(pieces.size(), shared_offset);
    for (const size_t i : node.range(pieces.size())) sizes[i] = pieces[i];
    return sizes;
  }

  Node& node_;
  Pieces pieces_;
};

}  // namespace reside::graph
