#include "backend/cpu/fiber_context.hpp"

#ifdef __x86_64__
// Boost's switch never returns, but jumps. Reached by a call, it would leave an entry on the
// processor's stack of returns, and every return after it would be mispredicted.
// clang-format off
asm(R"(
  .pushsection .text
  .globl reside_jump
  .hidden reside_jump
  .type reside_jump, @function
reside_jump:
  lea 1f(%rip), %rax
  push %rax
  jmp jump_fcontext@PLT
1:
  ret
  .size reside_jump, . - reside_jump
  .popsection
)");
// clang-format on
#else
boost::context::detail::transfer_t reside_jump(boost::context::detail::fcontext_t to, void* data) {
  return boost::context::detail::jump_fcontext(to, data);
}
#endif
