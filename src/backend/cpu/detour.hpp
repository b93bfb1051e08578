// Turns a jump, from any instruction, into a call that changes no register.
#pragma once

#include <ucontext.h>

#include <cstdint>

#include "backend/cpu/race_notes.hpp"

#if !defined(__x86_64__) && !defined(__aarch64__)
#error Reside needs an x86-64 or a 64-bit Arm processor.
#endif

extern "C" {
__attribute__((visibility("hidden"))) void reside_detour();

/// What it calls. That must first write where the thread is to go on.
__attribute__((visibility("hidden"))) void reside_on_detour(std::uintptr_t* return_address);
}

namespace reside::detail {

#ifdef __x86_64__
using Register = greg_t;
#else
using Register = decltype(mcontext_t::pc);
#endif

Register& next_instruction(mcontext_t& registers);

/// Where the call that was made with that stack pointer takes its return address from, or null.
Register* return_slot(mcontext_t& registers, std::uintptr_t callers_stack);

}  // namespace reside::detail
