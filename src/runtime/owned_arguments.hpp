// A copy of a call's arguments that outlasts the call.
#pragma once

#include "runtime/internals.hpp"

namespace reside::detail {

class OwnedArguments {
 public:
  explicit OwnedArguments(std::span<const Argument> given) {
    buffers_.reserve(given.size());
    pipes_.reserve(given.size());
    for (const Argument& argument : given) {
      if (const RawBuffer* buffer = argument.buffer()) {
        all_.emplace_back(buffers_.emplace_back(*buffer));
      } else if (const RawPipe* pipe = Internals::pipe(argument)) {
        all_.emplace_back(pipes_.emplace_back(*pipe));
      } else if (const StructLayout* layout = Internals::layout(argument)) {
        const auto* bytes = static_cast<const std::byte*>(Internals::struct_bytes(argument));
        all_.emplace_back(*layout, structs_.emplace_back(bytes, bytes + layout->bytes).data());
      } else {
        all_.push_back(argument);
      }
    }
  }

  OwnedArguments(const OwnedArguments&) = delete;
  OwnedArguments(OwnedArguments&&) = default;

  std::span<const Argument> all() const { return all_; }

 private:
  // `all_` points into the others, which therefore never grow.
  std::vector<RawBuffer> buffers_;
  std::vector<RawPipe> pipes_;
  std::vector<std::vector<std::byte>> structs_;
  std::vector<Argument> all_;
};

}  // namespace reside::detail
