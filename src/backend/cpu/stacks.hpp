// The stacks of one node's fibers, which serve launch after launch.
#pragma once

#include <span>

#include "backend/cpu/mapping.hpp"

namespace reside::detail {

constexpr std::size_t kProgramStackBytes = 256 << 10;

/// With room for a thread to be interrupted when its program has used all of that.
constexpr std::size_t kStackBytes = kProgramStackBytes + (20 << 10);

class Stacks {
 public:
  explicit Stacks(unsigned count);
  ~Stacks();
  Stacks(const Stacks&) = delete;
  Stacks& operator=(const Stacks&) = delete;

  /// Its lowest page is the guard.
  std::span<unsigned char> operator[](unsigned index) const;
  const Mapping& memory() const { return memory_; }

 private:
  Mapping memory_;
  unsigned guarded_ = 0;
};

}  // namespace reside::detail
