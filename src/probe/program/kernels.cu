// The work of calls.cpp and phases.cpp as a kernel for each step, for streams and graphs.
// NVRTC compiles it, with the device as the default execution space and PROBE_FORM defined.
#include "phase.hpp"

using namespace reside::probing;

namespace {

// Both do nothing unless the launch has a programmatic edge.
__device__ void let_next_start() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;" ::: "memory");
#endif
}
__device__ void await_previous() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

__device__ void follow_previous() {
  let_next_start();
  await_previous();
}

template <class T>
__device__ T warp_sum(T value) {
  for (int distance = 16; distance != 0; distance /= 2)
    value += __shfl_xor_sync(~0U, value, distance);
  return value;
}

/// The result is in thread 0.
template <class T>
__device__ T block_sum(T value) {
  __shared__ T sums[kPhaseThreads / 32];
  value = warp_sum(value);
  if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = value;
  __syncthreads();
  if (threadIdx.x >= 32) return 0;
  return warp_sum(threadIdx.x < kPhaseThreads / 32 ? sums[threadIdx.x] : 0);
}

__device__ u32 low_word(double exact) { return static_cast<u32>(static_cast<u64>(exact)); }

/// A launch with no chunk and no state checks what the last phase published.
template <Link How>
__device__ void phase(const PhaseArguments& job) {
  const Place place{threadIdx.x, kPhaseThreads, blockIdx.x, gridDim.x};
  const u32 thread = place.block * place.threads + place.thread;
  const bool in_halo = How == Link::neighbours && place.thread < kHaloWords;
  const auto halo = [&](u32 step, u32 block) -> u32& {
    return job.mail[(step % 2 * place.blocks + block) * kHaloWords + place.thread];
  };
  auto* totals = reinterpret_cast<double*>(job.mail);

  let_next_start();
  PhaseWork<Form{PROBE_FORM}> work(place, job.chunk_shares,
                                   job.state + job.state_shares.first(place.block),
                                   job.state_shares.count(place.block));
  work.start(job.chunk);
  await_previous();

  Tokens tokens(place, job.mail, job.seed);
  u32 below = 0;
  u32 above = 0;
  double total = 0;
  if (job.step != 0) {
    if (How == Link::all) tokens.collect(job.step - 1);
    if (How == Link::sum) total = totals[job.step - 1];
    if (in_halo) {
      below = halo(job.step - 1, block_below(place));
      above = halo(job.step - 1, block_above(place));
    }
  }
  u32 sum = work.finish(increment(job.seed, job.step));
  if (tokens.stale() ||
      (in_halo && job.step != 0 && halos_are_stale(place, job.seed, job.step - 1, below, above)))
    ++job.stale[thread];

  if constexpr (How == Link::all) {
    sum = block_sum(sum);
    tokens.publish(job.step);
    if (place.thread == 0) atomicAdd(&job.sums[thread / 32], sum);
  } else if constexpr (How == Link::sum) {
    const double own = block_sum<double>(sum);
    if (place.thread != 0) return;
    atomicAdd(&totals[job.step], own);
    atomicAdd(&job.sums[thread / 32], low_word(total));
  } else if constexpr (How == Link::host) {
    const double own = block_sum<double>(sum);
    if (place.thread == 0) job.sums[place.block] = low_word(own);
  } else {
    if (How == Link::neighbours) __syncthreads();
    if (in_halo)
      halo(job.step, place.block) = halo_word(job.seed, job.step, place.block, place.thread);
    sum = warp_sum(sum);
    if (thread % 32 == 0) atomicAdd(&job.sums[thread / 32], sum);
  }
}

}  // namespace

extern "C" __global__ void empty(const SmallArguments /*job*/) { follow_previous(); }

extern "C" __global__ void chain(const SmallArguments job) {
  follow_previous();
  if (threadIdx.x == 0) job.words[0] = random_word(job.words[0], job.step);
}

extern "C" __global__ void elementwise(const SmallArguments job) {
  float& element = reinterpret_cast<float*>(job.words)[blockIdx.x * blockDim.x + threadIdx.x];
  follow_previous();
  element = next_element(element, job.step);
}

extern "C" __global__ void round_trip(const SmallArguments job) {
  if (threadIdx.x == 0) *job.answer = job.words[0] = random_word(job.words[0], job.step);
}

// Room for two blocks on a multiprocessor lets the next phase load while this one works.
#define PHASE_KERNEL(link)                                       \
  extern "C" __global__ void __launch_bounds__(kPhaseThreads, 2) \
      phase_##link(const PhaseArguments job) {                   \
    phase<Link::link>(job);                                      \
  }
PHASE_KERNEL(none)
PHASE_KERNEL(all)
PHASE_KERNEL(neighbours)
PHASE_KERNEL(sum)
PHASE_KERNEL(host)
