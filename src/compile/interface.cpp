#include "compile/interface.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "compile/source_names.hpp"
#include "support/text.hpp"

namespace reside {
namespace detail {
namespace {

Interface::Constant constant_from(const Declaration& declared) {
  const Scalar scalar = declared.type.scalar;
  const Value value = scalar == Scalar::f32   ? Value(static_cast<float>(declared.default_real))
                      : scalar == Scalar::f64 ? Value(declared.default_real)
                                              : Value::from_bits(scalar, declared.default_integer);
  return {declared.name, declared.type, value, value};
}

/// A Declaration, and the image from there on.
struct Located : Declaration {
  std::string_view rest;
};

Interface::Task task_from(const Located& declared) {
  if (declared.records_offset + declared.records * sizeof(TypeRecord) > declared.rest.size())
    refuse("the compiled program's record of the task \"{}\" is incomplete", declared.name);
  std::vector<TypeRecord> records(declared.records);
  declared.rest.copy(reinterpret_cast<char*>(records.data()), records.size() * sizeof(TypeRecord),
                     declared.records_offset);
  Interface::Task task{declared.name,
                       declared.what == Declared::grid_task,
                       {},
                       declared.type,
                       declared.index,
                       declared.can_serve,
                       declared.has_workspace};
  for (std::span<const TypeRecord> rest = records; !rest.empty();) {
    const TypeRecord whole = rest.front();
    Field field = take_field(rest);
    Type& type = task.parameters.emplace_back(Interface::Parameter{whole.type, ""});
    if (!whole.is_number) type.scalar = Scalar::other;
    if (type.scalar == Scalar::other)
      type.layout = StructLayout::describe(std::move(field), whole.alignment).layout;
  }
  return task;
}

std::string constant_list(const Interface& interface) {
  if (interface.constants.empty()) return "The program declares no constants.";
  std::string list = "The program declares:";
  for (const Interface::Constant& constant : interface.constants) {
    list += fmt::format("\n  {} {} = {}", to_string(constant.type), constant.name,
                        to_string(constant.default_value));
  }
  return list;
}

/// By name, because an image may hold a record twice.
std::map<std::string, Located> declarations(std::string_view image,
                                            std::initializer_list<Declared> kinds) {
  std::map<std::string, Located> found;
  const Declaration blank;
  const std::string_view mark(reinterpret_cast<const char*>(blank.mark), sizeof(blank.mark));
  for (std::size_t at = image.find(mark);
       at != std::string_view::npos && at + sizeof(Declaration) <= image.size();
       at = image.find(mark, at + 1)) {
    Declaration declared;
    std::memcpy(&declared, &image[at], sizeof(declared));
    if (std::ranges::count(kinds, declared.what) != 0)
      found[declared.name] = {declared, image.substr(at)};
  }
  return found;
}

}  // namespace

Interface read_interface(std::string_view image) {
  Interface interface;
  for (const auto& [name, declared] : declarations(image, {Declared::constant}))
    interface.constants.push_back(constant_from(declared));
  for (const auto& [name, declared] :
       declarations(image, {Declared::node_task, Declared::grid_task})) {
    if (!name.empty()) {
      interface.tasks.push_back(task_from(declared));
    } else if (declared.records == 0) {
      interface.init = task_from(declared);
    } else {
      throw CompileError(
          "RESIDE_INIT takes only a reside::Node& or a reside::Grid&. Use constants for the rest.");
    }
  }
  return interface;
}

void add_names(Interface& interface, const Program::Files& files) {
  const SourceNames names(files);
  std::vector<std::string> tasks;
  for (const Interface::Task& task : interface.tasks) tasks.push_back(task.name);
  for (Interface::Task& task : interface.tasks) {
    std::vector<Field> fields;
    for (const Type& parameter : task.parameters)
      fields.push_back(parameter.layout != nullptr ? Field(*parameter.layout) : Field{});
    names.name(task.name, tasks, fields);
    for (std::size_t i = 0; Interface::Parameter& parameter : task.parameters) {
      Field& field = fields[i++];
      parameter.name = std::exchange(field.name, "");
      if (parameter.layout != nullptr)
        parameter.layout =
            StructLayout::describe(std::move(field), parameter.layout->alignment()).layout;
    }
  }
}

std::vector<std::string> unlisted_tasks(std::string_view image) {
  const auto listed = declarations(image, {Declared::node_task, Declared::grid_task});
  std::vector<std::string> names;
  for (const auto& [name, mention] : declarations(image, {Declared::mention})) {
    if (!listed.contains(name)) names.push_back(name);
  }
  return names;
}

void apply_settings(Interface& interface, const Constants& settings) {
  for (const auto& [name, value] : settings) {
    const auto constant = std::ranges::find(interface.constants, name, &Interface::Constant::name);
    if (constant == interface.constants.end())
      refuse("there is no constant \"{}\". {}", name, constant_list(interface));
    const auto bits = value.to_bits(constant->type.scalar);
    if (!bits) {
      refuse("the constant \"{}\" has the type {}, which can't hold {}. {}", name,
             to_string(constant->type),
             value.variant().index() == 0 ? "text that is not true, false or a number"
                                          : to_string(value),
             constant_list(interface));
    }
    constant->value = Value::from_bits(constant->type.scalar, *bits);
  }
}

}  // namespace detail

const Interface::Task& Interface::task(std::string_view name) const {
  const auto found = std::ranges::find(tasks, name, &Task::name);
  if (found != tasks.end()) return *found;
  std::string list;
  for (const Task& known : tasks) list += "\n  " + to_string(known);
  detail::refuse("there is no task \"{}\". The program declares{}", name,
                 tasks.empty() ? " none." : ":" + list);
}

std::string to_string(const Interface::Task& task) {
  std::string text =
      fmt::format("{}({}&", task.name.empty() ? "init" : task.name, task.grid ? "Grid" : "Node");
  for (const Type& parameter : task.parameters) text += ", " + to_string(parameter);
  return text + (task.result.scalar == Scalar::none ? ")" : ") -> " + to_string(task.result));
}

}  // namespace reside
