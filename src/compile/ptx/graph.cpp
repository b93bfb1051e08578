#include "compile/ptx/graph.hpp"

#include <algorithm>
#include <map>

namespace reside::detail::ptx {
namespace {

bool ends_block(const Statement& statement) {
  return statement.is("bra") || statement.is("brx") || statement.is("ret") ||
         statement.is("exit") || statement.is("trap");
}

bool begins_block(const Statement& statement) {
  return statement.kind == Statement::Kind::label ||
         (statement.kind == Statement::Kind::landmark && statement.landmark <= Landmark::task_ends);
}

}  // namespace

Graph::Graph(const Function& function) {
  std::map<std::pair<std::size_t, std::string_view>, std::size_t> labels;
  const std::span<const Statement> all(function.statements);
  for (std::size_t first = 0, end = 1; first < all.size(); ++end) {
    if (end < all.size() && !begins_block(all[end]) && !ends_block(all[end - 1])) continue;
    if (all[first].kind == Statement::Kind::label)
      labels[{all[first].scope, all[first].opcode}] = blocks_.size();
    blocks_.push_back({all.subspan(first, end - first), {}, {}});
    first = end;
  }
  const auto find = [&](std::size_t scope, std::string_view label) -> std::optional<std::size_t> {
    while (scope != 0 && !labels.contains({scope, label})) scope = function.outer_scopes[scope];
    const auto found = labels.find({scope, label});
    return found == labels.end() ? std::nullopt : std::optional(found->second);
  };
  for (std::size_t from = 0; from < size(); ++from) {
    const Statement& last = blocks_[from].statements.back();
    const auto add_edge = [&](std::optional<std::size_t> to, std::string_view label) {
      if (!to) return;  // The assembler will say so.
      blocks_[from].edges.push_back({*to, label});
      blocks_[*to].sources.push_back(from);
    };
    const std::string_view target = last.operands.empty() ? "" : last.operands.back();
    if (last.is("bra")) add_edge(find(last.scope, target), target);
    // An indexed branch names a label, behind which its targets are listed.
    if (const auto list = last.is("brx") ? find(last.scope, target) : std::nullopt;
        list && blocks_[*list].statements.size() > 1) {
      for (const std::string_view label : blocks_[*list].statements[1].operands)
        add_edge(find(last.scope, label), label);
    }
    if ((!ends_block(last) || !last.guard.empty()) && from + 1 < size()) add_edge(from + 1, {});
  }
}

Blocks Graph::reached_from(std::size_t start,
                           const std::function<bool(std::size_t)>& allowed) const {
  Blocks reached;
  for (std::vector open{start}; !open.empty();) {
    const Block& block = blocks_[open.back()];
    open.pop_back();
    for (const Block::Edge& edge : block.edges) {
      if (allowed(edge.to) && reached.insert(edge.to).second) open.push_back(edge.to);
    }
  }
  return reached;
}

/// Kosaraju's strongly connected components. Each, less its header, holds the inner loops.
std::vector<Loop> Graph::loops(Blocks among) const {
  std::vector<std::size_t> finished;
  for (Blocks unseen = among; !unseen.empty();) {
    std::vector<std::pair<std::size_t, std::size_t>> path{{*unseen.begin(), 0}};
    for (unseen.erase(unseen.begin()); !path.empty();) {
      auto& [block, edge] = path.back();
      if (edge == blocks_[block].edges.size()) {
        finished.push_back(block);
        path.pop_back();
      } else if (const std::size_t to = blocks_[block].edges[edge++].to; unseen.erase(to) != 0) {
        path.emplace_back(to, 0);
      }
    }
  }
  std::vector<Loop> found;
  for (; !finished.empty(); finished.pop_back()) {
    const std::size_t header = finished.back();
    if (!among.contains(header)) continue;
    Blocks blocks;
    for (std::vector open{header}; !open.empty();) {
      const Block& block = blocks_[open.back()];
      open.pop_back();
      for (const std::size_t source : block.sources) {
        if (among.erase(source) != 0 && blocks.insert(source).second) open.push_back(source);
      }
    }
    among.erase(header);
    if (blocks.empty()) continue;
    Blocks body = blocks;
    body.erase(header);
    const bool one_entry = std::ranges::all_of(body, [&](std::size_t block) {
      return std::ranges::all_of(blocks_[block].sources,
                                 [&](std::size_t source) { return blocks.contains(source); });
    });
    found.push_back({header, std::move(blocks), one_entry, loops(std::move(body))});
  }
  return found;
}

}  // namespace reside::detail::ptx
