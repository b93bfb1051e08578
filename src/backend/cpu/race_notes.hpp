// Tells ThreadSanitizer that fibers are threads which only barriers order, so that it finds races
// within a node too. Without it, these do nothing.
#pragma once

#ifdef RESIDE_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#define RESIDE_UNINSTRUMENTED __attribute__((no_sanitize("thread")))
#else
#define RESIDE_UNINSTRUMENTED
#endif

namespace reside::detail::race_notes {

#ifdef RESIDE_THREAD_SANITIZER
constexpr bool kActive = true;
inline void* current() { return __tsan_get_current_fiber(); }
inline void* create() { return __tsan_create_fiber(0); }
inline void destroy(void* fiber) { __tsan_destroy_fiber(fiber); }
inline void switch_to(void* fiber) {
  __tsan_switch_to_fiber(fiber, __tsan_switch_to_fiber_no_sync);
}
inline void release(void* address) { __tsan_release(address); }
inline void acquire(void* address) { __tsan_acquire(address); }
#else
constexpr bool kActive = false;
inline void* current() { return nullptr; }
inline void* create() { return nullptr; }
inline void destroy(void* /*fiber*/) {}
inline void switch_to(void* /*fiber*/) {}
inline void release(void* /*address*/) {}
inline void acquire(void* /*address*/) {}
#endif

}  // namespace reside::detail::race_notes
