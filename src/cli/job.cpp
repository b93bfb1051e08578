#include "cli/job.hpp"

#include <unistd.h>

#include "cli/list_argument.hpp"
#include "support/text.hpp"

namespace reside::cli {
namespace {

using detail::refuse;

const Interface::Task& find_task(const Interface& interface, const TaskRequest& request) {
  const bool known = std::ranges::count(interface.tasks, request.name, &Interface::Task::name) != 0;
  return interface.task(known ? request.name : request.label);
}

void run_task(const Device& device, const Interface::Task& task, const TaskRequest& request,
              const Job::Runner& runner, Output& output) {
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

}  // namespace

Job::Job(const ProgramOptions& program_options, const RunOptions& options)
    : programs{program_options.open(program_options.folder)},
      device(program_options.device_for(options.device)),
      // A task may stand at a breakpoint for any time.
      deadline(options.deadline.value_or(
          (program_options.debugging.debug ? Seconds::max() : kDefaultDeadline).count())) {
  for (const std::string& folder : options.more_folders)
    programs.push_back(program_options.open(folder));
  programs[0].debugging().trace = !options.trace_file.empty();
  std::vector<std::filesystem::path> taken;
  for (const Program& program : programs) {
    taken.push_back(program.folder() / "program.toml");
    for (const auto& [name, text] : program.files()) taken.push_back(program.folder() / name);
  }
  if (!options.view_file.empty()) view_file.emplace(options.view_file, taken);
  taken.emplace_back(options.view_file);
  if (!options.trace_file.empty()) trace_file.emplace(options.trace_file, taken);
  for (std::string_view text : options.tasks) {
    const std::size_t dot = text.substr(0, text.find(':')).rfind('.');
    std::size_t owner = 0;
    if (dot != std::string_view::npos && programs.size() > 1) {
      const std::string_view name = detail::trimmed(text.substr(0, dot));
      while (owner < programs.size() && programs[owner].manifest().name != name) ++owner;
      if (owner == programs.size()) refuse("--task {}: no program is named \"{}\"", text, name);
      text.remove_prefix(dot + 1);
    }
    tasks.push_back({owner, parse_task_request(text)});
  }
}

void Job::run_tasks(const Device& on, std::span<const Loaded> loaded) const {
  std::vector<Interface> interfaces;
  for (const auto& [mesh, runner, output] : loaded) {
    output->json["nodes"] = mesh->nodes();
    output->say(fmt::format("{}on {} ({}): {} nodes of {} warps",
                            loaded.size() == 1 ? mesh->manifest().name + " " : "", on.info().id,
                            on.info().name, mesh->nodes(), mesh->manifest().warps));
    interfaces.push_back(mesh->interface());
  }
  for (const auto& [owner, request] : tasks) find_task(interfaces[owner], request);
  for (const auto& [owner, request] : tasks)
    run_task(on, find_task(interfaces[owner], request), request, loaded[owner].runner,
             *loaded[owner].output);
}

void Job::write_files(const Mesh& mesh) const {
  if (trace_file) trace_file->write(mesh.trace());
  if (view_file) {
    const std::span<const std::byte> view = mesh.view().bytes();
    view_file->write({reinterpret_cast<const char*>(view.data()), view.size()});
  }
}

void report_state(const Mesh& mesh, Output& output) {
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
}

Json empty_report(const std::string& device) {
  return {{"device", device},
          {"tasks", Json::array()},
          {"counters", Json::object()},
          {"fields", Json::object()}};
}

DivertedPrinting::DivertedPrinting(const Output& output)
    : saved_(output.as_json ? dup(STDOUT_FILENO) : -1) {
  if (saved_ >= 0) dup2(STDERR_FILENO, STDOUT_FILENO);
}

DivertedPrinting::~DivertedPrinting() {
  if (saved_ < 0) return;
  std::fflush(stdout);
  dup2(saved_, STDOUT_FILENO);
  close(saved_);
}

}  // namespace reside::cli
