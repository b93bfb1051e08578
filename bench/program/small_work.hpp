// The work of a small task, for both sides and for the host's reference.
#pragma once

#ifdef __CUDACC__
#define BENCH_ANYWHERE __host__ __device__
#else
#define BENCH_ANYWHERE
#endif

namespace bench {

constexpr unsigned kSmallThreads = 256;

BENCH_ANYWHERE inline unsigned answer_to(unsigned input) { return input * 2654435761U + 1; }

}  // namespace bench
