#include "arguments.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "structs.hpp"

namespace reside::python {
namespace {

[[noreturn]] void refuse_call(const Interface::Task& task, const std::string& problem) {
  throw nb::type_error(fmt::format("the task {} {}", to_string(task), problem).c_str());
}

[[noreturn]] void refuse_count(const Interface::Task& task, std::size_t got,
                               const std::string& more = "") {
  const std::size_t count = task.parameters.size();
  refuse_call(task, fmt::format("takes {} argument{}, and got {}{}", count, count == 1 ? "" : "s",
                                got, more));
}

[[noreturn]] void refuse_keyword(const Interface::Task& task, const std::string& keyword,
                                 std::initializer_list<std::string_view> options) {
  std::vector<std::string> names;
  for (const Interface::Parameter& parameter : task.parameters) {
    if (parameter.name == keyword) refuse_call(task, fmt::format("got {} twice", keyword));
    names.push_back(parameter.name.empty() ? "one with no name" : parameter.name);
  }
  if (names.empty()) names.emplace_back("none");
  refuse_call(
      task,
      fmt::format("has no parameter '{}'. It has {}{}{}", keyword, fmt::join(names, ", "),
                  options.size() == 0 ? "" : ", and the options are ", fmt::join(options, ", ")));
}

/// The arguments after the first `given`.
std::vector<nb::object> take_named(const Interface::Task& task, std::size_t given,
                                   const nb::kwargs& named,
                                   std::initializer_list<std::string_view> options) {
  if (given > task.parameters.size()) refuse_count(task, given);
  std::vector<nb::object> taken;
  std::vector<std::string> missing;
  for (std::size_t i = given; i < task.parameters.size(); ++i) {
    const std::string& name = task.parameters[i].name;
    if (name.empty() || !named.contains(name.c_str())) {
      missing.push_back(name.empty() ? fmt::format("argument {}", i + 1) : name);
    } else {
      taken.push_back(named.attr("pop")(name.c_str()));
    }
  }
  for (const auto& [key, value] : named) {
    const nb::str keyword(key);
    if (std::ranges::count(options, keyword.c_str()) == 0)
      refuse_keyword(task, keyword.c_str(), options);
  }
  if (!missing.empty())
    refuse_count(task, given + taken.size(),
                 fmt::format(". It lacks {}", fmt::join(missing, ", ")));
  return taken;
}

}  // namespace

Arguments::Arguments(const Device& device, const Interface::Task& task, const nb::args& given,
                     const nb::kwargs& named, std::initializer_list<std::string_view> options,
                     Hold hold) {
  const std::size_t count = task.parameters.size();
  const std::size_t positional = given.size();
  std::vector<nb::object> rest;
  if (positional != count || named.size() != 0) rest = take_named(task, positional, named, options);
  values_.reserve(count);
  try {
    for (const Type& parameter : task.parameters) {
      const std::size_t i = values_.size();
      const nb::handle argument = i < positional ? given[i] : nb::handle(rest[i - positional]);
      if (nb::isinstance<RawPipe>(argument)) {
        pipes_.reserve(count);
        values_.emplace_back(pipes_.emplace_back(nb::cast<const RawPipe&>(argument)));
      } else if (is_pipe(parameter)) {
        throw Misfit{PyExc_TypeError, "must be a reside.Pipe"};
      } else if (parameter.form != Form::value) {
        buffers_.reserve(count);
        add_array(device, parameter, argument, hold);
      } else if (parameter.layout != nullptr) {
        std::byte* bytes = structs_.emplace_back(parameter.bytes).data();
        write_struct(*parameter.layout, argument, bytes);
        values_.emplace_back(*parameter.layout, bytes);
      } else {
        values_.emplace_back(number_for(parameter, argument));
      }
    }
  } catch (const Misfit& misfit) {
    PyErr_Format(misfit.exception, "argument %zu of the task %s %s", values_.size() + 1,
                 to_string(task).c_str(), misfit.problem.c_str());
    throw nb::python_error();
  }
}

/// The library checks the rest: fields, axes, strides, alignment and whether it may be written.
void Arguments::add_array(const Device& device, const Type& parameter, nb::handle given,
                          Hold hold) {
  const bool is_buffer = nb::isinstance<Array>(given);
  if (!is_buffer && hold == Hold::buffers_only && nb::hasattr(given, "__dlpack__")) {
    throw Misfit{PyExc_TypeError,
                 "is no Buffer, and each trial needs fresh arrays on its own device. Make them "
                 "with trial.device.upload"};
  }
  Array array =
      is_buffer ? nb::cast<const Array&>(given) : borrow_array(device, given, parameter, hold);
  if (is_buffer) require_unmoved(array);
  const Type element = array.buffer.element();
  if (element.scalar != parameter.scalar && parameter.scalar != Scalar::other) {
    throw Misfit{PyExc_TypeError,
                 fmt::format("is an array of {}, and must be one of {}", numpy_name(element.scalar),
                             numpy_name(parameter.scalar))};
  }
  if (is_buffer && array.buffer.device() != device) {
    throw Misfit{PyExc_ValueError, fmt::format("is on {}, and must be on {}",
                                               array.buffer.device().info().id, device.info().id)};
  }
  if (!is_buffer && array.in_host_memory) {
    has_host_array_ = true;
    writes_host_array_ = writes_host_array_ || parameter.form == Form::span;
  }
  if (array.stream && std::ranges::count(streams_, array.stream->handle(), &Stream::handle) == 0)
    streams_.push_back(*array.stream);
  values_.emplace_back(buffers_.emplace_back(std::move(array.buffer)));
}

}  // namespace reside::python
