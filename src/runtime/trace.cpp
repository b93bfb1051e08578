#include "runtime/trace.hpp"

#include <cstring>
#include <nlohmann/json.hpp>
#include <reside/detail/fault_text.hpp>

#include "support/text.hpp"

namespace reside::detail {
namespace {

using Json = nlohmann::ordered_json;
using Kind = TraceEvent::Kind;

std::string name_of(const TraceEvent& event, const Interface& interface) {
  if (event.kind == Kind::task) return task_name(interface, event.which);
  if (event.kind == Kind::wait)
    return joined("wait", wait_name(static_cast<Activity>(event.which)));
  return {event.name, strnlen(event.name, sizeof(event.name))};
}

struct Timeline {
  explicit Timeline(const LoadedKernel& loaded) {
    const std::size_t room = kTraceEvents / loaded.nodes();
    for (const Tally& tally : loaded.tallies()) {
      const std::size_t first = room * nodes.size();
      std::vector<TraceEvent>& events =
          nodes.emplace_back(std::min<std::size_t>(tally.traced, room));
      dropped += tally.traced - events.size();
      loaded.read_trace(events, first);
      std::erase_if(events, [](const TraceEvent& event) { return event.begin_ns == 0; });
      for (const TraceEvent& event : events) {
        begin_ns = std::min(begin_ns, event.begin_ns);
        end_ns = std::max({end_ns, event.begin_ns, event.end_ns});
      }
    }
  }

  std::vector<std::vector<TraceEvent>> nodes;
  u64 begin_ns = ~u64{0};
  u64 end_ns = 0;
  u64 dropped = 0;
};

}  // namespace

std::string task_name(const Interface& interface, u64 index) {
  const auto task = std::ranges::find(interface.tasks, index, &Interface::Task::index);
  return task == interface.tasks.end() ? "init" : task->name;
}

std::string chrome_trace(const LoadedKernel& loaded, const std::string& program,
                         const Interface& interface) {
  if (!loaded.is_traced())
    refuse("the mesh has no trace. Set program.debugging().trace before you load it.");
  const Timeline timeline(loaded);
  std::string text;
  const auto add = [&](const Json& event) {
    text += text.empty() ? "\n" : ",\n";
    text += event.dump(-1, ' ', false, Json::error_handler_t::replace);
  };
  const auto microseconds = [](u64 nanoseconds) { return static_cast<double>(nanoseconds) / 1e3; };
  add({{"ph", "M"}, {"name", "process_name"}, {"pid", 1}, {"args", {{"name", program}}}});
  for (std::size_t node = 0; node < timeline.nodes.size(); ++node) {
    // Viewers give thread 0, and the thread whose id is the process's, meanings of their own.
    const std::size_t track = node + 2;
    add({{"ph", "M"},
         {"name", "thread_name"},
         {"pid", 1},
         {"tid", track},
         {"args", {{"name", joined("node ", node)}}}});
    for (const TraceEvent& event : timeline.nodes[node]) {
      constexpr std::array kCategories{"task", "wait", "region"};
      Json facts{{"ticket", ticket_or_0(event.ticket)}};
      if (event.line != 0) facts["line"] = event.line;
      if (event.end_ns == 0) facts["unfinished"] = true;
      const u64 end_ns =
          event.end_ns == 0 ? timeline.end_ns : std::max(event.end_ns, event.begin_ns);
      add({{"ph", "X"},
           {"name", name_of(event, interface)},
           {"cat", kCategories.at(static_cast<std::size_t>(event.kind))},
           {"pid", 1},
           {"tid", track},
           {"ts", microseconds(event.begin_ns - timeline.begin_ns)},
           {"dur", microseconds(end_ns - event.begin_ns)},
           {"args", facts}});
    }
  }
  return fmt::format(
      R"({{"displayTimeUnit":"ns","otherData":{{"dropped_events":{}}},"traceEvents":[{}{}]}}{})",
      timeline.dropped, text, '\n', '\n');
}

}  // namespace reside::detail
