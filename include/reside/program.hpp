// What a program includes. docs/reference/programs.md is its reference.
#pragma once

#include <reside/device/detail/c/libc/assert.h>
#include <reside/device/detail/c/libc/math.h>
#include <reside/device/detail/c/libc/stdint.h>

#include <reside/device/detail/c/names.hpp>
#include <reside/device/library.hpp>
#include <reside/device/tasks.hpp>

// Reside's own unit, which defines RESIDE_CLUSTER, adds this only where a program needs it.
// Editors and linters always get it.
#ifndef RESIDE_CLUSTER
#include <reside/device/math.hpp>
#endif
