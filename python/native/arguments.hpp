// A Python call's arguments, as a task takes them.
#pragma once

#include "arrays.hpp"

namespace reside::python {

/// Raises TypeError or ValueError for what doesn't fit the task.
class Arguments {
 public:
  /// It takes from `named` the parameters that `given` has not reached. What then remains must be
  /// among `options`, so one word can be both a parameter and an option.
  Arguments(const Device& device, const Interface::Task& task, const nb::args& given,
            const nb::kwargs& named, std::initializer_list<std::string_view> options, Hold hold);
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;

  std::span<const Argument> values() const { return values_; }

  /// The current streams of the arrays' frameworks, each once.
  const std::vector<Stream>& streams() const { return streams_; }

  /// Whether there is a framework's array in host memory, and one that the task may write to.
  bool has_host_array() const { return has_host_array_; }
  bool writes_host_array() const { return writes_host_array_; }

  /// For when the task has its own hold on the arrays.
  void let_go() {
    values_.clear();
    buffers_.clear();
    pipes_.clear();
  }

 private:
  void add_array(const Device& device, const Type& parameter, nb::handle given, Hold hold);

  std::vector<RawBuffer> buffers_;  ///< `values_` point into it, so it never grows.
  std::vector<RawPipe> pipes_;      ///< The same.
  std::vector<std::vector<std::byte>> structs_;
  std::vector<Argument> values_;
  std::vector<Stream> streams_;
  bool has_host_array_ = false;
  bool writes_host_array_ = false;
};

}  // namespace reside::python
