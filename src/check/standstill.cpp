#include "check/standstill.hpp"

#include <algorithm>
#include <reside/detail/fault_text.hpp>

#include "support/text.hpp"

namespace reside::detail {
namespace {

using Wait = ThreadNotes::Wait;

std::string file_name(Site site) { return std::filesystem::path(site.file).filename(); }

/// "thread 3", or "threads 0-31, 40".
std::string numbered(const char* noun, const std::vector<unsigned>& numbers) {
  constexpr std::size_t kShown = 6;
  std::vector<std::string> runs;
  for (auto first = numbers.begin(); first != numbers.end() && runs.size() <= kShown;) {
    auto last = first;
    while (last + 1 != numbers.end() && last[1] == *last + 1) ++last;
    runs.push_back(runs.size() == kShown ? "and more"
                   : first == last       ? fmt::to_string(*first)
                                         : fmt::format("{}-{}", *first, *last));
    first = last + 1;
  }
  return fmt::format("{}{} {}", noun, numbers.size() == 1 ? "" : "s", fmt::join(runs, ", "));
}

/// What a thread polls for beyond its own warp, if anything.
const Wait* own_wait(const FiberThread& thread) {
  const Activity activity = thread.notes.wait.doing.activity;
  const bool in_warp = activity == Activity::node_collective || activity == Activity::returning;
  return thread.in_wait() && !in_warp ? &thread.notes.wait : nullptr;
}

/// The same, or else the wait that thread 0 makes for the whole node.
const Wait* wait_of(const FiberThread& thread, const NodeThreads& node) {
  const Wait* shared = own_wait(*node[0]);
  if (own_wait(thread) != nullptr || shared == nullptr) return own_wait(thread);
  return shared->site.line == thread.notes.call.site.line ? shared : nullptr;
}

bool is_grid_wait(const WaitInfo& doing) {
  return doing.activity == Activity::grid_barrier || doing.activity == Activity::grid_collective;
}

std::string awaited(const WaitInfo& wait, const std::vector<NodeThreads>& nodes) {
  if (is_grid_wait(wait)) {
    std::vector<unsigned> missing;
    for (unsigned node = wait.first; node < wait.first + wait.count; ++node) {
      const Wait* other = own_wait(*nodes.at(node)[0]);
      if (other == nullptr || !same_wait(other->doing, wait)) missing.push_back(node);
    }
    return missing.empty() ? "" : " for " + numbered("node", missing);
  }
  if (wait.activity == Activity::event)
    return fmt::format(" for {} signals, of which {} came", wait.step, wait.detail);
  if (wait.activity == Activity::channel)
    return fmt::format(" for node {} to send in round {}", wait.first, wait.step);
  if (wait.detail == 0) return "";
  return fmt::format(" for thread {} of node {}", wait.detail - 1, wait.first);
}

const char* name_of(Collective kind) {
  using enum Collective;
  switch (kind) {
    case end: break;
    case node_sync: return "node barrier";
    case reduce: return "reduce";
    case scan:
    case exclusive_scan: return "scan";
    case broadcast: return "broadcast";
    case warp_sync: return "warp barrier";
    case warp_reduce: return "warp reduce";
    case warp_scan:
    case warp_exclusive_scan: return "warp scan";
    case warp_broadcast: return "warp broadcast";
    case grid_barrier:
    case grid_wait: return "grid barrier";
    case grid_reduce: return "grid reduce";
    case grid_sum_over: return "sum_over";
    case sum_terms: return "ExactSum::add";
    case warp_sum_groups: return "warp sum_groups";
    case warp_sum_into: return "warp sum_into";
    case ring_fetch: return "ring's fetch";
    case warp_vote: return "warp vote";
  }
  return "";
}

std::string collective_state(const ThreadNotes::Call& call) {
  if (call.kind == Collective::end) return "returned from the task";
  return fmt::format("waiting in the {}{}", name_of(call.kind), at_site(call.site));
}

/// Lists of numbers, by a text that they have in common, in the order of their first appearance.
class Groups : public std::vector<std::pair<std::string, std::vector<unsigned>>> {
 public:
  void add(const std::string& text, unsigned number) {
    const auto [entry, fresh] = positions_.try_emplace(text, size());
    if (fresh) emplace_back(text, std::vector<unsigned>());
    at(entry->second).second.push_back(number);
  }

 private:
  std::map<std::string, std::size_t> positions_;
};

std::string roll_call(const std::vector<NodeThreads>& nodes) {
  constexpr std::size_t kLinesShown = 12;
  Groups lines;
  for (const NodeThreads& node : nodes) {
    Groups states;
    const Wait* latest = nullptr;
    std::string waiting;
    for (const FiberThread* thread : node) {
      const Wait* wait = wait_of(*thread, node);
      if (wait != nullptr && std::exchange(latest, wait) != wait) {
        waiting = fmt::format("waiting{}{}{}", wait_name(wait->doing.activity), at_site(wait->site),
                              awaited(wait->doing, nodes));
      }
      states.add(wait != nullptr ? waiting : collective_state(thread->notes.call), thread->thread);
    }
    for (const auto& [state, threads] : states) {
      const std::string which = states.size() == 1 ? "" : ", " + numbered("thread", threads);
      lines.add(fmt::format("{}: {}", which, state), node[0]->node);
    }
  }
  std::string text;
  for (std::size_t i = 0; i < std::min(lines.size(), kLinesShown); ++i)
    text += fmt::format("\n  {}{}", numbered("node", lines[i].second), lines[i].first);
  if (lines.size() > kLinesShown)
    text += fmt::format("\n  and {} more", lines.size() - kLinesShown);
  return text;
}

}  // namespace

std::string at_site(Site site) {
  return site.line == 0 ? "" : fmt::format(" at {}:{}", file_name(site), site.line);
}

Verdict describe_parting(const FiberThread& thread, const std::string& remark) {
  const Site site = thread.notes.grid_step.site;
  return {Fault::Kind::divergence,
          fmt::format(" had its nodes meet at different grid collectives{}\n  {}\n  Every node "
                      "must reach the same "
                      "ones, in the same order. Move the call out of the branch.",
                      at_site(site), remark),
          {thread.node, thread.ticket(), file_name(site), site.line}};
}

Verdict describe_standstill(const std::vector<NodeThreads>& nodes, const std::string& remark) {
  // A wait outside all collectives makes it a deadlock, and is the place to name.
  const FiberThread* named = nodes[0][0];
  Site site("", 0);
  bool deadlock = false;
  for (const NodeThreads& node : nodes) {
    for (const FiberThread* thread : node) {
      const Wait* wait = own_wait(*thread);
      const bool outside = wait != nullptr && !is_grid_wait(wait->doing);
      if (deadlock || (!outside && site.line != 0)) continue;
      named = thread;
      site = wait != nullptr ? wait->site : thread->notes.call.site;
      deadlock = outside;
    }
  }
  const char* remedy =
      deadlock ? "No thread can go on. Take locks in one order and release them on every path, and "
                 "signal or send before you wait."
               : "Every thread of a node must reach the same barrier or collective, and every node "
                 "each of the grid's.";
  return {deadlock ? Fault::Kind::deadlock : Fault::Kind::divergence,
          fmt::format(
              " {}{}{}{}\n  {}", deadlock ? "ended in a deadlock" : "left a collective incomplete",
              at_site(site), roll_call(nodes), remark.empty() ? "" : "\n  " + remark, remedy),
          {named->node, named->ticket(), file_name(site), site.line}};
}

}  // namespace reside::detail
