#include "cli/probe.hpp"

#include <unistd.h>

#include <charconv>
#include <iostream>

#include "probe/driver.hpp"
#include "probe/tables.hpp"
#include "support/files.hpp"
#include "support/output_file.hpp"
#include "support/text.hpp"

namespace reside::cli {
namespace {

using detail::refuse;
using probing::number_text;
using probing::printable;

constexpr std::size_t kMaxReportBytes = 16 << 20;

/// Such as 4096, 0x1000, 4.5MiB or 2.2MB.
std::uint64_t parse_bytes(const char* option, const std::string& text) {
  const std::string lower = detail::lower_case(detail::trimmed(text));
  if (lower.starts_with("0x")) return parse_number<std::uint64_t>(option, lower);
  static const std::map<std::string_view, double> units{
      {"", 1},     {"b", 1},        {"kb", 1e3},     {"mb", 1e6},
      {"gb", 1e9}, {"kib", 0x1p10}, {"mib", 0x1p20}, {"gib", 0x1p30}};
  double amount = 0;
  const auto [rest, error] = std::from_chars(lower.data(), lower.data() + lower.size(), amount);
  const auto unit = units.find(detail::trimmed(rest));
  if (error != std::errc() || unit == units.end() ||
      !(amount >= 0 && amount * unit->second <= 0x1p53) ||
      (unit->second == 1 && amount != std::floor(amount))) {
    refuse("{} takes a number of bytes, such as 4096, 4.5MiB or 2GB, not \"{}\"", option, text);
  }
  return std::llround(amount * unit->second);
}

ProbeReport read_report(const std::string& path) {
  const std::string text = detail::read_file(path, kMaxReportBytes);
  try {
    return ProbeReport::from_json(text);
  } catch (const Error& error) {
    refuse("cannot use {}: {}", path, error.what());
  }
}

/// Redraws one line of a terminal. Elsewhere it writes a line for each section.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() {
    if (terminal_) std::cerr << "\r\x1b[K";
  }

  void show(std::size_t done, std::size_t rows, std::string_view doing) {
    constexpr std::size_t kWidth = 24;
    const std::string section(doing.substr(0, doing.find(' ')));
    if (!terminal_ && section == section_) return;
    section_ = section;
    const std::string bar =
        fmt::format("[{:<{}}] {}/{}", std::string(kWidth * done / rows, '#'), kWidth, done, rows);
    std::cerr << (terminal_ ? fmt::format("\r{} {}\x1b[K", bar, doing)
                            : fmt::format("{} {}\n", bar, section));
  }

 private:
  bool terminal_ = isatty(STDERR_FILENO) != 0 && detail::environment("TERM") != "dumb";
  std::string section_;
};

ProbeOptions options_from(const ProbeFlags& flags) {
  ProbeOptions options{
      .device = flags.device.value_or("auto"), .sections = flags.words, .quick = flags.quick};
  if (flags.memory) options.memory_bytes = parse_bytes("--memory", *flags.memory);
  if (flags.phases) options.phases = parse_number<unsigned>("--phases", *flags.phases);
  if (flags.phase_bytes) options.phase_bytes = parse_bytes("--phase-bytes", *flags.phase_bytes);
  if (flags.loads_stores)
    options.loads_stores = parse_number<unsigned>("--loads-stores", *flags.loads_stores);
  const std::vector<std::string>& words = flags.words;
  if (words.size() < 2 || words[0] != "sync" ||
      std::ranges::count(probing::kSections, words[1]) != 0)
    return options;
  if (words.size() != 5 || flags.loads_stores) {
    refuse(
        "\"{}\" is no section. To time one primitive: reside probe sync NAME LOADS_STORES BLOCKS "
        "ITERATIONS",
        words[1]);
  }
  options.sections = {"sync"};
  options.loads_stores = parse_number<unsigned>("LOADS_STORES", words[2]);
  options.sync_case = {words[1], parse_number<unsigned>("BLOCKS", words[3]),
                       parse_number<unsigned>("ITERATIONS", words[4])};
  return options;
}

ProbeReport measure_or_read(const ProbeFlags& flags, ProbeOptions options) {
  if (flags.report) {
    if (!flags.words.empty() || flags.device || flags.quick || flags.memory || flags.phases ||
        flags.phase_bytes || flags.loads_stores)
      refuse(
          "--report measures nothing, so it takes no section and no option that says how to "
          "measure");
    return read_report(*flags.report);
  }
  ProgressBar bar;
  options.progress = [&](auto... state) { bar.show(state...); };
  ProbeReport report = probe(options);
  if (options.sync_case && report.rows[0].status == ProbeRow::Status::skipped)
    refuse("cannot run {}: {}", options.sync_case->name, report.rows[0].reason);
  return report;
}

/// Also writes the files, and sets the status.
ProbeReport obtain(const ProbeFlags& flags, const ProbeOptions& options, Output& output) {
  const std::array files{std::pair{&flags.out, &ProbeReport::to_json},
                         std::pair{&flags.csv, &ProbeReport::to_csv},
                         std::pair{&flags.html, &ProbeReport::to_html}};
  std::vector<std::filesystem::path> taken;
  if (flags.report) taken.emplace_back(*flags.report);
  std::vector<std::pair<detail::OutputFile, std::string (ProbeReport::*)() const>> outputs;
  for (const auto& [path, format] : files) {
    if (!*path) continue;
    outputs.emplace_back(detail::OutputFile(**path, taken), format);
    taken.emplace_back(**path);
  }
  const ProbeReport report = measure_or_read(flags, options);
  for (const auto& [file, format] : outputs) file.write((report.*format)());
  const auto failed = std::ranges::find(report.rows, ProbeRow::Status::failed, &ProbeRow::status);
  if (failed != report.rows.end()) {
    const std::string error =
        fmt::format("the row {} failed: {}", probing::label(*failed), failed->reason);
    std::cerr << "error: " << printable(error) << '\n';
    output.json["error"] = error;
    output.status = kFailed;
  }
  return report;
}

