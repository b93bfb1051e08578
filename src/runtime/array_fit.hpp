// Whether a buffer or a struct can stand for a task's parameter.
#pragma once

#include <reside/compile.hpp>

#include "runtime/pipe_state.hpp"

namespace reside::detail {

/// One parameter of a task. Its checks throw an ArgumentError that names it.
class ParameterFit {
 public:
  ParameterFit(const Interface::Task& task, std::size_t index)
      : task_(task), index_(index), wanted_(task.parameters[index]) {}

  /// The buffer's axes as the task sees them. Where the last axes of a buffer of numbers hold one
  /// struct, they are left out.
  Axes check(const RawBuffer& buffer, const Backend& backend) const;

  /// For a struct by value.
  void check(const StructLayout& given) const;

  /// For a Sender or a Receiver, or for the record of a service whose `input` the pipe is.
  void check(const PipeState& pipe, const Backend& backend, bool input) const;

  [[noreturn]] void mismatch(const std::string& got) const;

 private:
  [[noreturn]] void refuse_argument(const std::string& problem, bool wrong_type = false) const;
  Axes without_struct_axes(const RawBuffer& buffer) const;
  void check_memory(const Storage& storage, Axes axes) const;

  const Interface::Task& task_;
  std::size_t index_;
  const Interface::Parameter& wanted_;
};

}  // namespace reside::detail
