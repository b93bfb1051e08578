// What the host asks of a graph's task.
#pragma once

namespace reside::graph {

constexpr unsigned kMostSequences = 8;
constexpr unsigned kMostPassRows = 16;
constexpr unsigned kPieceUnit = 512;

/// A node's part of the weights.
struct Share {
  unsigned long long first_byte;
  unsigned first_piece;
  unsigned body_pieces;  ///< Those that fill the caches. The head's follow.
  unsigned pieces;
};

struct Job {
  enum class Kind { read, read_with_logits, generate };

  struct Sequence {
    unsigned long long cache;  ///< Its address.
    unsigned position;
    unsigned token;   ///< For `generate`, like the next.
    unsigned budget;  ///< The most that it may draw.
  };

  Kind kind;
  unsigned count;  ///< Of sequences. Only one reads.
  unsigned spans;  ///< Of the longest, at the end.
  float temperature;
  unsigned top_k;
  float top_p;
  unsigned long long seed;
  Sequence sequences[kMostSequences];
};

/// The view has a word that asks the task to end, and then for each step and sequence, 1 + the
/// token that it drew.
constexpr unsigned kCancelAt = 0;
constexpr unsigned kMostSteps = 2048;
constexpr unsigned drawn_at(unsigned step, unsigned row) {
  return 64 + 4 * (step * kMostSequences + row);
}

/// Shared memory begins with the rows and their tokens, and Pass::work follows.
constexpr unsigned kRowsBytes = 512;

}  // namespace reside::graph
