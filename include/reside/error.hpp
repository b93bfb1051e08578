// The exceptions that Reside throws.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

namespace reside {

/// Bad input, or something that the machine lacks. The message gives the cause and the remedy.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An array or a struct doesn't fit its parameter.
class ArgumentError : public Error {
 public:
  ArgumentError(const std::string& message, bool wrong_type)
      : Error(message), wrong_type_(wrong_type) {}

  /// Whether its type is wrong, and not its shape, its strides or its memory.
  bool wrong_type() const { return wrong_type_; }

 private:
  bool wrong_type_;
};

/// A program did not compile. The message carries the compiler's log.
class CompileError : public Error {
 public:
  using Error::Error;
};

/// A task was cancelled, or its mesh reset or closed, before it ended.
class Cancelled : public Error {
 public:
  using Error::Error;
};

/// A failure on the device. A mesh keeps its first one, and runs no task until it is reset.
class Fault : public Error {
 public:
  enum class Kind {
    deadline,        ///< The task ran past its deadline.
    divergence,      ///< Only some threads reached a node collective.
    access,          ///< Outside a span, the view, scratch or shared memory.
    usage,           ///< A call with an argument, or a launch with a shape, that it can't take.
    device,          ///< The driver reported an error, such as a wild pointer.
    assertion,       ///< An assertion failed.
    deadlock,        ///< Threads wait for each other. Only `check` can tell this from a deadline.
    stack_overflow,  ///< On the CPU.
    crash,           ///< A signal on the CPU, such as from a wild pointer.
  };

  struct Place {
    unsigned node = 0;
    std::uint64_t ticket = 0;
    std::string file;  ///< Empty if the place in the source is unknown.
    unsigned line = 0;
  };

  Fault(const std::string& message, Kind kind, Place place)
      : Error(message), kind_(kind), place_(std::move(place)) {}

  Kind kind() const { return kind_; }
  unsigned node() const { return place_.node; }
  std::uint64_t ticket() const { return place_.ticket; }
  const std::string& file() const { return place_.file; }
  unsigned line() const { return place_.line; }

 private:
  Kind kind_;
  Place place_;
};

}  // namespace reside
