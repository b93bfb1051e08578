// A report for other programs: JSON, which can be read back, and CSV.
#include <nlohmann/json.hpp>
#include <set>

#include "probe/tables.hpp"
#include "support/text.hpp"

namespace reside {
namespace {

using detail::refuse;
using probing::kSections;
using probing::kStatuses;
using Status = ProbeRow::Status;

// Reading takes the sorted kind, whose objects don't slow down with many keys.
using Parsed = nlohmann::json;
using Written = nlohmann::ordered_json;

constexpr const char* kFormat = "reside-probe";
constexpr unsigned kVersion = 1;

/// A value of a report, which can say where it stands if it is not what it should be.
class Entry {
 public:
  Entry(const Parsed& value, std::string path) : value_(value), path_(std::move(path)) {}

  void require(bool holds, std::string_view what) const {
    if (!holds) refuse("{} must be {}", probing::printable(path_), what);
  }

  bool has(const std::string& key) const { return value_.contains(key); }

  Entry operator[](const std::string& key) const {
    require(value_.is_object(), "an object");
    const std::string path = path_.empty() ? key : path_ + "." + key;
    if (!has(key)) refuse("{} is missing", path);
    return {value_[key], path};
  }

  std::vector<std::string> keys() const {
    require(value_.is_object(), "an object");
    std::vector<std::string> all;
    for (const auto& item : value_.items()) all.push_back(item.key());
    return all;
  }

  std::vector<Entry> items() const {
    require(value_.is_array(), "a list");
    std::vector<Entry> all;
    for (const Parsed& item : value_)
      all.emplace_back(item, fmt::format("{}[{}]", path_, all.size()));
    return all;
  }

  std::string text() const {
    require(value_.is_string(), "a string");
    return value_.get<std::string>();
  }

  bool flag() const {
    require(value_.is_boolean(), "true or false");
    return value_.get<bool>();
  }

  double number(double least = 0) const {
    constexpr double kMost = 1e18;
    require(value_.is_number() && value_.get<double>() >= least && value_.get<double>() <= kMost,
            fmt::format("a number from {:g} to {:g}", least, kMost));
    return value_.get<double>();
  }

  template <class Whole>
  Whole whole() const {
    const double found = value_.is_number() ? value_.get<double>() : -1;
    const double most = std::min(static_cast<double>(std::numeric_limits<Whole>::max()), 0x1p53);
    require(found >= 0 && found <= most && found == std::floor(found),
            "a whole number with no sign");
    return static_cast<Whole>(found);
  }

