// The stacks of one node's fibers, which serve launch after launch.
#pragma once

#include <span>

#include "backend/cpu/mapping.hpp"

namespace reside::detail {

class Stacks {
 public:
  explicit Stacks(unsigned count);
  ~Stacks();
  Stacks(const Stacks&) = delete;
  Stacks& operator=(const Stacks&) = delete;

  std::span<unsigned char> operator[](unsigned index) const;

 private:
  Mapping memory_;
  unsigned guarded_ = 0;
};

}  // namespace reside::detail
