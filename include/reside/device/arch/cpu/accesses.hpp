// Shows `reside check` every load and store.
//
// The program is compiled as for ThreadSanitizer, but without its library: the calls that the
// compiler inserts end here.
#pragma once

#include <reside/device/arch/cpu/services.hpp>

#ifndef RESIDE_WATCH_ACCESSES
#define RESIDE_UNWATCHED
#elif __has_attribute(disable_sanitizer_instrumentation)
#define RESIDE_UNWATCHED __attribute__((disable_sanitizer_instrumentation, noinline))
#else
#define RESIDE_UNWATCHED __attribute__((no_sanitize_thread, noinline))
#endif

#ifndef RESIDE_WATCH_ACCESSES
#define RESIDE_ANNOUNCE(service, at, ...) static_cast<void>(0)
#else
// Most accesses are to a thread's own memory, so those are turned away with no call.
#define RESIDE_IS_OUTSIDE(at, range)                                                       \
  (reinterpret_cast<reside::detail::usize>(at) - reside_services.unwatched[range].first >= \
   reside_services.unwatched[range].bytes)
#define RESIDE_IS_WATCHED(at)                                                          \
  (RESIDE_IS_OUTSIDE(at, 0) && RESIDE_IS_OUTSIDE(at, 1) && RESIDE_IS_OUTSIDE(at, 2) && \
   RESIDE_IS_OUTSIDE(at, 3) &&                                                         \
   reinterpret_cast<reside::detail::usize>(at) -                                       \
           reinterpret_cast<reside::detail::usize>(&reside_services) >=                \
       sizeof(reside_services))

/// For a function that the program calls. Its constructors run before the services are filled in.
#define RESIDE_ANNOUNCE(service, at, ...)                                                 \
  if (RESIDE_IS_WATCHED(at) && reside_services.service != nullptr)                        \
  reside_services.service(                                                                \
      __VA_ARGS__, {reinterpret_cast<reside::detail::usize>(__builtin_return_address(0)), \
                    *static_cast<const reside::detail::usize**>(__builtin_frame_address(0))})

#define RESIDE_HOOKS(prefix, suffix, bytes, ...)                                 \
  extern "C" RESIDE_UNWATCHED void __tsan_##prefix##read##suffix(__VA_ARGS__) {  \
    RESIDE_ANNOUNCE(access, at, at, bytes, false);                               \
  }                                                                              \
  extern "C" RESIDE_UNWATCHED void __tsan_##prefix##write##suffix(__VA_ARGS__) { \
    RESIDE_ANNOUNCE(access, at, at, bytes, true);                                \
  }
#define RESIDE_SIZED_HOOKS(bytes)        \
  RESIDE_HOOKS(, bytes, bytes, void* at) \
  RESIDE_HOOKS(unaligned_, bytes, bytes, void* at)

// clang-format off
RESIDE_SIZED_HOOKS(1) RESIDE_SIZED_HOOKS(2) RESIDE_SIZED_HOOKS(4) RESIDE_SIZED_HOOKS(8)
RESIDE_SIZED_HOOKS(16) RESIDE_HOOKS(, _range, bytes, void* at, long bytes)

extern "C" {
RESIDE_UNWATCHED void __tsan_init() {}
RESIDE_UNWATCHED void __tsan_func_entry(void*) {}
RESIDE_UNWATCHED void __tsan_func_exit(void*) {}
RESIDE_UNWATCHED void __tsan_vptr_read(void*) {}
RESIDE_UNWATCHED void __tsan_vptr_update(void*, void*) {}
  // clang-format on

  // The linker sends the program's calls of the C library's functions here.
  void* __real_memset(void* to, int byte, reside::detail::usize bytes);
  void* __real_memmove(void* to, const void* from, reside::detail::usize bytes);

  RESIDE_UNWATCHED void* __wrap_memset(void* to, int byte, reside::detail::usize bytes) {
    RESIDE_ANNOUNCE(access, to, to, bytes, true);
    return __real_memset(to, byte, bytes);
  }
  RESIDE_UNWATCHED void* __wrap_memmove(void* to, const void* from, reside::detail::usize bytes) {
    RESIDE_ANNOUNCE(access, from, from, bytes, false);
    RESIDE_ANNOUNCE(access, to, to, bytes, true);
    return __real_memmove(to, from, bytes);
  }
  __attribute__((alias("__wrap_memmove"))) void* __wrap_memcpy(void*, const void*,
                                                               reside::detail::usize);
  __attribute__((alias("__wrap_memmove"))) void* __tsan_memcpy(void*, const void*,
                                                               reside::detail::usize);
  __attribute__((alias("__wrap_memmove"))) void* __tsan_memmove(void*, const void*,
                                                                reside::detail::usize);
  __attribute__((alias("__wrap_memset"))) void* __tsan_memset(void*, int, reside::detail::usize);
}
#endif
