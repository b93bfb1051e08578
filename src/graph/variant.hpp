// How a plan's program divides a node's shared memory, for passes of so many rows.
#pragma once

#include "graph/plan.hpp"
#include "graph/program/job.hpp"

namespace reside::graph {

struct Variant {
  /// Nothing if it would need more than `room` bytes.
  static std::optional<Variant> make(const Plan& plan, unsigned rows, std::size_t room);

  unsigned rows = 1;
  std::vector<ProductShape> products;  ///< For each phase.
  unsigned work_bytes = 0;
  unsigned slots = 0;
  unsigned slot_bytes = 0;
  std::size_t shared_bytes = 0;
  std::vector<Share> shares;
  std::vector<unsigned char> pieces;
};

}  // namespace reside::graph
