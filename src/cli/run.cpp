// `reside run`.
#include <cstring>
#include <exception>

#include "cli/commands.hpp"
#include "cli/task_request.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace reside::cli {
namespace {

using detail::refuse;

RawBuffer upload_list(const Device& device, const std::vector<Value>& values, Type element) {
  std::vector<std::byte> bytes(values.size() * element.bytes);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto bits = values[i].to_bits(element.scalar);
    if (!bits) refuse("a {} can't hold the element {}", to_string(element), to_string(values[i]));
    std::memcpy(&bytes[i * element.bytes], &*bits, element.bytes);
  }
  RawBuffer buffer = device.allocate(element, values.size());
  buffer.write_bytes(bytes);
  return buffer;
}

std::vector<Value> download_list(const RawBuffer& buffer) {
  const Type element = buffer.element();
  std::vector<std::byte> bytes(buffer.size() * element.bytes);
  buffer.read_bytes(bytes);
  std::vector<Value> values;
  for (std::size_t at = 0; at < bytes.size(); at += element.bytes) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &bytes[at], element.bytes);
    values.push_back(Value::from_bits(element.scalar, bits));
  }
  return values;
}

void report_buffer(std::size_t position, const RawBuffer& buffer, Json& task,
                   const Output& output) {
  constexpr std::size_t kShown = 16;
  std::vector<std::string> shown;
  Json& all = task["buffers"].emplace_back(Json::array());
  for (const Value& value : download_list(buffer)) {
    all.push_back(to_json(value));
    if (shown.size() <= kShown)
      shown.push_back(shown.size() < kShown ? to_string(value)
                                            : fmt::format("and {} more", buffer.size() - kShown));
  }
  output.say(fmt::format("  argument {} = [{}]", position + 1, fmt::join(shown, ", ")));
}

void run_task(const Device& device, Mesh& mesh, const TaskRequest& request, Output& output) {
  const Interface::Task& task = mesh.interface().task(request.name);
  std::map<std::size_t, RawBuffer> buffers;
  std::vector<Argument> arguments;
  for (const TaskRequest::Item& item : request.arguments) {
    const std::size_t i = arguments.size();
    if (const auto* list = std::get_if<std::vector<Value>>(&item)) {
      if (i >= task.parameters.size() || task.parameters[i].form == Form::value) {
        refuse("argument {} is a list, but the task {} takes no span there", i + 1,
               to_string(task));
      }
      arguments.emplace_back(
          buffers.emplace(i, upload_list(device, *list, task.parameters[i])).first->second);
    } else {
      arguments.emplace_back(std::get<Value>(item));
    }
  }
  const Ticket ticket = mesh.submit(request.name, arguments);
  const Value result = ticket.wait();
  output.say(fmt::format("ticket {}: {} {}", ticket.number(), request.name,
                         task.result.scalar == Scalar::none ? "done" : "= " + to_string(result)));
  Json& entry = output.json["tasks"].emplace_back(
      Json{{"ticket", ticket.number()}, {"task", request.name}, {"result", to_json(result)}});
  for (const auto& [position, buffer] : buffers) report_buffer(position, buffer, entry, output);
}

void report_state(const Mesh& mesh, const RunOptions& options, Output& output) {
  for (const auto& [name, count] : mesh.counters()) {
    output.say(fmt::format("counter {} = {}", name, count));
    output.json["counters"][name] = count;
  }
  for (const Manifest::Field& field : mesh.manifest().fields) {
    const Value value = mesh.view().get(field.type, field.offset);
    output.say(fmt::format("field {} = {}", field.name, to_string(value)));
    output.json["fields"][field.name] = to_json(value);
  }
  if (!options.view_file.empty()) {
    const std::span<const std::byte> view = mesh.view().bytes();
    detail::publish_file(options.view_file,
                         {reinterpret_cast<const char*>(view.data()), view.size()});
  }
}

}  // namespace

void run_program(const ProgramOptions& program_options, const RunOptions& options, Output& output) {
  const Program program = program_options.open();
  std::vector<TaskRequest> requests;
  std::ranges::transform(options.tasks, std::back_inserter(requests), parse_task_request);
  if (!options.view_file.empty()) detail::check_publishable(options.view_file);

  const Device device = Device::open(options.device);
  output.json = {{"device", device.info().id},
                 {"tasks", Json::array()},
                 {"counters", Json::object()},
                 {"fields", Json::object()}};
  Mesh mesh = device.load(program, {}, Seconds(options.deadline));
  output.json["nodes"] = mesh.nodes();
  output.say(fmt::format("{} on {} ({}): {} nodes of {} warps", mesh.manifest().name,
                         device.info().id, device.info().name, mesh.nodes(),
                         mesh.manifest().warps));
  for (const TaskRequest& request : requests) mesh.interface().task(request.name);

  try {
    for (const TaskRequest& request : requests) run_task(device, mesh, request, output);
  } catch (const Fault& fault) {
    // What the program left behind helps to find the bug, unless the device itself is lost.
    if (fault.kind() != Fault::Kind::device) report_state(mesh, options, output);
    throw;
  }
  report_state(mesh, options, output);
}

}  // namespace reside::cli
