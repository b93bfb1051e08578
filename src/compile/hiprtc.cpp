// Compiles a program for an AMD GPU, as a code object, with hipRTC.
#include <algorithm>
#include <array>

#include "compile/math_names.hpp"
#include "compile/rtc.hpp"
#include "support/rocm.hpp"

namespace reside::detail {
namespace {

/// Those whose code the tests inspect. Others differ in their caches, clocks or barriers.
constexpr std::array<std::string_view, 3> kAmdTargets{"gfx90a", "gfx942", "gfx1100"};

class Hiprtc final : public Compiler {
 public:
  Hiprtc(const std::string& architecture, const Flavor& flavor)
      : options_{"--offload-arch=" + architecture, "-std=c++20", "-O3", "-w",
                 // The same bits as the other devices.
                 "-ffp-contract=off", "-fhip-fp32-correctly-rounded-divide-sqrt",
                 flavor.ftz ? "-fgpu-flush-denormals-to-zero" : "-fno-gpu-flush-denormals-to-zero",
                 // Collectives pass values of any type through the same bytes.
                 "-fno-strict-aliasing",
                 // C allows these, and clang would refuse the first and drop code for the others.
                 "-Wno-c++11-narrowing", "-fno-finite-loops", "-fno-strict-return"} {
    // A function that isn't inlined would spill into the matrix registers, which LLVM 19 doesn't
    // count against the launch bounds. A node of 32 warps could then need more than there are.
    options_.insert(options_.end(), {"-Xclang", "-target-feature", "-Xclang", "-mai-insts"});
    // HIP's header defines <cmath>. Under other names, it leaves the real ones to the unit.
    for (const std::string& name : all_math_names())
      options_.push_back(fmt::format("-D{0}=reside_hip_{0}", name));
    // The only mode in which clang's C++ lets a goto pass an initialiser, as C does.
    if (flavor.c) options_.insert(options_.end(), {"-Xclang", "-fms-compatibility"});
    if (flavor.ftz) options_.emplace_back("-DRESIDE_FTZ");
    if (flavor.trace) options_.emplace_back("-DRESIDE_TRACE");
    if (flavor.debug) options_.emplace_back("-gline-tables-only");
  }

  /// hiprtcVersion is the same in every release.
  std::string identity() const override {
    return fmt::format("hipRTC {} {}", file_identity(rtc_.path()), fmt::join(options_, " "));
  }

  Compiled compile(const Staged& staged) const override {
    return rtc_.compile(staged, staged.unit.filename(), options_);
  }

 private:
  Rtc rtc_{open_rocm("hipRTC, which compiles programs for AMD GPUs,", "libhiprtc", "RESIDE_HIPRTC"),
           "hipRTC", "Code"};
  std::vector<std::string> options_;
};

}  // namespace

std::unique_ptr<Compiler> find_hiprtc(const std::string& architecture, const Flavor& flavor) {
  if (std::ranges::count(kAmdTargets, architecture) == 0) {
    refuse("Reside can't compile for {}. Its AMD targets are {}.", architecture,
           fmt::join(kAmdTargets, ", "));
  }
  if (flavor.sanitize) refuse("a program can be sanitized only for the CPU");
  return std::make_unique<Hiprtc>(architecture, flavor);
}

}  // namespace reside::detail
