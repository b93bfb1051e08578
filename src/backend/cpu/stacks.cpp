#include "backend/cpu/stacks.hpp"

#include <atomic>

namespace reside::detail {
namespace {

/// A guard page takes two of the 65,530 mappings that Linux allows a process by default, and a
/// full GPU's threads would need more. Stacks beyond this many have no guard.
constexpr unsigned kMaxGuards = 16384;
std::atomic<unsigned> guards_in_use;

}  // namespace

Stacks::Stacks(unsigned count) : memory_(count * kStackBytes) {
  // A fiber seldom touches more than a page.
  madvise(memory_.data(), memory_.size(), MADV_NOHUGEPAGE);
  if (guards_in_use.fetch_add(count) + count > kMaxGuards) {
    guards_in_use -= count;
    return;
  }
  guarded_ = count;
  for (unsigned i = 0; i < count; ++i)
    mprotect(memory_.data() + i * kStackBytes, kGuardBytes, PROT_NONE);
}

Stacks::~Stacks() { guards_in_use -= guarded_; }

std::span<unsigned char> Stacks::operator[](unsigned index) const {
  // Tops at the same offset in their pages would all compete for the same cache sets.
  const std::size_t stagger = std::size_t{index % 8} * 256;
  return {memory_.data() + index * kStackBytes, kStackBytes - stagger};
}

}  // namespace reside::detail
