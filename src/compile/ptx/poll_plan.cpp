#include "compile/ptx/poll_plan.hpp"

#include <algorithm>
#include <map>

namespace reside::detail::ptx {
namespace {

// A loop's count starts afresh each time, which keeps the lanes of a warp in step. So the periods
// of nested loops multiply. The work of a piece of code is the most iterations that it can make
// with no poll.
constexpr u64 kMostWork = 1 << 19;
constexpr u64 kInnermostPeriod = 1024;
constexpr u64 kOuterPeriod = 128;

bool passes(const Block& block, Landmark landmark) {
  return std::ranges::any_of(block.statements, [&](const Statement& statement) {
    return statement.kind == Statement::Kind::landmark && statement.landmark == landmark;
  });
}

/// Whether it can go round and round with no landmark that bounds it.
bool can_spin(const Graph& graph, const Loop& loop) {
  Blocks open = loop.blocks;
  for (const auto& [begins, repeats] : {std::pair{Landmark::timer_begins, Landmark::timer_repeats},
                                        {Landmark::wait_begins, Landmark::wait_repeats},
                                        {Landmark::delay_begins, Landmark::delay_repeats},
                                        {Landmark::rounds_begin, Landmark::round_repeats}}) {
    const auto has = [&](Landmark landmark) {
      return [&graph, landmark](std::size_t block) { return passes(graph[block], landmark); };
    };
    if (std::ranges::none_of(loop.blocks, has(begins))) std::erase_if(open, has(repeats));
  }
  return graph.reached_from(loop.header, [&](std::size_t block) { return open.contains(block); })
      .contains(loop.header);
}

bool is_kernel(const Function& function) {
  return function.heading.find(".entry") != std::string_view::npos;
}

bool is_of_library(std::string_view name) {
  return name.starts_with("_ZN6reside6detail") || name.starts_with("_ZNK6reside6detail") ||
         name == kPollFunction || name == kLeaveFunction;
}

Blocks blocks_in_task(const Function& function, const Graph& graph) {
  Blocks found;
  for (std::size_t block = 0; block < graph.size(); ++block) {
    if (!is_kernel(function)) {
      found.insert(block);
    } else if (passes(graph[block], Landmark::task_begins)) {
      found.merge(graph.reached_from(
          block, [&](std::size_t next) { return !passes(graph[next], Landmark::task_ends); }));
    }
  }
  return found;
}

/// A back edge has the line of the loop's keyword. A loop that the compiler made, as for memset,
/// has no line, so it takes the last one before it.
Place place_of(const Graph& graph, const Loop& loop) {
  Place place;
  for (const std::size_t block : loop.blocks) {
    const Place last = graph[block].statements.back().place;
    const bool latch = std::ranges::count(graph[loop.header].sources, block) != 0;
    if (last.line != 0 && (latch || place.line == 0)) place = last;
  }
  const Statement* before = graph[loop.header].statements.data();
  while (place.line == 0 && before != graph[0].statements.data()) place = (--before)->place;
  return place;
}

class Planner {
 public:
  explicit Planner(const Module& module) {
    for (const Function& function : module.functions) functions_[function.name] = &function;
    for (const Function& function : module.functions) plan(function);
  }

  std::vector<Poll> polls;

 private:
  /// Each `plan` returns the work. For a function that is still being planned, that is 0.
  u64 plan(const Function& function) {
    if (is_of_library(function.name)) return 1;
    const auto [known, fresh] = work_.try_emplace(function.name, 0);
    if (!fresh) return known->second;
    const Graph graph(function);
    const Blocks blocks = blocks_in_task(function, graph);
    return known->second = plan(function, graph, blocks, graph.loops(blocks));
  }

  u64 plan(const Function& function, const Graph& graph, const Blocks& blocks,
           const std::vector<Loop>& loops) {
    u64 work = 1;
    for (const Loop& loop : loops) work = std::max(work, plan(function, graph, loop));
    for (const std::size_t block : blocks) {
      for (const Statement& statement : graph[block].statements)
        if (statement.is("call")) work = std::max(work, plan_call(function, statement));
    }
    return work;
  }

  u64 plan_call(const Function& caller, const Statement& call) {
    const auto callee = std::ranges::find_if(call.operands, [&](std::string_view operand) {
      return functions_.contains(operand) || operand.starts_with('%');
    });
    if (callee == call.operands.end()) return 1;  // Such as vprintf.
    const u64 work = callee->starts_with('%') ? 0 : plan(*functions_[*callee]);
    if (work != 0) return work;
    // It may be a recursion, which can run for ever with no loop.
    if (!is_kernel(caller) && recursive_.insert(&caller).second)
      polls.push_back({&caller, call.place});
    return kInnermostPeriod;
  }

  u64 plan(const Function& function, const Graph& graph, const Loop& loop) {
    const u64 work = plan(function, graph, loop.blocks, loop.inner);
    if (!can_spin(graph, loop)) return work;
    Poll poll{&function, place_of(graph, loop), graph[loop.header].statements.data()};
    poll.test = find_bottom_test(graph, loop);
    if (poll.test && poll.test->count && poll.test->count->most_iterations) {
      const u64 all = work * *poll.test->count->most_iterations;
      if (all <= kMostWork) return all;
      poll.test->count.reset();
    }
    poll.period = work == 1 ? kInnermostPeriod : std::min(kOuterPeriod, kMostWork / work);
    if (!loop.one_entry) poll.period = 1;
    for (const std::size_t source : loop.blocks) {
      for (const Block::Edge& edge : graph[source].edges)
        if (edge.to == loop.header) poll.back_edges.push_back(edge.label);
    }
    polls.push_back(poll);
    return work * poll.period;
  }

  std::map<std::string_view, const Function*> functions_;
  std::map<std::string_view, u64> work_;
  std::set<const Function*> recursive_;
};

}  // namespace

std::vector<Poll> plan_polls(const Module& module) { return Planner(module).polls; }

}  // namespace reside::detail::ptx
