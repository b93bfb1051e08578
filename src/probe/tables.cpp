#include "probe/tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace reside::probing {
namespace {

using Status = ProbeRow::Status;
using Describe = std::string (*)(const ProbeRow&);

std::string name(const ProbeRow& row) { return row.name; }
std::string way(const ProbeRow& row) { return row.way; }
std::string unit(const ProbeRow& row) { return row.unit; }
std::string bytes(const ProbeRow& row) { return bytes_text(setting(row, "bytes")); }
std::string chunk(const ProbeRow& row) { return bytes_text(setting(row, "chunk_bytes")); }
std::string blocks(const ProbeRow& row) { return std::to_string(setting(row, "blocks")); }
std::string shape(const ProbeRow& row) {
  return fmt::format("{} x {}", blocks(row), setting(row, "threads"));
}
std::string phases(const ProbeRow& row) {
  return fmt::format("{}, {} of {}", row.name, setting(row, "steps"), bytes(row));
}
std::string step(const ProbeRow& row) {
  return fmt::format("{}, {}, {}", row.name, bytes(row), bytes_text(setting(row, "state_bytes")));
}

struct Layout {
  std::string_view section;
  std::string_view sweep;
  const char* title;
  const char* corner;
  Describe line;
  Describe column;
};

constexpr std::array kLayouts{
    Layout{"bandwidth", "shape", "GB/s over all the data; scale counts bytes read and written",
           "blocks x threads", shape, name},
    Layout{"bandwidth", "chunk", "GB/s by the chunk that a block reads", "chunk", chunk, name},
    Layout{"bandwidth", "size", "GB/s in passes over a working set", "working set", bytes, name},
    Layout{"bandwidth", "cold", "GB/s of cold reads, with the cost of each launch", "a launch",
           bytes, way},
    Layout{"dispatch", "dispatch", "Microseconds a step", "kernel", name, way},
    Layout{"phases", "phases", "Microseconds a phase", "phases", phases, way},
    Layout{"phases", "steps", "Microseconds a step, from which the advice is read",
           "exchange, streamed, state", step, way},
    Layout{"sync", "barriers", "Microseconds for an exchange and its barrier", "blocks", name,
           blocks},
    Layout{"sync", "locks", "Microseconds for each entry to a lock", "blocks", name, blocks},
    Layout{"constants", "build", "Getting the program's image", "build", name, unit},
    Layout{"constants", "run", "The same arithmetic", "values", name, unit},
    Layout{"tasks", "latency", "From submit to the result", "call", name, unit},
    Layout{"tasks", "throughput", "Time for each independent task", "submitted", name, unit}};

std::string cell(const ProbeRow& row) {
  if (row.status != Status::ok) return row.status == Status::failed ? "FAILED" : "n/a";
  return fmt::format("{} ±{:.0f}%", number_text(row.median),
                     50 * (row.high - row.low) / row.median);
}

Table pivot(const ProbeReport& report, const Layout& layout) {
  Table table{layout.title, {{layout.corner}}, layout.sweep == "steps"};
  std::map<std::string, std::size_t> lines;
  std::map<std::string, std::size_t> columns;
  const auto put = [&](const ProbeRow& row, const std::string& heading, std::string text) {
    constexpr std::size_t kMostColumns = 32;
    if (columns.size() == kMostColumns && !columns.contains(heading)) return;
    const auto line = lines.try_emplace(layout.line(row), lines.size() + 1).first;
    const auto column = columns.try_emplace(heading, columns.size() + 1).first;
    table.lines.resize(lines.size() + 1, {line->first});
    for (const std::size_t at : {std::size_t{0}, line->second})
      table.lines[at].resize(columns.size() + 1);
    table.lines[0][column->second] = heading;
    table.lines[line->second][column->second] = std::move(text);
  };
  for (const ProbeRow& row : report.rows) {
    if (row.section != layout.section || row.sweep != layout.sweep) continue;
    put(row, layout.column(row), cell(row));
    for (const char* tail : {"min", "p99", "p999", "max"}) {
      if (row.sweep == "latency" && row.details.contains(tail))
        put(row, tail, number_text(row.details.at(tail)));
    }
  }
  for (auto& line : table.lines) line.resize(columns.size() + 1);
  return table;
}

void add_best_read(const ProbeReport& report, std::vector<std::string>& findings) {
  const ProbeRow* best = nullptr;
  for (const ProbeRow& row : report.rows) {
    if (row.sweep == "shape" && row.name != "scale" && row.status == Status::ok &&
        (best == nullptr || row.median > best->median))
      best = &row;
  }
  if (best == nullptr) return;
  const double peak = report.device.peak_gb_per_s;
  findings.push_back(
      fmt::format("The best read of {} is {} with {}: {} GB/s, {}.", bytes(*best), best->name,
                  shape(*best), number_text(best->median),
                  peak == 0 ? "of an unknown peak"
                            : fmt::format("{:.0f}% of the peak", 100 * best->median / peak)));
}

/// Empty for most rows.
std::string finding(const ProbeRow& row) {
  const auto detail = [&](const char* key) {
    return row.details.contains(key) ? row.details.at(key) : 0;
  };
  if (row.status == Status::failed) return fmt::format("FAILED {}: {}", label(row), row.reason);
  if (row.status == Status::skipped) return "n/a: " + row.reason;
  if (row.sweep == "phases" && row.way == "resident") {
    const double stale = detail("stale_tokens");
    const bool fenced = row.name == "fenced";
    return fmt::format("{} fences, {:.0f} of {:.0f} tokens were stale{}.",
                       fenced ? "With" : "Without", stale, detail("checked_tokens"),
                       fenced       ? ""
                       : stale != 0 ? ": this device needs them"
                                    : ", which doesn't prove that it never needs them");
  }
  if (row.name == "compile") {
    const std::string code = row.details.contains("code_hash_set") ? "The machine code differs"
                             : row.details.contains("code_size_set")
                                 ? fmt::format("The machine code's size goes from {:.0f} to {:.0f}",
                                               detail("code_size_unset"), detail("code_size_set"))
                                 : "The driver tells nothing of its machine code";
    return fmt::format(
        "Element 0 is {:.0f} with no constant set, and {:.0f} with 6, 3 and true. {}.",
        detail("first_element_unset"), detail("first_element_set"), code);
  }
  if (detail("gain") != 0)
    return fmt::format("Constants are {:.2f} times as fast as arguments.", detail("gain"));
  return "";
}

std::size_t width(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

std::string number_text(double number) {
  return fmt::format("{:.{}f}", number, number >= 100 ? 0 : number >= 10 ? 1 : number >= 1 ? 2 : 3);
}

std::string bytes_text(std::uint64_t bytes) {
  auto amount = static_cast<double>(bytes);
  for (const char* suffix : {"B", "KiB", "MiB"}) {
    if (amount < 1024) return fmt::format("{:g} {}", std::round(amount * 10) / 10, suffix);
    amount /= 1024;
  }
  return fmt::format("{:g} GiB", std::round(amount * 10) / 10);
}

std::string label(const ProbeRow& row) {
  std::string text =
      fmt::format("{} {}{} {}", row.section, row.sweep == row.section ? "" : row.sweep + " ",
                  row.name, row.way);
  for (const auto& [key, value] : row.settings) text += fmt::format(" {}={}", key, value);
  return text;
}

std::string printable(std::string_view text) {
  std::string shown;
  for (const unsigned char byte : text) {
    const bool second_of_c1 = byte >= 0x80 && byte < 0xa0 && shown.ends_with('\xc2');
    if (second_of_c1) shown.pop_back();
    shown += byte < ' ' || byte == 0x7f || second_of_c1 ? ' ' : static_cast<char>(byte);
  }
  return shown;
}

SectionView view_of(const ProbeReport& report, std::string_view section) {
  SectionView view;
  for (const Layout& layout : kLayouts) {
    if (layout.section != section) continue;
    if (Table table = pivot(report, layout); table.lines.size() > 1) view.tables.push_back(table);
  }
  if (section == "bandwidth") add_best_read(report, view.findings);
  std::map<std::string, int> seen{{"", 1}};
  for (const ProbeRow& row : report.rows) {
    if (row.section == section && seen[finding(row)]++ == 0) view.findings.push_back(finding(row));
  }
  return view;
}

std::vector<std::string> preamble(const ProbeReport& report) {
  const ProbeDevice& device = report.device;
  std::vector<std::string> lines{
      fmt::format(
          "{} ({}): {} {}, {} of memory{}{}", device.name, device.id, device.multiprocessors,
          device.id == "cpu" ? "cores" : "multiprocessors", bytes_text(device.memory_bytes),
          device.cache_bytes == 0 ? "" : ", " + bytes_text(device.cache_bytes) + " of cache",
          device.peak_gb_per_s == 0 ? "" : fmt::format(", peak {:.0f} GB/s", device.peak_gb_per_s)),
      fmt::format("A {} probe of {:.1f} s. Figures are medians, ± half of the way from the 10th to "
                  "the 90th percentile.",
                  report.quick ? "quick" : "full", report.seconds)};
  lines.insert(lines.end(), report.notes.begin(), report.notes.end());
  return lines;
}

std::string to_text(const Table& table) {
  constexpr std::size_t kWidest = 100;
  std::vector<std::size_t> widths(table.lines[0].size());
  for (const auto& line : table.lines) {
    for (std::size_t i = 0; i < line.size(); ++i)
      widths[i] = std::max(widths[i], std::min(width(printable(line[i])), kWidest));
  }
  std::string text = printable(table.title) + "\n";
  for (const auto& line : table.lines) {
    for (std::size_t i = 0; i < line.size(); ++i) {
      const std::string shown = printable(line[i]);
      const std::string gap(widths[i] - std::min(widths[i], width(shown)), ' ');
      text.append("  ").append(i == 0 ? shown + gap : gap + shown);
    }
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  }
  return text;
}

}  // namespace reside::probing

std::string reside::ProbeReport::summary() const {
  using namespace probing;
  std::string text;
  for (const std::string& line : preamble(*this)) text += printable(line) + "\n";
  for (const std::string_view section : kSections) {
    const SectionView view = view_of(*this, section);
    if (view.tables.empty() && view.findings.empty()) continue;
    text += fmt::format("\n== {} ==\n", section);
    for (const Table& table : view.tables) {
      if (!table.long_form) text += to_text(table) + "\n";
    }
    for (const std::string& line : view.findings) text += printable(line) + "\n";
    if (view.findings.empty()) text.pop_back();
  }
  return text;
}
