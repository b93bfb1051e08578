// What a program includes. docs/programs.md is its reference.
#pragma once

#include <reside/device/c_names.hpp>
#include <reside/device/library.hpp>
#include <reside/device/tasks.hpp>
