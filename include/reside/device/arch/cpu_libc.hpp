// The C library's functions that a program on the CPU gets from Reside. They are hidden inside the
// program, so its C source reaches them through the system's own headers.
#pragma once

#include <reside/device/assertion.hpp>

// NOLINTBEGIN(misc-definitions-in-headers): a program has one C++ unit.
extern "C" __attribute__((format(printf, 1, 2))) int printf(const char* format, ...) {
  __builtin_va_list arguments;
  __builtin_va_start(arguments, format);
  const int written = reside_services.print(format, arguments);
  __builtin_va_end(arguments);
  return written;
}

// NOLINTNEXTLINE(bugprone-reserved-identifier): what the system's assert calls.
extern "C" void __assert_fail(const char* condition, const char* file, unsigned line,
                              const char* /*function*/) {
  reside_assertion_failed(condition, file, line);
}
// NOLINTEND(misc-definitions-in-headers)

#ifdef RESIDE_FTZ
// The float64 functions run with flushing off, as cpu_ftz.h explains. The C library has a second
// name for each, which ends in f64.
#define RESIDE_LISTED(name) ", " #name
// clang-format off
__asm__(
    ".pushsection .text\n"
    ".irp name, fma, ldexp" RESIDE_MATH_FUNCTIONS(RESIDE_LISTED, RESIDE_LISTED) "\n"
    "  .weak \\name\n"
    "  .hidden \\name\n"
    "  \\name:\n"
    "  push %rax\n"
    "  ldmxcsr .Lreside_keep(%rip)\n"
    "  call \\name\\()f64@PLT\n"
    "  ldmxcsr .Lreside_flush(%rip)\n"
    "  pop %rax\n"
    "  ret\n"
    ".endr\n"
    ".popsection\n");
// clang-format on
#endif
