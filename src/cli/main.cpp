// The flags of `reside`, and its exit status.
#include <CLI/CLI.hpp>
#include <iostream>

#include "cli/probe.hpp"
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
  command.add_option("--device", options.device, "auto (the default), cpu, cuda[:N] or hip[:N]")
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

/// The options of `probe` that `probe advise` has too.
void add_report_options(CLI::App& command, ProbeFlags& flags) {
  command.add_option("--device", flags.device, "auto (the default), cpu, cuda[:N] or vulkan[:N]")
      ->type_name("D");
  command.add_flag("--quick", flags.quick, "Fewer sizes and shorter runs");
  command.add_option("--memory", flags.memory, "The most memory to take for buffers")
      ->type_name("BYTES");
  command.add_option("--report", flags.report, "Read a saved report, and measure nothing")
      ->type_name("FILE");
  command.add_option("--out", flags.out, "Save the report as JSON")->type_name("FILE");
}

struct ProbeCommand {
  void add_to(CLI::App& probe, Output& output) {
    probe.add_option("SECTION", flags.words,
                     "bandwidth, dispatch, phases, sync, constants or tasks (default: all)");
    add_report_options(probe, flags);
    probe.add_option("--csv", flags.csv, "Write the report as CSV")->type_name("FILE");
    probe.add_option("--html", flags.html, "Write the report as a page with plots")
        ->type_name("FILE");
    probe.add_option("--phases", flags.phases, "Phases in the section phases (default 96)")
        ->type_name("P");
    probe.add_option("--phase-bytes", flags.phase_bytes, "What each streams (default 4.5MiB)")
        ->type_name("BYTES");
    probe
        .add_option("--loads-stores", flags.loads_stores,
                    "In the section sync's critical sections (default 1)")
        ->type_name("N");
    probe.footer(
        R"(`reside probe sync NAME LOADS_STORES BLOCKS ITERATIONS` times one primitive, by the name
of its row or by HeteroSync's. BYTES may have a unit: KiB, MiB, GiB, kB, MB or GB.

Examples:
  reside probe --out gpu.json --html gpu.html
  reside probe sync atomicTreeBarrUniqSRB 10 264 100
  reside probe advise --report gpu.json --steps 1000 --bytes-per-step 4.5MiB)");
    probe.require_subcommand(0, 1)->callback([&] {
      if (probe.get_subcommands().empty()) probe_device(flags, output);
    });

    CLI::App& advise =
        *probe.add_subcommand("advise", "Predict a loop's time in each way, and recommend one");
    advise.add_option("--steps", workload.steps, "Dependent steps in the loop")
        ->type_name("N")
        ->required();
    advise
        .add_option("--bytes-per-step", workload.bytes_per_step,
                    "What a step reads once, from no cache")
        ->type_name("BYTES")
        ->required();
    advise
        .add_option("--state-bytes", workload.state_bytes,
                    "What every step reads and writes (default 0)")
        ->type_name("BYTES");
    advise
        .add_option("--exchange", workload.exchange,
                    "What a block needs of the step before (default all)")
        ->check(CLI::IsMember({"all", "neighbours", "sum"}));
    advise.add_flag("--host-in-loop", workload.host_in_loop,
                    "The host waits for each step's result");
    add_report_options(advise, flags);
    advise.callback([&] { give_advice(flags, workload, output); });

    CLI::App& compare =
        *probe.add_subcommand("compare", "Mark the changes between two saved reports");
    compare.add_option("BEFORE", before, "A report")->required();
    compare.add_option("AFTER", after, "Another")->required();
    compare.callback([&] {
      for (const CLI::Option* option : probe.get_options()) {
        if (!option->empty() && option->get_name() != "--json")
          throw reside::Error("compare takes two reports, and no " + option->get_name());
      }
      compare_reports(before, after, output);
    });
    for (CLI::App* command : {&advise, &compare})
      command->footer("")->add_flag("--json", output.as_json, "Print one JSON object");
  }

  ProbeFlags flags;
  AdviceFlags workload;
  std::string before;
  std::string after;
};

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
                  "cpu, or a GPU's, such as sm_90 or gfx942 (default: the best device's)")
      ->type_name("TARGET");
  CLI::App& run_command = add_command(
      "run", "Load a program, run tasks in order, and print results, counters and fields",
      sanitized(run_program));
  add_run_options(run_command, program, run);
  run_command.add_option(
      "MORE", run.more_folders,
      "Programs to load beside it, with their pipes connected. NAME.TASK is a task of one of them");
  run_command
      .add_option("--request", run.requests,
                  "Send a request to a C program, and print its response; may be repeated")
      ->type_name("TEXT")
      ->allow_extra_args(false);
  run_command
      .add_option("--items", run.items,
                  "Run these items of a C program's job, and print their results")
      ->type_name("FIRST[-LAST]");
  run_command
      .add_option("--seconds", run.seconds,
                  "After all that, run each program for this long, as its policy says")
      ->type_name("S");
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
  check
      .add_option("--any-order", run.any_order,
                  "A buffer's name or number, or result, view or counters, that may depend on the "
                  "threads' order; may be repeated")
      ->type_name("WHAT")
      ->allow_extra_args(false);
  check.add_flag("--side-by-side", run.side_by_side,
                 "Take the tasks as submitted with no wait, so that node tasks may overlap");
  std::optional<unsigned> process;
  double interval = 1;
  CLI::App& top = add_command("top", "Show the meshes of your running processes as they work",
                              [&] { show_meshes(process, reside::Seconds(interval), output); });
  top.add_option("PID", process, "Only this process");
  top.add_option("--interval", interval, "Between two looks (default 1)")
      ->check(CLI::Range(0.01, 3600.0).description(""))
      ->type_name("SECONDS");
  ProbeCommand probe;
  probe.add_to(
      add_command("probe", "Measure a device, and say whether a resident kernel pays on it", {}),
      output);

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
