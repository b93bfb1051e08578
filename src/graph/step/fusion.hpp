// Fuses a network's operations into phases.
//
// A phase has one product or one operation on rows, its centre, or else is element-wise. Views and
// functions are computed where they are used, before a centre or after it. Only what a phase ends
// with crosses the board, and no bit is lost there, so the result doesn't depend on the fusion.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "graph/step/network.hpp"

namespace reside::graph::step {

/// A generated lambda.
struct Formula {
  std::string text = "nothing";
  unsigned sent = 0;  ///< The words that it reads from the board, for each element.
  unsigned cost = 0;
};

/// A phase's record has its case in the program, the node's rank, the place of its weights in the
/// node's image, and then its `places`.
constexpr unsigned kRecordHead = 3;

struct Phase {
  unsigned result = 0;
  std::optional<unsigned> centre{};
  std::optional<unsigned> weight{};  ///< A product's second operand, if that is a view of a weight.
  Shape shape{};
  Formula in{}, normed{}, columns{}, out{};
  std::string put{};
  bool only_keeps = false;  ///< Nothing in this pass waits for it.
  std::vector<unsigned> places{};
  std::set<unsigned> reads{};

  // From the placement.
  std::vector<unsigned> nodes{};
  std::vector<unsigned>
      weight_words{};  ///< For each of its nodes, among its weights of that Source.
  double end_ns = 0;
};

/// Tensors are named by their numbers.
struct Fusion {
  explicit Fusion(const Network& network);

  /// The first word of a tensor, which is given one if it has none.
  unsigned on_board(unsigned id);
  unsigned in_memory(unsigned id);

  const Tensor& operator[](unsigned id) const { return network.tensors[id]; }
  Kind kind(unsigned id) const { return meaning_of(network.tensors[id]).kind; }

  /// The weight that a tensor is a view of, if it is.
  std::optional<unsigned> weight_under(unsigned id) const;

  const Network& network;
  std::vector<unsigned> inputs;
  std::vector<Phase> phases;  ///< In an order in which they can run.

  std::vector<bool> is_sent;  ///< If another phase uses it, that reads it from the board.
  std::map<unsigned, unsigned>
      centre_of;  ///< For a centre, and for what its phase computes from it.
  bool can_fail = false;

  std::map<unsigned, unsigned> board;
  std::map<unsigned, unsigned> states;  ///< Within one copy of the state.
  std::map<unsigned, unsigned> constants;
  std::vector<unsigned> replies;  ///< Each output's first word in the mailbox, and then their end.
  unsigned request_words = 1;
  unsigned board_words = 1;
  unsigned state_words = 0;
  unsigned memory_words = 0;
};

}  // namespace reside::graph::step
