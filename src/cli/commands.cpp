// The commands that run nothing, and what all commands share.
#include "cli/commands.hpp"

#include <cmath>

#include "cli/probe.hpp"
#include "compile/manifest.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace reside::cli {

using detail::refuse;

/// The files of examples/hello. The build generates this.
const Program::Files& starter_files();

Json to_json(const Fault& fault) {
  constexpr std::array kKinds{"deadline",  "divergence", "access",         "usage", "device",
                              "assertion", "deadlock",   "stack_overflow", "crash"};
  return {{"kind", kKinds.at(static_cast<std::size_t>(fault.kind()))},
          {"node", fault.node()},
          {"ticket", fault.ticket()},
          {"file", fault.file()},
          {"line", fault.line()}};
}

void Output::say(const std::string& line) const {
  if (as_json) return;
  fmt::print("{}{}\n", prefix, line);
  std::fflush(stdout);
}

Json to_json(const Value& value) {
  return std::visit(
      [&]<class T>(T held) -> Json {
        if constexpr (std::is_same_v<T, std::monostate>) {
          return nullptr;
        } else if constexpr (std::is_floating_point_v<T>) {
          // Through its shortest text, so that the float32 0.1 doesn't become 0.10000000149011612.
          return std::isfinite(held) ? Json::parse(to_string(value))
                                     : Json(std::isnan(held) ? "nan" : to_string(value));
        } else {
          return held;
        }
      },
      value.variant());
}

Program ProgramOptions::open(const std::string& from) const {
  Program program = Program::open(from);
  program.debugging() = debugging;
  Manifest& manifest = program.manifest();
  if (!nodes.empty())
    manifest.nodes =
        nodes == "fit" ? std::nullopt : std::optional(parse_number<unsigned>("--nodes", nodes));
  if (!warps.empty()) manifest.warps = parse_number<unsigned>("--warps", warps);
  for (const std::string_view setting : settings) {
    const std::size_t equals = setting.find('=');
    if (equals == std::string_view::npos) refuse("--set takes NAME=VALUE, not \"{}\"", setting);
    manifest.constants[std::string(detail::trimmed(setting.substr(0, equals)))] =
        detail::parse_setting(setting.substr(equals + 1));
  }
  return program;
}

std::string ProgramOptions::device_for(const std::string& asked) const {
  return (debugging.debug || debugging.sanitize) && detail::lower_case(asked) == "auto" ? "cpu"
                                                                                        : asked;
}

void list_devices(Output& output) {
  DeviceList list = Device::list();
  const std::string chosen = Device::open().info().id;
  for (const DeviceInfo& device : list.devices) {
    output.say(fmt::format("{:<7} {}, {} {}, {:.1f} GiB, target {}{}", device.id, device.name,
                           device.multiprocessors, device.id == "cpu" ? "cores" : "multiprocessors",
                           static_cast<double>(device.memory_bytes) / (1 << 30), device.target,
                           device.id == chosen ? " (auto takes this one)" : ""));
    output.json["devices"].push_back({{"id", device.id},
                                      {"name", device.name},
                                      {"target", device.target},
                                      {"multiprocessors", device.multiprocessors},
                                      {"memory_bytes", device.memory_bytes}});
  }
  list_probe_only_devices(output, list.notes);
  for (const std::string& note : list.notes) output.say("note: " + note);
  output.json["auto"] = chosen;
  output.json["notes"] = list.notes;
}

void create_program(const std::string& folder, Output& output) {
  namespace fs = std::filesystem;
  std::error_code error;
  if (fs::exists(folder, error) &&
      !(fs::is_directory(folder, error) && fs::is_empty(folder, error))) {
    refuse("{} exists already. Choose another name, or remove it.", folder);
  }
  fs::create_directories(folder, error);
  if (error) refuse("cannot create the folder \"{}\": {}", folder, error.message());
  for (const auto& [name, text] : starter_files())
    detail::publish_file(fs::path(folder) / name, text);
  output.say(
      fmt::format("Created {0}/program.toml and {0}/program.cpp. Try:\n  reside run {0} --task "
                  "add:2,3 --task sum_of_squares:1000",
                  folder));
  output.json["folder"] = folder;
}

void build_program(const ProgramOptions& options, const std::string& target, Output& output) {
  const Program program = options.open(options.folder);
  const std::string chosen =
      target.empty() ? Device::open(options.device_for("auto")).info().target : target;
  const Interface interface = program.build(chosen);
  output.say(fmt::format("{} for {}: {}", program.manifest().name, chosen,
                         interface.cached ? "found in the cache" : "compiled"));
  output.json = {{"name", program.manifest().name}, {"target", chosen},
                 {"cached", interface.cached},      {"tasks", Json::object()},
                 {"constants", Json::object()},     {"backends", program.manifest().backends}};
  if (interface.init) output.say("  " + to_string(*interface.init));
  for (const Interface::Task& task : interface.tasks) {
    output.say("  task " + to_string(task));
    output.json["tasks"][task.name] = to_string(task);
  }
  for (const Interface::Constant& constant : interface.constants) {
    output.say(fmt::format("  constant {} {} = {}", to_string(constant.type), constant.name,
                           to_string(constant.value)));
    output.json["constants"][constant.name] = to_json(constant.value);
  }
  if (!program.manifest().backends.empty())
    output.say(fmt::format("  backends: {}", fmt::join(program.manifest().backends, ", ")));
}

}  // namespace reside::cli
