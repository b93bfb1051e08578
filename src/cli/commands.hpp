// The commands of `reside`. Each prints for people, or fills in the JSON object that main prints.
#pragma once

#include <nlohmann/json.hpp>
#include <reside/reside.hpp>

namespace reside::cli {

using Json = nlohmann::ordered_json;

constexpr int kFailed = 1;
constexpr int kBadInput = 2;

struct Output {
  /// Prints a line unless the output is JSON.
  void say(const std::string& line) const;

  bool as_json = false;
  Json json = Json::object();
  int status = 0;
  std::string prefix{};  ///< Of each line.
};

struct ProgramOptions {
  /// The program, with the options applied to its manifest.
  Program open(const std::string& from) const;

  /// For debugging, "auto" means the CPU.
  std::string device_for(const std::string& asked) const;

  std::string folder;
  std::string nodes;
  std::string warps;
  std::vector<std::string> settings;
  Debugging debugging;
};

struct RunOptions {
  std::string device = "auto";
  std::vector<std::string> tasks;
  std::optional<double> deadline;
  std::optional<double> seconds;  ///< For run, like the next three.
  std::vector<std::string> more_folders;
  std::vector<std::string> requests;
  std::string items;
  std::string view_file;
  std::string trace_file;
  std::string schedules;  ///< For check, like the rest.
  std::string seed;
  std::vector<std::string> any_order;
  bool side_by_side = false;
};

void list_devices(Output& output);
void show_meshes(std::optional<unsigned> process, Seconds interval, Output& output);
void create_program(const std::string& folder, Output& output);
void build_program(const ProgramOptions& options, const std::string& target, Output& output);
void run_program(const ProgramOptions& program_options, const RunOptions& options, Output& output);

void check_program(const ProgramOptions& program_options, const RunOptions& options,
                   Output& output);

/// Throws an Error that names the option unless `text` is a whole number that a T can hold.
template <class T>
T parse_number(const char* option, const std::string& text) {
  try {
    return Value::parse(text).as<T>();
  } catch (const Error&) {
    throw Error(std::string(option) + " takes a whole number with no sign, not \"" + text + '"');
  }
}

Json to_json(const Fault& fault);

/// JSON has no NaN or infinity, so those become the strings "nan", "inf" and "-inf".
Json to_json(const Value& value);

}  // namespace reside::cli
