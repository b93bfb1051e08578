// What `reside run` and `reside check` share.
#pragma once

#include "cli/commands.hpp"
#include "cli/task_request.hpp"
#include "support/output_file.hpp"

namespace reside::cli {

/// What both commands make of their options, before anything is compiled.
struct Job {
  using Runner = std::function<Value(std::string_view, std::span<const Argument>)>;

  struct Task {
    std::size_t program;
    TaskRequest request;
  };

  struct Loaded {
    const Mesh* mesh;
    Runner runner;
    Output* output;
  };

  Job(const ProgramOptions& program_options, const RunOptions& options);

  /// `loaded` has an item for each program.
  void run_tasks(const Device& on, std::span<const Loaded> loaded) const;

  /// For the first program's mesh.
  void write_files(const Mesh& mesh) const;

  std::vector<Program> programs;
  std::string device;
  Seconds deadline;
  std::vector<Task> tasks;
  std::optional<detail::OutputFile> view_file;
  std::optional<detail::OutputFile> trace_file;
};

Json empty_report(const std::string& device);

/// Its counters, fields and activity.
void report_state(const Mesh& mesh, Output& output);

/// With --json, what a program prints goes to standard error.
class DivertedPrinting {
 public:
  explicit DivertedPrinting(const Output& output);
  ~DivertedPrinting();
  DivertedPrinting(const DivertedPrinting&) = delete;
  DivertedPrinting& operator=(const DivertedPrinting&) = delete;

 private:
  int saved_;
};

}  // namespace reside::cli
