// What `reside top` reads: a table in a file that has no name and lies in memory. Only the
// process's own user can open it, through /proc, and it ends with the process.
#pragma once

#include <atomic>
#include <reside/detail/abi/base.hpp>
#include <string_view>

namespace reside::detail {

constexpr const char* kMonitorName = "reside-monitor";
constexpr u32 kMonitorVersion = 1;

/// A reader may see a row half updated, which only spoils one sample.
struct MonitorRow {
  enum class Kind : u32 { unused, claimed, mesh, service };
  enum class State : u32 { parked, running, faulted };

  struct Pipe {
    u32 records;
    u32 capacity;  ///< 0 past the last.
  };

  Kind kind;
  State state;
  u64 serial;  ///< Tells a row from an earlier one in its place.
  char name[64];
  char device[16];
  char fault[160];
  u32 nodes;
  u64 tasks;  ///< That have ended. For a service, its runs.
  u64 missed;
  u64 busy_ns;    ///< Summed over the nodes, from samples.
  Pipe pipes[9];  ///< A service's, in the order of its arguments.
};

struct MonitorTable {
  u32 version;
  i32 process;  ///< A forked child has its parent's file too.
  MonitorRow rows[512];
};

/// A row of this process's table, or if that is full, one that nobody sees. One thread at a time
/// may update it.
class Monitored {
 public:
  Monitored(MonitorRow::Kind kind, std::string_view name, std::string_view device, unsigned nodes);
  ~Monitored();
  Monitored(const Monitored&) = delete;
  Monitored& operator=(const Monitored&) = delete;

  MonitorRow* operator->() const { return row_; }

  /// Keeps its first line.
  void note_fault(std::string_view message) const;

 private:
  MonitorRow unseen_{};
  MonitorRow* row_ = &unseen_;
};

}  // namespace reside::detail
