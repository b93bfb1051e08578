// Turns a signal in a program's code into a verdict, where it would end the process.
#pragma once

#include <functional>

#include "backend/backend.hpp"

namespace reside::detail {

/// Calls `run`, which runs fibers. If one of them crashes, returns at once and unwinds nothing, so
/// `run` must own nothing. Signals from other code go to the handlers that were there before.
std::optional<Verdict> survive_crash(const std::function<void()>& run);

}  // namespace reside::detail
