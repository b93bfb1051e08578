// Cuts each phase into jobs and gives those to nodes, by a model of an H200's times.
#pragma once

#include <reside/step.hpp>

#include "graph/step/fusion.hpp"

namespace reside::graph::step {

struct Placement {
  /// Throws Error if a row is too long for a node's shared memory.
  static Placement choose(const Fusion& fusion, const DeviceInfo& device,
                          const StepOptions& options);

  /// A node's image has its records, its weights for the chip, and then its other weights.
  struct Node {
    unsigned record_words = 1;
    unsigned chip_words = 0;
    std::size_t memory_words = 0;
    double free_ns = 0;

    unsigned first_chip_word() const { return round_up(record_words, 32); }
    unsigned first_memory_word() const { return first_chip_word() + chip_words; }
  };

  std::vector<Phase> phases;
  std::vector<Node> nodes;
  bool resident = false;
  unsigned warps = 1;
  unsigned work_floats = 0;
  unsigned kept_words = 0;
  double ns = 0;  ///< From the inputs on the board to the last output.
};

/// Of one node's part of a product's weights.
std::size_t weight_words(const Fusion& fusion, const Phase& phase, const Shape& shape);

/// Of the addresses, with which shared memory begins.
unsigned address_bytes(const Fusion& fusion);

}  // namespace reside::graph::step
