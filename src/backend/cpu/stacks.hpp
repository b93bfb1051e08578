// The stacks of one node's fibers, which serve launch after launch.
#pragma once

#include <algorithm>
#include <span>

#include "backend/cpu/mapping.hpp"

namespace reside::detail {

constexpr std::size_t kProgramStackBytes = 256 << 10;

#ifdef __aarch64__
constexpr std::size_t kGuardBytes = 64 << 10;  ///< The largest page, and what compilers count on.
#else
constexpr std::size_t kGuardBytes = 4 << 10;
#endif

/// With room for a thread to be interrupted when its program has used all of that.
constexpr std::size_t kStackBytes =
    kGuardBytes + kProgramStackBytes + std::max<std::size_t>(kGuardBytes, 16 << 10);

class Stacks {
 public:
  explicit Stacks(unsigned count);
  ~Stacks();
  Stacks(const Stacks&) = delete;
  Stacks& operator=(const Stacks&) = delete;

  /// It begins with the guard.
  std::span<unsigned char> operator[](unsigned index) const;
  const Mapping& memory() const { return memory_; }

 private:
  Mapping memory_;
  unsigned guarded_ = 0;
};

}  // namespace reside::detail
