#include "arguments.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/internals.hpp"

namespace reside::python {
namespace {

Value number_for(Type parameter, nb::handle given) {
  const std::optional<Value> value = to_value(given);
  if (value && value->to_bits(parameter.scalar)) return *value;
  if (!value && !PyLong_Check(given.ptr())) {
    throw Misfit{PyExc_TypeError, fmt::format("is of the type {}, and must be a number",
                                              nb::inst_name(given).c_str())};
  }
  const bool is_float = value && std::holds_alternative<double>(value->variant());
  const bool is_bool = value && std::holds_alternative<bool>(value->variant());
  const bool takes_integers = parameter.scalar >= Scalar::i8 && parameter.scalar <= Scalar::u64;
  const bool wrong_kind =
      is_bool || parameter.scalar == Scalar::boolean || (is_float && takes_integers);
  throw Misfit{
      wrong_kind ? PyExc_TypeError : PyExc_ValueError,
      fmt::format("is {}, which doesn't fit {}", nb::repr(given).c_str(), to_string(parameter))};
}

}  // namespace

Arguments::Arguments(const Device& device, const Interface::Task& task, const nb::args& given,
                     Hold hold) {
  const std::size_t count = task.parameters.size();
  if (given.size() != count) {
    throw nb::type_error(fmt::format("the task {} takes {} argument{}, and got {}", to_string(task),
                                     count, count == 1 ? "" : "s", given.size())
                             .c_str());
  }
  values_.reserve(count);
  try {
    for (const Type parameter : task.parameters) {
      const nb::handle argument = given[values_.size()];
      if (parameter.form == Form::value) {
        values_.emplace_back(number_for(parameter, argument));
      } else {
        buffers_.reserve(count);
        add_span(device, parameter, argument, hold);
      }
    }
  } catch (const Misfit& misfit) {
    PyErr_Format(misfit.exception, "argument %zu of the task %s %s", values_.size() + 1,
                 to_string(task).c_str(), misfit.problem.c_str());
    throw nb::python_error();
  }
}

void Arguments::add_span(const Device& device, Type parameter, nb::handle given, Hold hold) {
  const bool is_buffer = nb::isinstance<Array>(given);
  Array array =
      is_buffer ? nb::cast<const Array&>(given) : borrow_array(device, given, parameter, hold);
  if (is_buffer) require_unmoved(array);
  const Type element = array.buffer.element();
  if (element.scalar != parameter.scalar || element.bytes != parameter.bytes) {
    const auto name = [](Type type) {
      return type.scalar == Scalar::other ? fmt::format("structs of {} bytes", type.bytes)
                                          : numpy_name(type.scalar);
    };
    throw Misfit{PyExc_TypeError, fmt::format("is an array of {}, and must be one of {}",
                                              name(element), name(parameter))};
  }
  const detail::Backend& home = detail::Internals::storage(array.buffer)->backend();
  if (&home != &detail::Internals::backend(device)) {
    throw Misfit{PyExc_ValueError,
                 fmt::format("is on {}, and must be on {}", home.info().id, device.info().id)};
  }
  if (parameter.form == Form::span && !array.writable) {
    throw Misfit{PyExc_ValueError,
                 "is read-only, and the task may write to it. Pass a writable array, or make the "
                 "parameter a Span of const elements"};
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
