// Which NVRTC a process uses.
#pragma once

#include <string>

namespace reside::detail {

/// The path of a library to try first, unless RESIDE_NVRTC is set. Call it before any compile.
void prefer_nvrtc(std::string path);

}  // namespace reside::detail
