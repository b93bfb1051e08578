// Measuring a device, and saying whether a resident kernel pays on it. Link reside::probe.
// docs/reference/probe.md describes the sections, the report and the model behind the advice.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <reside/error.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace reside {

struct ProbeOptions {
  /// One primitive at one size, by our name or HeteroSync's.
  struct SyncCase {
    std::string name;
    unsigned blocks = 0;
    unsigned iterations = 0;
  };

  std::string device = "auto";
  std::vector<std::string> sections{};  ///< Empty for all.
  bool quick = false;
  std::optional<std::uint64_t> memory_bytes{};  ///< The most to take for buffers.
  unsigned phases = 96;
  std::uint64_t phase_bytes = 4608 << 10;
  unsigned loads_stores = 1;
  std::optional<SyncCase> sync_case{};  ///< In place of the sync section's sweep.

  /// Called before each row, on the calling thread. An exception from it ends the probe.
  std::function<void(std::size_t done, std::size_t rows, std::string_view doing)> progress{};
};

struct ProbeDevice {
  std::string id;
  std::string name;
  unsigned multiprocessors = 0;
  std::uint64_t memory_bytes = 0;
  std::uint64_t cache_bytes = 0;    ///< The last level.
  std::uint64_t on_chip_bytes = 0;  ///< The state that a resident kernel can keep in shared memory.
  double peak_gb_per_s = 0;         ///< From the memory's clock and width. 0 if unknown.
};

/// The members up to `settings` identify a row in a report.
struct ProbeRow {
  enum class Status { ok, skipped, failed };

  std::string section;
  std::string sweep;
  std::string name;
  std::string way;
  std::map<std::string, std::uint64_t> settings{};

  Status status = Status::ok;
  std::string reason{};  ///< Why it was skipped, or how it failed.
  std::string unit{};    ///< "us" or "GB/s".
  double median = 0;
  double low = 0;   ///< The 10th percentile.
  double high = 0;  ///< The 90th.
  unsigned samples = 0;
  std::map<std::string, double> details{};
};

struct ProbeReport {
  /// Throws an Error that says what is wrong with the text.
  static ProbeReport from_json(std::string_view text);

  std::string to_json() const;
  std::string to_csv() const;
  std::string to_html() const;
  std::string summary() const;

  /// Whether no row had a fault or a wrong result.
  bool passed() const;

  ProbeDevice device;
  bool quick = false;
  double seconds = 0;
  std::vector<std::string> notes;
  std::vector<ProbeRow> rows;
};

/// Throws Error for bad options. A row that can't run, or that fails, says so in the report.
ProbeReport probe(const ProbeOptions& options = {});

/// A loop of dependent steps, whose time goes to memory and synchronisation.
struct Workload {
  /// What a block needs of the step before: results of all blocks, of two, or their sum.
  enum class Exchange { all, neighbours, sum };

  std::uint64_t steps = 1;
  std::uint64_t bytes_per_step = 0;  ///< Read once, and from no cache.
  std::uint64_t state_bytes = 0;     ///< Read and written in every step.
  Exchange exchange = Exchange::all;
  bool host_in_loop = false;  ///< The host waits for each step's result.
};

struct Advice {
  struct Prediction {
    std::string way;                ///< "stream", "graph", "graph_pdl" or "resident".
    std::optional<double> seconds;  ///< For all steps.
    std::string reason;             ///< Why there is no time.
  };

  std::vector<Prediction> predictions;
  std::string way;  ///< The recommended one.
  std::string text;
};

/// Throws Error unless the report has the section "phases".
Advice advise(const ProbeReport& report, const Workload& workload);

struct ProbeChange {
  enum class Kind { same, better, worse, added, removed };

  Kind kind = Kind::same;
  std::optional<ProbeRow> before;
  std::optional<ProbeRow> after;
};

/// An entry for each row that either report measured or failed.
std::vector<ProbeChange> compare(const ProbeReport& before, const ProbeReport& after);

}  // namespace reside
