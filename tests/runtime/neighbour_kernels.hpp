// A caller's own kernels.
#pragma once

#include <cuda_runtime_api.h>

/// Waits for some time, and then doubles each word.
void double_slowly(cudaStream_t stream, unsigned* words, unsigned count, unsigned nanoseconds);

/// Sets a word to 9. Only one test calls it, so its kernel is loaded then.
void use_a_new_kernel(unsigned* word);
