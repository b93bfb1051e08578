// A graph's phases on a device: which nodes run each, and where its weights and vectors lie.
#pragma once

#include <map>

#include "graph/fusion.hpp"
#include "graph/program/attention_shape.hpp"
#include "graph/program/product_shape.hpp"

namespace reside::graph {

struct PlacedPhase : Phase {
  unsigned first_node = 0;
  ProductShape product{};                  ///< Its pieces and chunks are a Variant's to choose.
  std::vector<std::size_t> first_bytes{};  ///< Of each of its nodes' blocks, among the weights.
  AttentionShape attention{};
  unsigned cache_first = 0;
  unsigned span_first = 0;
  std::vector<unsigned>
      constants{};  ///< Where its norms' gains and biases begin, and then its frequencies.
};

struct Plan {
  Plan(const Tensor& logits, unsigned nodes, bool streams, bool int8);

  const Operation& operator[](unsigned id) const { return operations[id]; }
  unsigned vocabulary() const { return operations[phases.back().result].width; }

  /// A node's blocks of a product.
  unsigned blocks_of(const PlacedPhase& phase, unsigned node) const;

  std::vector<Operation> operations;
  std::vector<PlacedPhase> phases;
  std::size_t body_phases = 0;  ///< Up to the last attention. The rest are the head.
  unsigned nodes;
  unsigned warps;
  bool streams;

  std::map<unsigned, unsigned> on_board;  ///< The first word of each phase's result.
  unsigned body_words = 0;
  unsigned row_words = 0;
  unsigned span_words = 0;
  unsigned cache_words = 0;

  std::vector<float> constants;
  std::map<unsigned, unsigned> constant_terms;

  /// The weights are each node's stream, and then the tables.
  std::vector<std::size_t> streams_begin;
  std::map<unsigned, std::size_t> tables;
  std::size_t streams_end = 0;
  std::size_t weight_bytes = 0;

 private:
  void shape_product(std::size_t index, bool int8);
  void place_vectors(PlacedPhase& phase);
  void place_weights();
  unsigned add_constant(const Weight& vector);
};

}  // namespace reside::graph