 private:
  const Parsed& value_;
  std::string path_;
};

ProbeRow read_row(const std::string& section, const Entry& entry) {
  ProbeRow row{section, entry["sweep"].text(), entry["name"].text(), entry["way"].text()};
  for (const std::string& key : entry["settings"].keys())
    row.settings[key] = entry["settings"][key].whole<std::uint64_t>();
  const auto* status = std::ranges::find(kStatuses, entry["status"].text());
  entry["status"].require(status != kStatuses.end(), "ok, skipped or failed");
  row.status = static_cast<Status>(status - kStatuses.begin());
  row.unit = entry["unit"].text();
  entry["unit"].require(row.unit == "us" || row.unit == "GB/s", "us or GB/s");
  for (const std::string& key : entry["details"].keys())
    row.details[key] = entry["details"][key].number();
  if (row.status != Status::ok) {
    row.reason = entry["reason"].text();
    return row;
  }
  constexpr double kLeast = 1e-12;
  row.median = entry["median"].number(kLeast);
  row.low = entry["low"].number(kLeast);
  row.high = entry["high"].number(kLeast);
  row.samples = entry["samples"].whole<unsigned>();
  entry["median"].require(row.low <= row.median && row.median <= row.high, "between low and high");
  return row;
}

Parsed parse(std::string_view text) {
  constexpr int kDeepest = 16;
  try {
    return Parsed::parse(text, [](int depth, Parsed::parse_event_t /*event*/, Parsed& /*value*/) {
      if (depth > kDeepest) refuse("it is nested too deeply to be a report");
      return true;
    });
  } catch (const Parsed::exception& error) {
    const std::string_view why = error.what();
    constexpr std::size_t kLongest = 200;
    refuse("it is cut short, or is not JSON in UTF-8: {}",
           probing::printable(why.substr(why.find(' ') + 1, kLongest)));
  }
}

Written write_row(const ProbeRow& row) {
  Written out{{"sweep", row.sweep},
              {"name", row.name},
              {"way", row.way},
              {"settings", row.settings},
              {"status", kStatuses.at(static_cast<std::size_t>(row.status))},
              {"unit", row.unit}};
  if (row.status == Status::ok) {
    out.update(
        {{"median", row.median}, {"low", row.low}, {"high", row.high}, {"samples", row.samples}});
  } else {
    out["reason"] = row.reason;
  }
  out["details"] = row.details;
  return out;
}

/// A spreadsheet would run a cell that starts like a formula.
std::string csv_text(std::string_view text) {
  std::string cell = probing::printable(text);
  if (detail::trimmed(cell).find_first_of("=+-@") == 0) cell.insert(cell.begin(), '\'');
  if (cell.find_first_of("\",;") == std::string::npos) return cell;
  std::string quoted = "\"";
  for (const char letter : cell) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

}  // namespace

ProbeReport ProbeReport::from_json(std::string_view text) {
  const Parsed parsed = parse(text);
  if (!parsed.contains("format") || parsed["format"] != kFormat)
    refuse("it is not a report of `reside probe`, which has \"format\": \"{}\"", kFormat);
  const Entry top(parsed, "");
  if (const auto version = top["version"].whole<unsigned>(); version != kVersion) {
    refuse(
        "it has format version {}, and this Reside reads version {}. Use a newer one, or measure "
        "again.",
        version, kVersion);
  }
  ProbeReport report;
  const Entry device = top["device"];
  report.device = {device["id"].text(),
                   device["name"].text(),
                   device["multiprocessors"].whole<unsigned>(),
                   device["memory_bytes"].whole<std::uint64_t>(),
                   device["cache_bytes"].whole<std::uint64_t>(),
                   device["on_chip_bytes"].whole<std::uint64_t>(),
                   device["peak_gb_per_s"].number()};
  report.quick = top["quick"].flag();
  report.seconds = top["seconds"].number();
  for (const Entry& note : top["notes"].items()) report.notes.push_back(note.text());
  const Entry sections = top["sections"];
  for (const std::string& key : sections.keys())
    sections[key].require(std::ranges::count(kSections, key) != 0, "a section of the probe");
  std::set<probing::Identity> seen;
  for (const std::string_view name : kSections) {
    const std::string section(name);
    if (!sections.has(section)) continue;
    for (const Entry& entry : sections[section].items()) {
      report.rows.push_back(read_row(section, entry));
      entry.require(seen.insert(probing::identity(report.rows.back())).second,
                    "the only row of its name, way and settings");
    }
  }
  return report;
}

std::string ProbeReport::to_json() const {
  Written out{{"format", kFormat},
              {"version", kVersion},
              {"device",
               {{"id", device.id},
                {"name", device.name},
                {"multiprocessors", device.multiprocessors},
                {"memory_bytes", device.memory_bytes},
                {"cache_bytes", device.cache_bytes},
                {"on_chip_bytes", device.on_chip_bytes},
                {"peak_gb_per_s", device.peak_gb_per_s}}},
              {"quick", quick},
              {"seconds", seconds},
              {"passed", passed()},
              {"notes", notes},
              {"sections", Written::object()}};
  for (const ProbeRow& row : rows) out["sections"][row.section].push_back(write_row(row));
  return out.dump(2, ' ', false, Written::error_handler_t::replace) + "\n";
}

std::string ProbeReport::to_csv() const {
  constexpr std::array kSettings{"bytes", "state_bytes",  "chunk_bytes", "blocks", "threads",
                                 "steps", "loads_stores", "iterations",  "rounds", "calls"};
  std::string csv = fmt::format(
      "device,section,sweep,name,way,{},status,unit,median,low,high,samples,details,reason\n",
      fmt::join(kSettings, ","));
  for (const ProbeRow& row : rows) {
    for (const std::string* text : {&device.name, &row.section, &row.sweep, &row.name, &row.way})
      csv += csv_text(*text) + ",";
    for (const char* key : kSettings)
      csv += row.settings.contains(key) ? fmt::format("{},", row.settings.at(key)) : ",";
    std::string details;
    for (const auto& [key, value] : row.details) details += fmt::format("{}={:.10g} ", key, value);
    csv += fmt::format(
        "{},{},{},{},{}\n", kStatuses.at(static_cast<std::size_t>(row.status)), csv_text(row.unit),
        row.status == Status::ok
            ? fmt::format("{:.6g},{:.6g},{:.6g},{}", row.median, row.low, row.high, row.samples)
            : ",,,",
        csv_text(detail::trimmed(details)), csv_text(row.reason));
  }
  return csv;
}

}  // namespace reside
