// Compiles a program for an NVIDIA GPU, as machine code, with NVRTC.
#include "compile/nvrtc.hpp"

#include "compile/rtc.hpp"

namespace reside::detail {
namespace {

std::vector<std::string> toolkit_folders() {
  std::vector<std::string> folders{environment("CUDA_HOME"), environment("CUDA_PATH"),
                                   "/usr/local/cuda"};
  std::erase(folders, "");
  return folders;
}

std::string& preferred_nvrtc() {
  static std::string path;
  return path;
}

std::vector<std::string> nvrtc_names() {
  const std::string chosen = environment("RESIDE_NVRTC");
  if (!chosen.empty()) return {chosen};
  std::vector<std::string> names{"libnvrtc.so.13", "libnvrtc.so.12"};
  if (!preferred_nvrtc().empty()) names.insert(names.begin(), preferred_nvrtc());
  for (const std::string& toolkit : toolkit_folders())
    names.push_back(toolkit + "/lib64/libnvrtc.so");
  return names;
}

Library open_nvrtc() {
  const std::vector<std::string> names = nvrtc_names();
  Library library(names);
  if (!library) {
    refuse(
        "NVRTC, which compiles programs for NVIDIA GPUs, was not found as {}. Install the CUDA "
        "toolkit, 12 or later, or give libnvrtc's path in RESIDE_NVRTC. The Python package also "
        "finds it after `pip install nvidia-cuda-nvrtc`.",
        fmt::join(names, " or "));
  }
  return library;
}

struct NvrtcApi {
  Library library = open_nvrtc();
  int (*version)(int*, int*) = library["nvrtcVersion"];
  int (*count_architectures)(int*) = library["nvrtcGetNumSupportedArchs"];
  int (*get_architectures)(int*) = library["nvrtcGetSupportedArchs"];
  Rtc rtc{library, "NVRTC", "CUBIN"};
};

class Nvrtc final : public Compiler {
 public:
  Nvrtc(const std::string& architecture, const Flavor& flavor)
      : options_{"--gpu-architecture=" + architecture,
                 "--std=c++20",
                 "--device-as-default-execution-space",
                 "--fmad=false",
                 "--prec-div=true",
                 "--prec-sqrt=true",
                 flavor.ftz ? "--ftz=true" : "--ftz=false",
                 "--disable-warnings"} {
    if (flavor.sanitize)
      refuse("a program can be sanitized only for the CPU. On a GPU, use compute-sanitizer.");
    if (flavor.ftz) options_.emplace_back("-DRESIDE_FTZ");
    if (flavor.trace) options_.emplace_back("-DRESIDE_TRACE");
    if (flavor.debug) options_.emplace_back("--generate-line-info");
    open_builtins();
    int count = 0;
    api_.rtc.check(api_.count_architectures(&count));
    std::vector<int> numbers(count);
    api_.rtc.check(api_.get_architectures(numbers.data()));
    // The first with scoped atomics, and lanes that make their own progress.
    constexpr int kOldest = 70;
    std::vector<std::string> known;
    for (const int number : numbers) {
      if (number >= kOldest) known.push_back(fmt::format("sm_{}", number));
    }
    if (std::ranges::find(known, architecture) == known.end()) {
      refuse("this NVRTC can't compile for {}. It knows {}.", architecture, fmt::join(known, ", "));
    }
  }

  std::string identity() const override {
    return fmt::format("NVRTC {} {} {}", version(), file_identity(api_.rtc.path()),
                       fmt::join(options_, " "));
  }

  Compiled compile(const Staged& staged) const override {
    return api_.rtc.compile(staged, staged.unit, options_);
  }

 private:
  std::string version() const {
    int major = 0;
    int minor = 0;
    api_.rtc.check(api_.version(&major, &minor));
    return fmt::format("{}.{}", major, minor);
  }

  /// NVRTC opens its other half by name, which fails in a folder that the loader doesn't search.
  void open_builtins() const {
    const Library builtins(
        {api_.rtc.path().replace_filename("libnvrtc-builtins.so." + version()).string()});
  }

  NvrtcApi api_;
  std::vector<std::string> options_;
};

}  // namespace

void prefer_nvrtc(std::string path) { preferred_nvrtc() = std::move(path); }

std::filesystem::path find_toolkit_header(const std::string& name) {
  const std::vector<std::string> toolkits = toolkit_folders();
  for (const std::filesystem::path toolkit : toolkits) {
    std::error_code absent;
    if (exists(toolkit / "include" / name, absent)) return toolkit / "include" / name;
  }
  refuse("{} is not among the headers of {}. Install the CUDA toolkit, or name it in CUDA_HOME.",
         name, fmt::join(toolkits, " or "));
}

std::unique_ptr<Compiler> find_nvrtc(const std::string& architecture, const Flavor& flavor) {
  return std::make_unique<Nvrtc>(architecture, flavor);
}

}  // namespace reside::detail
