// Output from a program that may crash in the middle of it.
#pragma once

#include <cstdarg>

namespace reside::detail {

/// As vprintf, but it follows the program's pointers before it takes the stream's lock, so a bad
/// one leaves neither the lock nor half of a line behind.
int print(const char* format, va_list arguments, bool shown);

/// Releases what this thread holds of stdout and stderr. A C program can crash in their functions.
void unlock_streams();

}  // namespace reside::detail
