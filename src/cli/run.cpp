// `reside run` and `reside check`.
#include <unistd.h>

#include <iostream>

#include "cli/commands.hpp"
#include "cli/list_argument.hpp"
#include "cli/task_request.hpp"
#include "support/output_file.hpp"
#include "support/text.hpp"

namespace reside::cli {
namespace {

using detail::refuse;

const Interface::Task& find_task(const Interface& interface, const TaskRequest& request) {
  const bool known = std::ranges::count(interface.tasks, request.name, &Interface::Task::name) != 0;
  return interface.task(known ? request.name : request.label);
}

using Runner = std::function<Value(std::string_view, std::span<const Argument>)>;

void run_task(const Device& device, const Interface::Task& task, const TaskRequest& request,
              const Runner& runner, Output& output) {
  std::map<std::size_t, ListArgument> lists;
  std::vector<Argument> arguments;
  for (const TaskRequest::Item& item : request.arguments) {
    const std::size_t i = arguments.size();
    if (i < task.parameters.size() && is_pipe(task.parameters[i]))
      refuse("the task {} takes a pipe, which only C++ and Python can connect", to_string(task));
    if (const auto* list = std::get_if<std::vector<Value>>(&item)) {
      if (i >= task.parameters.size() ||
          (task.parameters[i].form == Form::value && task.parameters[i].layout == nullptr)) {
        refuse("argument {} is a list, but the task {} takes no span or struct there", i + 1,
               to_string(task));
      }
      arguments.push_back(lists.try_emplace(i, device, task.parameters[i], *list, request.shapes[i])
                              .first->second.argument());
    } else {
      arguments.emplace_back(std::get<Value>(item));
    }
  }
  const Value result = runner(task.name, arguments);
  const std::size_t ticket = output.json["tasks"].size() + 1;
  output.say(fmt::format("ticket {}: {} {}", ticket, request.label,
                         task.result.scalar == Scalar::none ? "done" : "= " + to_string(result)));
  Json& entry = output.json["tasks"].emplace_back(
      Json{{"ticket", ticket}, {"task", request.label}, {"result", to_json(result)}});
  for (const auto& [position, list] : lists) {
    if (!list.is_buffer()) continue;
    auto [all, start] = list.download();
    entry["buffers"].push_back(std::move(all));
    output.say(fmt::format("  argument {} = {}", position + 1, start));
  }
}

void repeat_for(Mesh& mesh, Seconds time, Output& output) {
  const Service service = mesh.repeat();
  service.wait_for(time);
  service.stop();
  mesh.drain();
  const auto [runs, missed] = service.counts();
  output.say(fmt::format("{} runs in {} s, and {} missed ticks", runs, time.count(), missed));
  output.json.update({{"runs", runs}, {"missed", missed}});
}

/// The files that `run` and `check` write.
struct OutputFiles {
  OutputFiles(const Program& program, const RunOptions& options) {
    std::vector<std::filesystem::path> taken{program.folder() / "program.toml"};
    for (const auto& [name, text] : program.files()) taken.push_back(program.folder() / name);
    if (!options.view_file.empty()) view.emplace(options.view_file, taken);
    taken.emplace_back(options.view_file);
    if (!options.trace_file.empty()) trace.emplace(options.trace_file, taken);
  }

  std::optional<detail::OutputFile> view;
  std::optional<detail::OutputFile> trace;
};

void report_state(const Mesh& mesh, const OutputFiles& files, Output& output) {
  for (const auto& [name, count] : mesh.counters()) {
    output.say(fmt::format("counter {} = {}", name, count));
    output.json["counters"][name] = count;
  }
  const Manifest manifest = mesh.manifest();
  for (const Manifest::Field& field : manifest.fields) {
    const Value value = mesh.view().get(field.type, field.offset);
    output.say(fmt::format("field {} = {}", field.name, to_string(value)));
    output.json["fields"][field.name] = to_json(value);
  }
  for (const MeshActivity::Node& node : mesh.activity().nodes)
    output.json["activity"].push_back({{"tasks", node.tasks}, {"busy_seconds", node.busy.count()}});
  if (files.trace) files.trace->write(mesh.trace());
  if (files.view) {
    const std::span<const std::byte> view = mesh.view().bytes();
    files.view->write({reinterpret_cast<const char*>(view.data()), view.size()});
  }
}

/// With --json, what a program prints goes to standard error.
class DivertedPrinting {
 public:
  explicit DivertedPrinting(const Output& output)
      : saved_(output.as_json ? dup(STDOUT_FILENO) : -1) {
    if (saved_ >= 0) dup2(STDERR_FILENO, STDOUT_FILENO);
  }
  ~DivertedPrinting() {
    if (saved_ < 0) return;
    std::fflush(stdout);
    dup2(saved_, STDOUT_FILENO);
    close(saved_);
  }
  DivertedPrinting(const DivertedPrinting&) = delete;
  DivertedPrinting& operator=(const DivertedPrinting&) = delete;

 private:
  int saved_;
};

/// What both commands make of their options, before anything is compiled.
struct Job {
  Job(const ProgramOptions& program_options, const RunOptions& options)
      : program(program_options.open()),
        files(program, options),
        device(program_options.device_for(options.device)),
        // A task may stand at a breakpoint for any time.
        deadline(options.deadline.value_or(
            (program.debugging().debug ? Seconds::max() : kDefaultDeadline).count())) {
    std::ranges::transform(options.tasks, std::back_inserter(requests), parse_task_request);
    program.debugging().trace = !options.trace_file.empty();
  }

