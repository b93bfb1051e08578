// Words for where nodes were, and what they were doing.
#pragma once

#include <map>
#include <reside/detail/abi/report.hpp>
#include <reside/error.hpp>
#include <sstream>
#include <string>
#include <vector>

namespace reside::detail {

struct FaultSetting {
  std::string subject;  ///< Such as `task "relax" (ticket 41)`.
  unsigned nodes = 0;
  bool silence_means_running = false;  ///< Otherwise a node that left no report has returned.
};

template <class... Pieces>
std::string joined(const Pieces&... pieces) {
  std::ostringstream text;
  (text << ... << pieces);
  return text.str();
}

inline std::string source_place(const Whereabouts& where) {
  return where.line == 0 ? "" : joined(" at ", where.file, ":", where.line);
}

inline const char* wait_name(Activity activity) {
  switch (activity) {
    case Activity::unknown:
    case Activity::idle:
    case Activity::running: break;
    case Activity::looping: return " in the loop";
    case Activity::returning: return " at its end";
    case Activity::node_collective: return " in the node collective";
    case Activity::condition: return " in wait_until";
    case Activity::grid_barrier: return " in the grid barrier";
    case Activity::grid_collective: return " in the grid collective";
    case Activity::lock: return " in the lock";
    case Activity::semaphore: return " in the semaphore";
    case Activity::event: return " in the event";
    case Activity::channel: return " in the channel";
    case Activity::ring: return " in the ring";
    case Activity::summing: return " in sum_over";
    case Activity::end_of_run: return " at the end of a run";
    case Activity::other_ranks: return " in a collective of ranks";
    case Activity::full_pipe: return " at a full pipe";
    case Activity::empty_pipe: return " at an empty pipe";
  }
  return "";
}

inline std::string wait_place(const Whereabouts& where) {
  return wait_name(where.doing.activity) + source_place(where);
}

/// "node 3", "nodes 3, 4 and 9", or the first few and a count.
inline std::string node_list(const std::vector<unsigned>& nodes) {
  constexpr std::size_t kShown = 6;
  std::string text = joined(nodes.size() == 1 ? "node " : "nodes ", nodes[0]);
  for (std::size_t i = 1; i < nodes.size(); ++i) {
    if (i == kShown) return joined(text, " and ", nodes.size() - kShown, " more");
    text += joined(i + 1 == nodes.size() ? " and " : ", ", nodes[i]);
  }
  return text;
}

/// What a node was found doing, to follow its name.
inline std::string node_state(const NodeReport& report, const FaultSetting& setting) {
  const Whereabouts& where =
      report.first.doing.activity == Activity::unknown ? report.released : report.first;
  const Activity activity = where.doing.activity;
  if (activity == Activity::unknown && setting.silence_means_running)
    return " kept running and reached no wait";
  if (activity == Activity::unknown || activity == Activity::idle)
    return " had already returned from the task";
  if (activity == Activity::running || activity == Activity::looping)
    return " kept running past the deadline" + source_place(where);
  return (activity == Activity::summing ? " was adding terms" : " waited") + wait_place(where);
}

inline std::string node_states(const std::vector<unsigned>& nodes, const Signals& signals,
                               const FaultSetting& setting) {
  std::map<std::string, std::vector<unsigned>> by_state;
  for (const unsigned node : nodes)
    by_state[node_state(signals.nodes[node], setting)].push_back(node);
  std::string text;
  for (const auto& [state, group] : by_state) text += "; " + node_list(group) + state;
  return text;
}

inline bool same_wait(const WaitInfo& a, const WaitInfo& b) {
  return a.activity == b.activity && a.step == b.step && a.first == b.first;
}

/// The nodes that `wait` was for, less those that were in the same wait.
inline std::vector<unsigned> missing_nodes(const WaitInfo& wait, const Signals& signals,
                                           const FaultSetting& setting) {
  std::vector<unsigned> missing;
  for (unsigned node = wait.first; node < setting.nodes && node - wait.first < wait.count; ++node) {
    if (!same_wait(signals.nodes[node].first.doing, wait)) missing.push_back(node);
  }
  return missing;
}

}  // namespace reside::detail
