// Which NVRTC a process uses.
#pragma once

#include <string>
#include <vector>

namespace reside::detail {

/// Paths of libraries to try first, with colons between them, unless RESIDE_NVRTC is set. Call it
/// before any compile.
void prefer_nvrtc(std::string paths);

/// Versions are 1000 * major + 10 * minor, as the driver gives its own.
struct NvrtcFacts {
  std::string name;  ///< What opens it.
  int version = 0;
  std::vector<int> architectures;  ///< 90 for sm_90.
};

struct NvrtcChoice {
  NvrtcFacts nvrtc;
  int architecture = 0;  ///< Below the target if the driver has to compile the PTX.
};

/// The first that knows the target and suits the driver, or else the first whose PTX the driver can
/// compile for the target. `driver` is 0 if there is none. Throws an Error that says what each
/// lacks, and what to install.
NvrtcChoice choose_nvrtc(const std::vector<NvrtcFacts>& found, const std::string& target,
                         int driver);

/// Among those of this machine.
NvrtcChoice choose_nvrtc(const std::string& target);

}  // namespace reside::detail
