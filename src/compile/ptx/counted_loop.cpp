#include "compile/ptx/counted_loop.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>

#include "support/text.hpp"

namespace reside::detail::ptx {
namespace {

constexpr u64 kFewIterations = 4096;

/// It errs towards true.
bool writes(const Statement& statement, std::string_view name) {
  if (statement.operands.empty()) return false;
  const bool several_results = statement.text.find_first_of("{|") != std::string_view::npos;
  return several_results ? std::ranges::count(statement.operands, name) != 0
                         : statement.operands[0] == name;
}

std::vector<const Statement*> writers(const Graph& graph, const Blocks& blocks,
                                      std::string_view name) {
  std::vector<const Statement*> found;
  for (const std::size_t block : blocks) {
    for (const Statement& statement : graph[block].statements)
      if (writes(statement, name)) found.push_back(&statement);
  }
  return found;
}

/// The loop's only writer of `name`, if that is this plain instruction, in `block`.
const Statement* only_writer(const Graph& graph, const Loop& loop, std::size_t block,
                             std::string_view name, std::string_view instruction) {
  const std::vector<const Statement*> all = writers(graph, loop.blocks, name);
  if (all.size() != 1 || all != writers(graph, {block}, name)) return nullptr;
  const Statement& writer = *all[0];
  const bool plain = writer.guard.empty() && writer.scope == 0 && writer.operands.size() == 3;
  return plain && writer.is(instruction) ? &writer : nullptr;
}

/// As seen from the other operand if `mirrored`, and for the other outcome if `negated`.
std::string_view relation_of(std::string_view relation, bool mirrored, bool negated) {
  constexpr std::array<std::string_view, 8> kNames{"lt", "gt", "ge", "le", "ne", "ne", "eq", "eq"};
  const std::size_t at = std::ranges::find(kNames, relation) - kNames.begin();
  return at == kNames.size() ? "" : kNames[at ^ (mirrored ? 1 : 0) ^ (negated ? 2 : 0)];
}

std::optional<u64> iterations_from(i64 start, i64 step, i64 bound, const Count& count) {
  // At the top of a word, narrower numbers wrap and compare as they do in their own type.
  const unsigned spare = 64 - *integer(count.type.substr(1));
  const auto rank = [&](u64 value) {
    return value << spare ^ (count.type[0] == 's' ? u64{1} << 63 : 0);
  };
  for (u64 iterations = 1; iterations <= kFewIterations; ++iterations) {
    const auto order = rank(start + iterations * step) <=> rank(bound);
    if (count.relation == "lt" ? order >= 0 : count.relation == "gt" ? order <= 0 : order == 0)
      return iterations;
  }
  return std::nullopt;
}

std::optional<u64> most_iterations(const Graph& graph, const Loop& loop, const Count& count) {
  const std::optional<i64> step = integer(count.step);
  const std::optional<i64> bound = integer(count.bound);
  if (!step || !bound) return std::nullopt;
  // An unsigned index starts at 0 or above, and these can't make it wrap.
  constexpr i64 kSmall = 1 << 30;
  if (count.relation == "lt" && count.type[0] == 'u' && count.type != "u16" && *step > 0 &&
      *step < kSmall && *bound >= 0 && *bound < kSmall) {
    return iterations_from(-*step, *step, *bound, count);
  }
  u64 most = 0;
  for (const std::size_t source : graph[loop.header].sources) {
    if (loop.blocks.contains(source)) continue;
    const std::vector<const Statement*> all = writers(graph, {source}, count.index);
    if (all.empty() || !all.back()->is("mov") || !all.back()->guard.empty() ||
        all.back()->operands.size() != 2) {
      return std::nullopt;
    }
    const std::optional<i64> start = integer(all.back()->operands[1]);
    const auto iterations = start ? iterations_from(*start, *step, *bound, count) : std::nullopt;
    if (!iterations) return std::nullopt;
    most = std::max(most, *iterations);
  }
  return most;
}

bool has_plain_step(const Count& count) {
  constexpr i64 kLargest = 1 << 20;
  const i64 step = integer(count.step).value_or(0);
  return step >= -kLargest && step <= kLargest && !count.type.ends_with("16") &&
         std::has_single_bit(static_cast<u64>(std::abs(step)));
}

std::optional<Count> find_count(const Graph& graph, const Loop& loop, std::size_t block,
                                const BottomTest& test) {
  const Statement* comparison = only_writer(graph, loop, block, test.predicate, "setp");
  if (comparison == nullptr) return std::nullopt;
  const std::vector<std::string_view> words = split(comparison->opcode, '.');
  constexpr std::array<std::string_view, 6> kTypes{"s16", "s32", "s64", "u16", "u32", "u64"};
  if (words.size() != 3 || std::ranges::count(kTypes, words[2]) == 0) return std::nullopt;
  for (const unsigned side : {1, 2}) {
    const std::string_view index = comparison->operands[side];
    const Statement* add = only_writer(graph, loop, block, index, "add");
    if (add == nullptr || add > comparison || split(add->opcode, '.').size() != 2 ||
        (add->operands[1] != index && add->operands[2] != index)) {
      continue;
    }
    Count count{comparison,
                index,
                add->operands[add->operands[1] == index ? 2 : 1],
                comparison->operands[3 - side],
                relation_of(words[1], side == 2, !test.repeats_if),
                words[2],
                {}};
    const bool known = count.relation == "lt" || count.relation == "gt" || count.relation == "ne";
    if (!known || !writers(graph, loop.blocks, count.step).empty() ||
        !writers(graph, loop.blocks, count.bound).empty()) {
      continue;
    }
    count.most_iterations = most_iterations(graph, loop, count);
    if (count.most_iterations || count.relation != "ne" || has_plain_step(count)) return count;
  }
  return std::nullopt;
}

}  // namespace

std::optional<BottomTest> find_bottom_test(const Graph& graph, const Loop& loop) {
  std::vector<std::size_t> latches = graph[loop.header].sources;
  std::erase_if(latches, [&](std::size_t block) { return !loop.blocks.contains(block); });
  if (!loop.one_entry || latches.size() != 1) return std::nullopt;
  // The way back may be a jump by itself, behind the branch that leaves.
  std::size_t block = latches[0];
  const Statement& first = graph[block].statements[0];
  if (first.is("bra") && first.guard.empty()) --block;
  const Statement& branch = graph[block].statements.back();
  const std::vector<Block::Edge>& edges = graph[block].edges;
  if (!branch.is("bra") || branch.scope != 0 || edges.size() != 2 ||
      loop.blocks.contains(edges[0].to) == loop.blocks.contains(edges[1].to)) {
    return std::nullopt;
  }
  const bool negated = branch.guard.starts_with('!');
  BottomTest test{&branch, branch.guard.substr(negated ? 1 : 0),
                  loop.blocks.contains(edges[0].to) != negated, std::nullopt};
  test.count = find_count(graph, loop, block, test);
  return test;
}

}  // namespace reside::detail::ptx
