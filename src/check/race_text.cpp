#include "check/race_text.hpp"

#include <numeric>

#include "runtime/internals.hpp"
#include "support/text.hpp"

namespace reside::detail {
namespace {

struct Location {
  std::string array;
  std::string index;
  std::string place;
};

Location at_byte(const std::string& array, std::size_t offset) {
  return {array, fmt::to_string(offset), fmt::format("{} at byte {}", array, offset)};
}

Location in_view(std::size_t offset, const Manifest& manifest) {
  Location found{"the view", fmt::to_string(offset),
                 fmt::format("the view at offset {0} ({0:#x})", offset)};
  for (const Manifest::Field& field : manifest.fields) {
    if (offset - field.offset < field.type.bytes)
      found.place = fmt::format("the field \"{}\", in {}", field.name, found.place);
  }
  return found;
}

/// Of the element that has this byte of the footprint. A view with gaps may have none.
std::optional<std::string> index_in(const NamedArray& array, std::size_t offset) {
  std::vector<std::size_t> order(array.axes.size());
  std::iota(order.begin(), order.end(), 0);
  const auto step = [&](std::size_t axis) -> std::size_t {
    return std::abs(array.axes[axis].byte_stride);
  };
  std::ranges::stable_sort(order, std::greater{}, step);
  std::vector<std::size_t> indices(order.size());
  for (const std::size_t axis : order) {
    const std::size_t last = array.axes[axis].extent - 1;
    const std::size_t steps = step(axis) == 0 ? 0 : std::min(offset / step(axis), last);
    offset -= steps * step(axis);
    indices[axis] = array.axes[axis].byte_stride < 0 ? last - steps : steps;
  }
  if (offset >= array.element_bytes) return std::nullopt;
  return indices.size() == 1 ? fmt::to_string(indices[0])
                             : fmt::format("({})", fmt::join(indices, ", "));
}

Location locate(const void* at, const Examiner& examiner, std::span<const NamedArray> arrays,
                const Manifest& manifest) {
  const auto from = [&](const void* first) -> std::size_t {
    return reinterpret_cast<usize>(at) - reinterpret_cast<usize>(first);
  };
  for (const NamedArray& array : arrays) {
    if (from(array.bytes.data()) >= array.bytes.size()) continue;
    if (const auto index = index_in(array, from(array.bytes.data())))
      return {array.name, *index, fmt::format("element {} of {}", *index, array.name)};
  }
  const Resources& mesh = examiner.launch().resources;
  if (from(mesh.view) < mesh.view_bytes) return in_view(from(mesh.view), manifest);
  if (from(mesh.scratch) < mesh.scratch_bytes) return at_byte("scratch", from(mesh.scratch));
  for (const FiberNode* node : examiner.nodes()) {
    const std::size_t offset = from(node->on_chip().data());
    if (offset < mesh.shared_bytes) return at_byte("shared memory", offset);
    if (offset < on_chip_bytes(mesh))
      return at_byte("kept memory", offset - padded_bytes(mesh.shared_bytes));
    if (offset < node->on_chip().size())
      return at_byte("spare shared memory", offset - padded_bytes(on_chip_bytes(mesh)));
  }
  if (lies_in(at, examiner.launch().device))
    return at_byte("the grid's own state", from(&examiner.launch().device->grid));
  if (const auto variable = find_variable(examiner.library(), examiner.code(), at))
    return at_byte(fmt::format("the variable \"{}\"", variable->name), variable->offset);
  return {"memory", "", "memory that the task was not given"};
}

const char* verb(AccessKind kind) {
  constexpr std::array kVerbs{"read",
                              "wrote",
                              "wrote",
                              "read atomically",
                              "wrote atomically",
                              "read atomically, with Scope::node",
                              "wrote atomically, with Scope::node"};
  return kVerbs.at(static_cast<std::size_t>(kind));
}

std::string missing_between(const Race& race, bool same_task) {
  const ThreadId first = race.first.thread;
  const ThreadId second = race.second.thread;
  if (race.lack == Race::Lack::fence_for_host)
    return "The node told the host that the task had ended, with no fence wide enough for that "
           "write.";
  if (is_atomic(race.first.kind) && is_atomic(race.second.kind))
    return "Scope::node is atomic only within one node. Use Scope::device.";
  if (race.lack == Race::Lack::relaxed_sum)
    return "Only a relaxed sum lies between them, and that publishes no write. Leave out "
           "reside::relaxed, or add grid.sync().";
  if (race.lack == Race::Lack::relaxed_read)
    return "The first thread released, but the second read that with no acquire. Leave out "
           "reside::relaxed there.";
  std::string order =
      !same_task ? "The tasks may run side by side. Wait for the first, or submit the second after "
                   "it, or take a Mutex in both."
      : warp_of(first) == warp_of(second)
          ? "No warp.sync() or node.sync() lies between them. A warp's lanes don't move together, "
            "and its other collectives order no memory."
      : node_of(first) == node_of(second)
          ? "No node.sync() lies between them, nor a lock that both hold."
          : "No grid.sync(), Event or Channel lies between them, nor a lock that both hold. A "
            "node's "
            "barrier orders only that node, and relaxed forms order nothing.";
  if (is_atomic(race.first.kind) == is_atomic(race.second.kind)) return order;
  return order + " Or else make both accesses through AtomicRef.";
}

}  // namespace

std::vector<NamedArray> arrays_of(const Interface::Task& task,
                                  std::span<const Argument> arguments) {
  std::vector<NamedArray> arrays;
  for (std::size_t i = 0; i < std::min(arguments.size(), task.parameters.size()); ++i) {
    const RawBuffer* buffer = arguments[i].buffer();
    if (buffer == nullptr) continue;
    const std::string& name = task.parameters[i].name;
    arrays.push_back({name.empty() ? fmt::format("argument {}", i + 1)
                                   : fmt::format("{} (argument {})", name, i + 1),
                      buffer->footprint(),
                      task.parameters[i].form == Form::span,
                      {buffer->axes().begin(), buffer->axes().end()},
                      buffer->element().bytes});
  }
  return arrays;
}

void describe_race(const Examiner& examiner, std::span<const CheckedTask> tasks,
                   const Manifest& manifest, Finding& finding) {
  const Race& race = *examiner.race();
  const bool side_by_side = tasks.size() > 1;
  std::string lines;
  const auto side = [&](const PastAccess& past) {
    const CheckedTask& task = side_by_side ? tasks[node_of(past.thread)] : tasks[0];
    const SourceLine source = examiner.line_of(past.calls);
    const Finding::Access access{task.ticket,
                                 side_by_side ? 0 : node_of(past.thread),
                                 past.thread % kMaxThreads,
                                 past.kind == AccessKind::same_write || changes_memory(past.kind),
                                 is_atomic(past.kind),
                                 source.file,
                                 source.line};
    lines += fmt::format(
        "\n  thread {} of {} {}{}", access.thread,
        side_by_side ? task_subject(task.name, task.ticket) : fmt::format("node {}", access.node),
        verb(past.kind), at_site(Site(source.file.c_str(), source.line)));
    return access;
  };
  const Location where = race.at == nullptr
                             ? Location{"memory", "", "memory that the host reads"}
                             : locate(race.at, examiner, tasks.back().arrays, manifest);
  const Finding::Access first = side(race.first);
  const Finding::Access second = race.at == nullptr ? first : side(race.second);
  finding.race = {where.place,
                  where.array,
                  where.index,
                  {first, second},
                  missing_between(race, first.ticket == second.ticket)};
  finding.message = fmt::format("{} has a race in {}{}\n  {}",
                                task_subject(tasks.back().name, tasks.back().ticket), where.place,
                                lines, finding.race->missing);
}

}  // namespace reside::detail