  void run_tasks(const Device& on, const Mesh& mesh, const Runner& runner, Output& output) const {
    output.json["nodes"] = mesh.nodes();
    output.say(fmt::format("{} on {} ({}): {} nodes of {} warps", mesh.manifest().name,
                           on.info().id, on.info().name, mesh.nodes(), mesh.manifest().warps));
    const Interface interface = mesh.interface();
    for (const TaskRequest& request : requests) find_task(interface, request);
    for (const TaskRequest& request : requests)
      run_task(on, find_task(interface, request), request, runner, output);
  }

  Program program;
  OutputFiles files;
  std::string device;
  Seconds deadline;
  std::vector<TaskRequest> requests;
};

Json empty_report(const std::string& device) {
  return {{"device", device},
          {"tasks", Json::array()},
          {"counters", Json::object()},
          {"fields", Json::object()}};
}

Json to_json(const Finding& finding) {
  constexpr std::array kKinds{"race", "unwritten_shared", "devices", "fault", "order"};
  Json json{{"kind", kKinds.at(static_cast<std::size_t>(finding.kind))},
            {"ticket", finding.ticket},
            {"schedule", finding.schedule},
            {"seed", finding.seed}};
  if (const auto& race = finding.race) {
    json.update({{"place", race->place},
                 {"array", race->array},
                 {"index", race->index},
                 {"missing", race->missing}});
    for (const Finding::Access& access : race->accesses) {
      json["accesses"].push_back({{"ticket", access.ticket},
                                  {"node", access.node},
                                  {"thread", access.thread},
                                  {"writes", access.writes},
                                  {"atomic", access.atomic},
                                  {"file", access.file},
                                  {"line", access.line}});
    }
  }
  if (const auto& difference = finding.difference) {
    const auto side = [&](std::uint64_t bits) {
      return Json{{"bits", fmt::format("{:#0{}x}", bits, 2 + 2 * difference->type.bytes)},
                  {"number", cli::to_json(Value::from_bits(difference->type.scalar, bits))}};
    };
    json.update({{"place", difference->place},
                 {"type", to_string(difference->type)},
                 {"expected", side(difference->expected_bits)},
                 {"actual", side(difference->actual_bits)}});
  }
  return json;
}

}  // namespace

void run_program(const ProgramOptions& program_options, const RunOptions& options, Output& output) {
  const Job job(program_options, options);
  const DivertedPrinting printing(output);
  const Device device = Device::open(job.device);
  output.json = empty_report(device.info().id);
  Mesh mesh = device.load(job.program, {}, job.deadline);
  try {
    job.run_tasks(
        device, mesh,
        [&](auto task, auto arguments) { return mesh.submit(task, arguments).wait(); }, output);
    if (options.seconds) repeat_for(mesh, Seconds(*options.seconds), output);
  } catch (const Fault& fault) {
    // What the program left behind helps to find the bug, unless the device itself is lost.
    if (fault.kind() != Fault::Kind::device) report_state(mesh, job.files, output);
    throw;
  }
  report_state(mesh, job.files, output);
}

void check_program(const ProgramOptions& program_options, const RunOptions& options,
                   Output& output) {
  const Job job(program_options, options);
  CheckOptions settings;
  settings.device = job.device;
  settings.deadline = job.deadline;
  settings.any_order = options.any_order;
  if (!options.schedules.empty())
    settings.schedules = parse_number<unsigned>("--schedules", options.schedules);
  if (!options.seed.empty()) settings.seed = parse_number<std::uint64_t>("--seed", options.seed);

  const DivertedPrinting printing(output);
  output.json = empty_report("cpu");
  const auto tasks = [&](Trial& trial) {
    Output unseen{.as_json = true};
    job.run_tasks(
        trial.device(), trial.mesh(),
        [&](auto task, auto arguments) {
          return options.side_by_side ? trial.submit(TaskOptions{}, task, arguments)
                                      : trial.run(task, arguments);
        },
        trial.number() == 0 ? output : unseen);
    if (trial.number() == 0) report_state(trial.mesh(), job.files, output);
  };
  const CheckReport report = check(job.program, tasks, settings);
  output.json.update({{"passed", report.passed()},
                      {"devices", report.devices},
                      {"nodes", report.nodes},
                      {"schedules", settings.schedules},
                      {"seed", settings.seed}});
  if (report.passed()) {
    output.say(fmt::format(
        "passed: {} {}gave the same bits under {} schedule{} on the CPU{}",
        job.requests.empty() ? "the init task, with no --task given," : "the tasks",
        job.program.debugging().sanitize ? "" : "had no race, and ", settings.schedules,
        settings.schedules == 1 ? "" : "s",
        report.devices.size() > 1 ? " and on " + report.devices.back() : "; no GPU was compared"));
    return;
  }
  std::cerr << "error: " << report.finding->message << '\n';
  output.status = kFailed;
  output.json["error"] = report.finding->message;
  output.json["finding"] = to_json(*report.finding);
  if (report.finding->fault) output.json["fault"] = cli::to_json(*report.finding->fault);
}

}  // namespace reside::cli
