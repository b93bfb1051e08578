#include "hip_support.hpp"

#include "compile/build.hpp"

fs::path installed_rocm() { return repository() / "build/hiprtc/lib"; }

void WithHiprtc::SetUp() {
  const fs::path hiprtc = installed_rocm() / "libhiprtc.so.6";
  if (fs::exists(hiprtc)) setenv("RESIDE_HIPRTC", hiprtc.c_str(), 0);
  try {
    reside::require_compiler("gfx942");
  } catch (const reside::Error& error) {
    return lack(std::string(error.what()) + " scripts/install-hiprtc is enough for the tests.");
  }
}

void WithHiprtc::lack(const std::string& reason) {
  if (reside::detail::environment("RESIDE_REQUIRE_HIP") == "1") FAIL() << reason;
  GTEST_SKIP() << reason;
}
