// The basic blocks of a PTX function, and the loops that they form.
#pragma once

#include <functional>
#include <set>
#include <span>

#include "compile/ptx/parser.hpp"

namespace reside::detail::ptx {

using Blocks = std::set<std::size_t>;

struct Block {
  struct Edge {
    std::size_t to;
    std::string_view label;  ///< Where the branch names it. Empty if the block falls through.
  };

  std::span<const Statement> statements;  ///< A label or a task's landmark can only be the first.
  std::vector<Edge> edges;
  std::vector<std::size_t> sources;
};

/// Every cycle of the graph passes the header of a loop that holds all of the cycle.
struct Loop {
  std::size_t header;
  Blocks blocks;
  bool one_entry;  ///< Only a goto leads into the middle of a loop.
  std::vector<Loop> inner;
};

class Graph {
 public:
  explicit Graph(const Function& function);

  const Block& operator[](std::size_t block) const { return blocks_[block]; }
  std::size_t size() const { return blocks_.size(); }

  /// Where one or more edges lead from `start`, on paths whose later blocks are all `allowed`.
  Blocks reached_from(std::size_t start, const std::function<bool(std::size_t)>& allowed) const;

  /// The outermost loops among these blocks.
  std::vector<Loop> loops(Blocks among) const;

 private:
  std::vector<Block> blocks_;
};

}  // namespace reside::detail::ptx
