// A report as tables of text, which the terminal and the page both show.
#pragma once

#include <array>
#include <reside/probe.hpp>
#include <tuple>

namespace reside::probing {

constexpr std::array<std::string_view, 6> kSections{"bandwidth", "dispatch",  "phases",
                                                    "sync",      "constants", "tasks"};
constexpr std::array<std::string_view, 3> kStatuses{"ok", "skipped", "failed"};

using Identity = std::tuple<std::string, std::string, std::string, std::string,
                            std::map<std::string, std::uint64_t>>;

inline Identity identity(const ProbeRow& row) {
  return {row.section, row.sweep, row.name, row.way, row.settings};
}

/// 0 if the row has no such setting.
inline std::uint64_t setting(const ProbeRow& row, const std::string& name) {
  return row.settings.contains(name) ? row.settings.at(name) : 0;
}

/// Such as "4.5 MiB".
std::string bytes_text(std::uint64_t bytes);

/// Three significant digits, or all whole ones.
std::string number_text(double number);

/// Such as "phases steps sum graph bytes=0 steps=512".
std::string label(const ProbeRow& row);

/// Text from a report, with nothing left that a terminal would act on.
std::string printable(std::string_view text);

struct Table {
  std::string title;
  std::vector<std::vector<std::string>> lines;  ///< The first has the headings.
  bool long_form = false;                       ///< Too long for the terminal.
};

struct SectionView {
  std::vector<Table> tables;
  std::vector<std::string> findings;  ///< Conclusions, and why rows were skipped or failed.
};

/// Empty for a section that the report lacks.
SectionView view_of(const ProbeReport& report, std::string_view section);

/// The device, and how to read the tables.
std::vector<std::string> preamble(const ProbeReport& report);

/// In columns, the first to the left and the others to the right.
std::string to_text(const Table& table);

}  // namespace reside::probing
