// Compiles a program for an AMD GPU, as a code object, with hipRTC.
#include <algorithm>
#include <array>

#include "compile/compiler.hpp"
#include "support/files.hpp"
#include "support/rocm.hpp"

namespace reside::detail {
namespace {

/// Those whose code the tests inspect. Others differ in their caches, clocks or barriers.
constexpr std::array<std::string_view, 3> kAmdTargets{"gfx90a", "gfx942", "gfx1100"};

/// The functions that we call, declared here so that building needs no ROCm. 0 is success.
struct HiprtcApi {
  Library library =
      open_rocm("hipRTC, which compiles programs for AMD GPUs,", "libhiprtc", "RESIDE_HIPRTC");
  const char* (*error_text)(int) = library["hiprtcGetErrorString"];
  int (*create)(void**, const char*, const char*, int, const char* const*,
                const char* const*) = library["hiprtcCreateProgram"];
  int (*destroy)(void**) = library["hiprtcDestroyProgram"];
  int (*compile)(void*, int, const char* const*) = library["hiprtcCompileProgram"];
  int (*log_size)(void*, std::size_t*) = library["hiprtcGetProgramLogSize"];
  int (*get_log)(void*, char*) = library["hiprtcGetProgramLog"];
  int (*image_size)(void*, std::size_t*) = library["hiprtcGetCodeSize"];
  int (*get_image)(void*, char*) = library["hiprtcGetCode"];
};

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
    // The only mode in which clang's C++ lets a goto pass an initialiser, as C does.
    if (flavor.c) options_.insert(options_.end(), {"-Xclang", "-fms-compatibility"});
    if (flavor.ftz) options_.emplace_back("-DRESIDE_FTZ");
    if (flavor.trace) options_.emplace_back("-DRESIDE_TRACE");
    if (flavor.debug) options_.emplace_back("-gline-tables-only");
  }

  /// hiprtcVersion is the same in every release.
  std::string identity() const override {
    Dl_info library{};
    dladdr(reinterpret_cast<void*>(api_.compile), &library);
    return fmt::format("hipRTC {} {}", file_identity(library.dli_fname), fmt::join(options_, " "));
  }

  Compiled compile(const Staged& staged) const override {
    std::vector<std::string> options = options_;
    for (const std::filesystem::path& folder : {staged.sources, staged.headers, staged.libc})
      options.push_back("-I" + folder.string());
    std::vector<const char*> pointers;
    for (const std::string& option : options) pointers.push_back(option.c_str());

    void* program = nullptr;
    check(api_.create(&program, read_file(staged.unit, std::size_t{1} << 30).c_str(),
                      staged.unit.filename().c_str(), 0, nullptr, nullptr));
    const std::unique_ptr<void*, int (*)(void**)> owner(&program, api_.destroy);
    const int status = api_.compile(program, static_cast<int>(pointers.size()), pointers.data());
    if (status == 0) return {fetch(program, api_.image_size, api_.get_image), ""};
    std::string log = fetch(program, api_.log_size, api_.get_log);
    std::erase(log, '\0');
    return {"", log.empty() ? api_.error_text(status) : log};
  }

 private:
  void check(int status) const {
    if (status != 0) refuse("hipRTC failed: {}", api_.error_text(status));
  }

  std::string fetch(void* program, int (*get_size)(void*, std::size_t*),
                    int (*get)(void*, char*)) const {
    std::size_t size = 0;
    check(get_size(program, &size));
    std::string bytes(size, '\0');
    if (size != 0) check(get(program, bytes.data()));
    return bytes;
  }

  HiprtcApi api_;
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
