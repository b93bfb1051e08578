// An assertion whose failure is a fault. CUDA's own would trap, which destroys the context.
#pragma once

#include <reside/device/detail/fault/fault.hpp>

/// Callers: any thread. Unless the condition holds, records a fault with its text and line, and
/// ends the task.
#define RESIDE_ASSERT(...) \
  ((__VA_ARGS__) ? (void)0 : ::reside_assertion_failed(#__VA_ARGS__, __FILE__, __LINE__))

[[noreturn]] RESIDE_DEVICE void reside_assertion_failed(const char* condition, const char* file,
                                                        unsigned line) {
  const reside::Site site(file, line);
  reside::detail::record_fault(reside::detail::Cause::assertion, {}, site, 0, 0, 0, condition);
  reside::detail::give_up({reside::detail::Trouble::stopping}, {}, site);
}
