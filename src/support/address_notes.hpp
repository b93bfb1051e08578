// Tells AddressSanitizer about stacks and mappings, if the process has it. Otherwise these do
// nothing. It is looked up at run time, since only a program need be compiled with it.
#pragma once

#include <dlfcn.h>

#include <cstddef>

namespace reside::detail::address_notes {

template <class... Parameters>
auto find(const char* name) {
  return reinterpret_cast<void (*)(Parameters...)>(dlsym(RTLD_DEFAULT, name));
}

inline bool active() {
  static const bool found = find("__asan_init") != nullptr;
  return found;
}

inline void poison(const void* at, std::size_t bytes) {
  if (active()) find<const void*, std::size_t>("__asan_poison_memory_region")(at, bytes);
}

inline void unpoison(const void* at, std::size_t bytes) {
  if (active()) find<const void*, std::size_t>("__asan_unpoison_memory_region")(at, bytes);
}

struct Stack {
  const void* bottom = nullptr;
  std::size_t bytes = 0;
};

/// Only if it is active, like the next.
[[gnu::cold]] inline void start_switch(Stack to) {
  static const auto start =
      find<void**, const void*, std::size_t>("__sanitizer_start_switch_fiber");
  start(nullptr, to.bottom, to.bytes);
}

/// Fills in the stack that was left.
[[gnu::cold]] inline void finish_switch(Stack& from) {
  static const auto finish =
      find<void*, const void**, std::size_t*>("__sanitizer_finish_switch_fiber");
  finish(nullptr, &from.bottom, &from.bytes);
}

}  // namespace reside::detail::address_notes
