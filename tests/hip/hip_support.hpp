// What the tests of the AMD back end share.
#pragma once

#include "support.hpp"
#include "support/text.hpp"

/// Where scripts/install-hiprtc puts ROCm's libraries.
fs::path installed_rocm();

/// A test that skips without hipRTC, or fails if RESIDE_REQUIRE_HIP is 1.
class WithHiprtc : public testing::Test {
 protected:
  void SetUp() override;

  /// Skips or fails likewise. The caller returns.
  static void lack(const std::string& reason);
};
