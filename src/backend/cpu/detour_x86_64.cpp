// The code that an interrupted thread runs in place of its next instruction, on x86-64.
#include "backend/cpu/detour.hpp"

#ifdef __x86_64__
// It steps over the red zone, makes a frame like that of a call, and saves every register. Without
// AVX there may be no xsave, and nothing that fxsave would miss.
// clang-format off
asm(R"(
  .pushsection .text
  .globl reside_detour
  .hidden reside_detour
  .type reside_detour, @function
reside_detour:
  .cfi_startproc
  .cfi_signal_frame
  lea -136(%rsp), %rsp
  push %rbp
  mov %rsp, %rbp
  .cfi_def_cfa %rbp, 144
  .cfi_offset %rip, -136
  .cfi_offset %rbp, -144
  pushfq
  .irp name, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
  push %\name
  .endr
  cld
  sub $2816, %rsp
  and $-64, %rsp
  cmpb $0, reside_detour_has_avx(%rip)
  je 1f
  .irp at, 512, 520, 528, 536, 544, 552, 560, 568
  movq $0, \at(%rsp)
  .endr
  mov $0xe7, %eax
  xor %edx, %edx
  xsave64 (%rsp)
  jmp 2f
1:
  fxsave64 (%rsp)
2:
  fninit
  lea 8(%rbp), %rdi
  call reside_on_detour
  cmpb $0, reside_detour_has_avx(%rip)
  je 3f
  mov $0xe7, %eax
  xor %edx, %edx
  xrstor64 (%rsp)
  jmp 4f
3:
  fxrstor64 (%rsp)
4:
  lea -80(%rbp), %rsp
  .irp name, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
  pop %\name
  .endr
  popfq
  pop %rbp
  ret $128
  .cfi_endproc
  .size reside_detour, . - reside_detour
  .popsection
)");
// clang-format on

extern "C" {
__attribute__((visibility("hidden"), used)) bool reside_detour_has_avx =
    (__builtin_cpu_init(), __builtin_cpu_supports("avx") != 0);
}

namespace reside::detail {

RESIDE_UNINSTRUMENTED Register& next_instruction(mcontext_t& registers) {
  return registers.gregs[REG_RIP];
}

Register* return_slot(mcontext_t& /*registers*/, std::uintptr_t callers_stack) {
  return reinterpret_cast<Register*>(callers_stack) - 1;  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace reside::detail
#endif
