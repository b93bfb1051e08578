// For code that takes one path for device memory and another for the rest.
#pragma once

#include <reside/detail/abi/base.hpp>

namespace reside::detail::arch {

/// Hides which memory a pointer is to. NVIDIA's compiler fails on a path for device memory, even
/// one that is never taken, where it knows that the pointer is to another.
template <class T>
RESIDE_DEVICE T* in_any_memory(T* pointer) {
#ifdef __CUDA_ARCH__
  asm("" : "+l"(pointer));
#endif
  return pointer;
}

}  // namespace reside::detail::arch
