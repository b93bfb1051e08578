// The code that an interrupted thread runs in place of its next instruction, on Arm.
#include "backend/cpu/detour.hpp"

#ifdef __aarch64__
// The way back needs a register, so programs are compiled to leave x18 alone. Nor do they use SVE.
// The hint marks where a jump may land, for processors that check that.
// clang-format off
asm(R"(
  .pushsection .text
  .globl reside_detour
  .hidden reside_detour
  .type reside_detour, %function
  .balign 4
reside_detour:
  .cfi_startproc
  .cfi_signal_frame
  .cfi_return_column 18
  hint #38
  sub sp, sp, #704
  .cfi_def_cfa_offset 704
  stp x29, x30, [sp]
  .cfi_offset 29, -704
  .cfi_offset 30, -696
  .cfi_offset 18, -688
  mov x29, sp
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17
  str x\n, [sp, #48 + 8 * \n]
  .endr
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
  str q\n, [sp, #192 + 16 * \n]
  .endr
  mrs x0, nzcv
  mrs x1, fpsr
  stp x0, x1, [sp, #32]
  add x0, sp, #16
  bl reside_on_detour
  ldp x0, x1, [sp, #32]
  msr nzcv, x0
  msr fpsr, x1
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
  ldr q\n, [sp, #192 + 16 * \n]
  .endr
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17
  ldr x\n, [sp, #48 + 8 * \n]
  .endr
  ldr x18, [sp, #16]
  ldp x29, x30, [sp]
  add sp, sp, #704
  ret x18
  .cfi_endproc
  .size reside_detour, . - reside_detour
  .popsection
)");
// clang-format on

namespace reside::detail {

RESIDE_UNINSTRUMENTED Register& next_instruction(mcontext_t& registers) { return registers.pc; }

// A function with a frame may have stored that register anywhere in it.
Register* return_slot(mcontext_t& registers, std::uintptr_t callers_stack) {
  return registers.sp == callers_stack ? &registers.regs[30] : nullptr;
}

}  // namespace reside::detail
#endif
