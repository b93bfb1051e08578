// The commands of `reside`. Each prints for people, or fills in the JSON object that main prints.
#pragma once

#include <nlohmann/json.hpp>
#include <reside/reside.hpp>

namespace reside::cli {

using Json = nlohmann::ordered_json;

struct Output {
  /// Prints a line unless the output is JSON.
  void say(const std::string& line) const;

  bool as_json = false;
  Json json = Json::object();
};

struct ProgramOptions {
  /// The program, with the options applied to its manifest.
  Program open() const;

  std::string folder;
  std::string nodes;
  std::string warps;
  std::vector<std::string> settings;
};

struct RunOptions {
  std::string device = "auto";
  std::vector<std::string> tasks;
  double deadline = kDefaultDeadline.count();
  std::string view_file;
};

void list_devices(Output& output);
void create_program(const std::string& folder, Output& output);
void build_program(const ProgramOptions& options, const std::string& target, Output& output);
void run_program(const ProgramOptions& program_options, const RunOptions& options, Output& output);

/// JSON has no NaN or infinity, so those become the strings "nan", "inf" and "-inf".
Json to_json(const Value& value);

}  // namespace reside::cli
