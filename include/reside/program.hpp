// What a program includes. docs/reference/programs.md is its reference.
#pragma once

#include <reside/device/detail/c/libc/assert.h>
#include <reside/device/detail/c/libc/math.h>
#include <reside/device/detail/c/libc/stdint.h>

#include <reside/device/detail/c/names.hpp>
#include <reside/device/library.hpp>
#include <reside/device/tasks.hpp>

namespace std {      // NOLINT(bugprone-std-namespace-modification)
using reside::swap;  // NOLINT(misc-unused-using-decls,bugprone-std-namespace-modification)
}

// Reside's own unit, which defines RESIDE_CLUSTER, adds these only where a program needs them.
// Editors and linters always get them.
#ifndef RESIDE_CLUSTER
#include <reside/device/math.hpp>
#include <reside/device/random.hpp>
#endif
