// Copies between a buffer with any strides and the same elements in C order on the host. Neither
// touches a byte between the buffer's elements.
#pragma once

#include "runtime/storage.hpp"

namespace reside::detail {

void gather(const Storage& from, std::size_t element_bytes, std::byte* to);

/// The buffer's elements must not overlap.
void scatter(const std::byte* from, std::size_t element_bytes, const Storage& to);

}  // namespace reside::detail
