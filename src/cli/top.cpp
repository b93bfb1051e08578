// `reside top`.
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <thread>

#include "cli/commands.hpp"
#include "runtime/monitor.hpp"
#include "support/text.hpp"

namespace reside::cli {
namespace {

namespace fs = std::filesystem;
using detail::MonitorRow;
using detail::MonitorTable;

/// By process and serial.
using Rows = std::map<std::pair<int, std::uint64_t>, MonitorRow>;

/// A process may end, or close a file, at any point.
void add_rows(const fs::path& process, Rows& rows) {
  struct stat facts{};
  if (stat(process.c_str(), &facts) != 0 || facts.st_uid != geteuid()) return;
  const std::string wanted = fmt::format("/memfd:{} (deleted)", detail::kMonitorName);
  std::error_code gone;
  for (fs::directory_iterator file(process / "fd", gone); file != fs::directory_iterator();
       file.increment(gone)) {
    if (fs::read_symlink(*file, gone) != wanted) continue;
    const auto table = std::make_unique<MonitorTable>();
    std::ifstream(file->path()).read(reinterpret_cast<char*>(table.get()), sizeof(MonitorTable));
    if (table->version != detail::kMonitorVersion ||
        std::to_string(table->process) != process.filename())
      continue;
    for (const MonitorRow& row : table->rows) {
      if (row.kind >= MonitorRow::Kind::mesh) rows[{table->process, row.serial}] = row;
    }
  }
}

Rows read_rows(std::optional<unsigned> only) {
  Rows rows;
  for (const fs::directory_entry& process : fs::directory_iterator("/proc")) {
    if (!only || process.path().filename() == std::to_string(*only)) add_rows(process, rows);
  }
  return rows;
}

/// Another process wrote it, so it gets no say over the terminal.
template <std::size_t N>
std::string plain_text(const char (&text)[N]) {
  std::string plain(text, std::ranges::find(text, '\0'));
  std::ranges::replace_if(
      plain, [](unsigned char letter) { return std::iscntrl(letter) != 0; }, '?');
  return plain;
}

void report_row(int process, const MonitorRow& before, const MonitorRow& now, Seconds time,
                Output& output) {
  const char* const state = now.state == MonitorRow::State::parked    ? "parked"
                            : now.state == MonitorRow::State::running ? "running"
                                                                      : "faulted";
  const double rate =
      static_cast<double>(now.tasks - std::min(before.tasks, now.tasks)) / time.count();
  Json entry{{"process", process},
             {"name", plain_text(now.name)},
             {"device", plain_text(now.device)},
             {"state", state},
             {"tasks_per_second", rate}};
  std::string rest;
  if (now.kind == MonitorRow::Kind::mesh) {
    const double busy = std::min<double>(
        static_cast<double>(now.busy_ns - before.busy_ns) * 1e-9 / time.count(), now.nodes);
    entry.update({{"nodes", now.nodes}, {"busy_nodes", busy}, {"fault", plain_text(now.fault)}});
    rest = fmt::format("{:.1f} of {} nodes busy  {}", busy, now.nodes, plain_text(now.fault));
  } else {
    entry.update({{"missed", now.missed}, {"pipes", Json::array()}});
    for (const auto& [records, capacity] : now.pipes) {
      if (capacity == 0) break;
      entry["pipes"].push_back({{"records", records}, {"capacity", capacity}});
      rest += fmt::format("pipe {} of {}  ", records, capacity);
    }
    if (now.missed != 0) rest += fmt::format("{} missed ticks", now.missed);
  }
  output.say(fmt::format("{:>8}  {:<28}{:<9}{:<9}{:>10.0f}  {}", process, plain_text(now.name),
                         plain_text(now.device), state, rate, detail::trimmed(rest)));
  output.json[now.kind == MonitorRow::Kind::mesh ? "meshes" : "services"].push_back(
      std::move(entry));
}

}  // namespace

void show_meshes(std::optional<unsigned> process, Seconds interval, Output& output) {
  using Clock = std::chrono::steady_clock;
  const bool goes_on = !output.as_json && isatty(STDOUT_FILENO) != 0;
  Rows before = read_rows(process);
  if (process && before.empty()) detail::refuse("no process {} of yours has a mesh", *process);
  Clock::time_point then = Clock::now();
  for (;;) {
    std::this_thread::sleep_for(interval);
    Rows rows = read_rows(process);
    const Clock::time_point now = Clock::now();
    const Seconds time = now - std::exchange(then, now);
    output.json = {{"meshes", Json::array()}, {"services", Json::array()}};
    output.say(fmt::format("{}{:>8}  {:<28}{:<9}{:<9}{:>10}", goes_on ? "\x1b[H\x1b[J" : "",
                           "process", "mesh or service", "device", "state", "tasks/s"));
    for (const auto& [key, row] : rows)
      report_row(key.first, before.contains(key) ? before.at(key) : row, row, time, output);
    before = std::move(rows);
    if (!goes_on) return;
  }
}

}  // namespace reside::cli
