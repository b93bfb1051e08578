// Turns a jump, from any instruction, into a call that changes no register.
#pragma once

#include <cstdint>

extern "C" {
__attribute__((visibility("hidden"))) void reside_detour();

/// What it calls. That must first write where the thread is to go on.
__attribute__((visibility("hidden"))) void reside_on_detour(std::uintptr_t* return_address);
}
