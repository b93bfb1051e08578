// What the peers share.
#pragma once

#include <memory>
#include <reside/error.hpp>

namespace bench {

inline void check(cudaError_t result) {
  if (result != cudaSuccess)
    throw reside::Error(std::string("the peer failed: ") + cudaGetErrorString(result));
}

inline std::unique_ptr<unsigned, cudaError_t (*)(void*)> zeros(std::size_t words) {
  unsigned* memory = nullptr;
  check(cudaMalloc(&memory, words * sizeof(unsigned)));
  check(cudaMemset(memory, 0, words * sizeof(unsigned)));
  return {memory, cudaFree};
}

}  // namespace bench
