// The hardware's barrier object in shared memory, from compute capability 8.0.
#pragma once

#include <reside/device/arch/cuda/threads.hpp>

#define RESIDE_PTX_PHASE_TEST(name, op)                                            \
  RESIDE_DEVICE bool name(u32 parity) {                                            \
    u32 done = 0;                                                                  \
    asm volatile("{ .reg .pred p; " op ".b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }" \
                 : "=r"(done)                                                      \
                 : "r"(address()), "r"(parity)                                     \
                 : "memory");                                                      \
    return done != 0;                                                              \
  }

namespace reside::detail::arch {

/// Its phase ends after a set number of arrivals. A phase that nobody waits for is an error.
class Signal {
 public:
  RESIDE_DEVICE void init(u32 arrivals) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(address()), "r"(arrivals) : "memory");
  }
  RESIDE_DEVICE void close() {
    asm volatile("mbarrier.inval.shared.b64 [%0];" ::"r"(address()) : "memory");
  }

  /// With no branch.
  RESIDE_DEVICE void arrive_if(bool arrives) {
    asm volatile(
        "{ .reg .pred p; setp.ne.u32 p, %1, 0; @p mbarrier.arrive.shared.b64 _, [%0]; }" ::"r"(
            address()),
        "r"(arrives ? 1U : 0U)
        : "memory");
  }

  // Whether the phase of this parity has ended. They acquire, and block for a short time at most.
#if __CUDA_ARCH__ >= 900
  RESIDE_PTX_PHASE_TEST(ended, "mbarrier.try_wait.parity.shared")
  RESIDE_PTX_PHASE_TEST(ended_in_cluster, "mbarrier.try_wait.parity.acquire.cluster.shared::cta")
#else
  RESIDE_PTX_PHASE_TEST(ended, "mbarrier.test_wait.parity.shared")
#endif

 protected:
  RESIDE_DEVICE u32 address() { return local_address(&state_); }

 private:
  u64 state_;
};

}  // namespace reside::detail::arch

#undef RESIDE_PTX_PHASE_TEST
