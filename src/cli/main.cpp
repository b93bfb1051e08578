// The flags of `reside`, and its exit status.
#include <CLI/CLI.hpp>
#include <iostream>

#include "cli/sanitizing.hpp"

namespace {

using namespace reside::cli;

void add_program_options(CLI::App& command, ProgramOptions& options) {
  command.add_option("DIR", options.folder, "The program's folder, which has a program.toml")
      ->required();
  command.add_option("--warps", options.warps, "Warps of 32 threads in each node, from 1 to 32")
      ->type_name("W");
  command.add_option("--set", options.settings, "Set a constant; may be repeated")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
  command.add_flag("--debug", options.debugging.debug,
                   "Compile for gdb, and run on the CPU with no deadline");
  command.add_flag("--sanitize", options.debugging.sanitize,
                   "Compile with AddressSanitizer and UBSan, for the CPU");
}

void add_run_options(CLI::App& command, ProgramOptions& program, RunOptions& options) {
  add_program_options(command, program);
  command.add_option("--device", options.device, "auto (the default), cpu, cuda or cuda:N")
      ->type_name("D");
  command
      .add_option("--nodes", program.nodes,
                  "A number, or fit for one on each multiprocessor or core")
      ->type_name("N");
  command.add_option("--task", options.tasks, "Run a task and wait for it; may be repeated")
      ->type_name("TASK[:ARG,...]")
      ->allow_extra_args(false);
  command.add_option("--deadline", options.deadline, "How long each task may run (default 10)")
      ->type_name("SECONDS");
  command
      .add_option("--save-view", options.view_file, "Write the view's bytes to a file at the end")
      ->type_name("FILE");
  command.add_option("--trace", options.trace_file, "Write each node's timeline, for Perfetto")
      ->type_name("FILE");
  command.footer(
      R"(An argument is true, false, a decimal or hexadecimal number, or for a span a list,
in which V*N repeats a value. For a C program, TASK is an op's number and ARG is 0 by
default. Options take precedence over program.toml.

Examples:
  reside run hello --task add:2,3 --task sum_of_squares:0x400
  reside run examples/normalize --set epsilon=0 --task 'normalize:[3,4,0*6]'
  reside check examples/sensors --task 0:7 --task 2)");
}

void dispatch(int argc, char** argv, Output& output) {
  CLI::App app("Runs programs that stay resident on a GPU or the CPU.", "reside");
  app.footer(
      "Exit status: 0 success, 1 a fault or a difference, 2 bad usage or input.\n`reside COMMAND "
      "--help` describes "
      "a command.");
  app.set_version_flag("--version", "reside " RESIDE_VERSION);
  app.require_subcommand(0, 1);
  app.add_flag("--json", output.as_json, "Print one JSON object");
  const auto add_command = [&](const char* name, const char* description,
                               const std::function<void()>& action) -> CLI::App& {
    CLI::App& command = *app.add_subcommand(name, description)->footer("")->callback(action);
    command.add_flag("--json", output.as_json, "Print one JSON object");
    return command;
  };

  ProgramOptions program;
  RunOptions run;
  std::string target;
  const auto sanitized = [&](auto* command) {
    return [&, command] {
      const auto status = program.debugging.sanitize
                              ? rerun_with_sanitizer({argv, argv + argc}, output)
                              : std::nullopt;
      if (status) {
        output.status = *status;
      } else {
        command(program, run, output);
      }
    };
  };
  add_command("devices", "List the devices, and say why any are missing",
              [&] { list_devices(output); });
  add_command("new", "Create a small program to start from",
              [&] { create_program(program.folder, output); })
      .add_option("NAME", program.folder, "The folder to create")
      ->required();
  CLI::App& build =
      add_command("build", "Compile a program and list its tasks and constants; needs no GPU",
                  [&] { build_program(program, target, output); });
  add_program_options(build, program);
  build
      .add_option("--target", target,
                  "cpu, or a GPU architecture such as sm_90 (default: the best device's)")
      ->type_name("TARGET");
  add_run_options(
      add_command("run",
                  "Load a program, run tasks in order, and print results, counters and fields",
                  sanitized(run_program)),
      program, run);
  CLI::App& check = add_command("check",
                                "Run tasks under several schedules and on the GPU, to find races, "
                                "deadlocks and stray accesses",
                                sanitized(check_program));
  add_run_options(check, program, run);
  check
      .add_option("--schedules", run.schedules,
                  "Ascending, descending, and then shuffled ones (default 8)")
      ->type_name("N");
  check.add_option("--seed", run.seed, "Of the first shuffled schedule (default 1)")
      ->type_name("S");

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    output.as_json = false;
    app.exit(request);
    return;
  } catch (const CLI::ParseError& error) {
    output.as_json = std::ranges::count(argv, argv + argc, std::string_view("--json")) != 0;
    throw reside::Error(std::string(error.what()) + "\nRun with --help to see the usage.");
  }
  if (app.get_subcommands().empty()) throw reside::Error("a command is needed.\n\n" + app.help());
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): only if reporting an error runs out of memory.
int main(int argc, char** argv) {
  Output output;

  try {
    dispatch(argc, argv, output);
  } catch (const std::exception& error) {
    const auto* fault = dynamic_cast<const reside::Fault*>(&error);
    output.status = fault != nullptr ? kFailed : kBadInput;
    std::cerr << "error: " << error.what() << '\n';
    output.json["error"] = error.what();
    if (fault != nullptr) output.json["fault"] = to_json(*fault);
  }
  if (output.as_json)
    std::cout << output.json.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
  return output.status;
}