std::string time_text(double seconds) {
  return seconds >= 1      ? number_text(seconds) + " s"
         : seconds >= 1e-3 ? number_text(seconds * 1e3) + " ms"
                           : number_text(seconds * 1e6) + " us";
}

void say_lines(const Output& output, std::string text) {
  text.pop_back();
  output.say(text);
}

}  // namespace

void list_probe_only_devices(Output& output, std::vector<std::string>& notes) {
  const auto [devices, missing] = probing::list_vulkan_devices();
  output.json["probe_only"] = Json::array();
  for (const ProbeDevice& device : devices) {
    output.say(fmt::format("{} {}, {:.1f} GiB, probe only", device.id, printable(device.name),
                           static_cast<double>(device.memory_bytes) / (1 << 30)));
    output.json["probe_only"].push_back(
        {{"id", device.id}, {"name", device.name}, {"memory_bytes", device.memory_bytes}});
  }
  notes.insert(notes.end(), missing.begin(), missing.end());
}

void probe_device(const ProbeFlags& flags, Output& output) {
  const ProbeReport report = obtain(flags, options_from(flags), output);
  say_lines(output, report.summary());
  if (output.as_json) output.json.update(Json::parse(report.to_json()));
}

void give_advice(const ProbeFlags& flags, const AdviceFlags& asked, Output& output) {
  using enum Workload::Exchange;
  const Workload workload{parse_number<std::uint64_t>("--steps", asked.steps),
                          parse_bytes("--bytes-per-step", asked.bytes_per_step),
                          parse_bytes("--state-bytes", asked.state_bytes),
                          asked.exchange == "all"   ? all
                          : asked.exchange == "sum" ? sum
                                                    : neighbours,
                          asked.host_in_loop};
  if (workload.steps == 0) refuse("--steps must be 1 or more");
  if (!flags.words.empty()) refuse("advise takes no section, but was given \"{}\"", flags.words[0]);
  ProbeOptions options = options_from(flags);
  options.sections = {"phases"};
  const ProbeReport report = obtain(flags, options, output);
  const Advice advice = advise(report, workload);

  probing::Table table{fmt::format("Predicted for {} steps on {} ({})", workload.steps,
                                   report.device.name, report.device.id),
                       {{"way", "in all", "a step"}}};
  std::string reasons;
  output.json["device"] = {{"id", report.device.id}, {"name", report.device.name}};
  for (const auto& [way, seconds, reason] : advice.predictions) {
    Json& entry = output.json["predictions"].emplace_back(Json{{"way", way}, {"seconds", nullptr}});
    if (seconds) {
      entry["seconds"] = *seconds;
      table.lines.push_back(
          {way, time_text(*seconds), time_text(*seconds / static_cast<double>(workload.steps))});
    } else {
      entry["reason"] = reason;
      reasons += fmt::format("  no {}: {}\n", way, printable(reason));
    }
  }
  for (const std::string& note : report.notes) reasons += fmt::format("  {}\n", printable(note));
  output.json["notes"] = report.notes;
  output.json["recommendation"] = advice.way;
  output.json["advice"] = advice.text;
  output.say(fmt::format("{}{}Advice: {}.", to_text(table), reasons, advice.text));
}

void compare_reports(const std::string& before, const std::string& after, Output& output) {
  constexpr std::array kKinds{"same", "better", "worse", "added", "removed"};
  const std::array reports{read_report(before), read_report(after)};
  probing::Table table{"Changes beyond the noise", {{"row", "before", "after", "change", ""}}};
  std::map<std::string, std::size_t> counts;
  for (const char* kind : kKinds) counts[kind] = 0;
  output.json = {{"before", reports[0].device.name},
                 {"after", reports[1].device.name},
                 {"rows", Json::array()}};
  for (const auto& [kind, old, now] : compare(reports[0], reports[1])) {
    const ProbeRow& row = now ? *now : *old;
    const char* verdict = kKinds.at(static_cast<std::size_t>(kind));
    ++counts[verdict];
    const auto measured = [](const auto& side) {
      return side && side->status == ProbeRow::Status::ok;
    };
    const auto figure = [&](const auto& side) {
      return measured(side) ? Json(side->median) : Json();
    };
    output.json["rows"].push_back({{"section", row.section},
                                   {"sweep", row.sweep},
                                   {"name", row.name},
                                   {"way", row.way},
                                   {"settings", row.settings},
                                   {"unit", row.unit},
                                   {"before", figure(old)},
                                   {"after", figure(now)},
                                   {"change", verdict}});
    if (kind != ProbeChange::Kind::better && kind != ProbeChange::Kind::worse) continue;
    const auto shown = [&](const auto& side) {
      return measured(side) ? number_text(side->median) + " " + side->unit : "FAILED";
    };
    table.lines.push_back({probing::label(row), shown(old), shown(now),
                           measured(old) && measured(now)
                               ? fmt::format("{:+.0f}%", 100 * (now->median / old->median - 1))
                               : "",
                           verdict});
  }
  output.json["counts"] = counts;
  output.say(printable(fmt::format("Before: {}, on {}", before, reports[0].device.name)));
  output.say(printable(fmt::format("After:  {}, on {}", after, reports[1].device.name)));
  if (table.lines.size() > 1) say_lines(output, to_text(table));
  output.say(fmt::format(
      "{} rows are better, {} worse and {} within the noise; {} were measured only before, and {} "
      "only after.",
      counts["better"], counts["worse"], counts["same"], counts["removed"], counts["added"]));
}

}  // namespace reside::cli
