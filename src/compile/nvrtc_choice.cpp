// Finds NVRTC and the CUDA toolkit.
#include <algorithm>

#include "compile/compiler.hpp"
#include "compile/nvrtc.hpp"
#include "driver/cuda.hpp"
#include "support/library.hpp"

namespace reside::detail {
namespace {

constexpr int kOldestNvrtc = 12'000;

/// The first with scoped atomics, and lanes that make their own progress.
constexpr int kOldestArchitecture = 70;

std::vector<std::string> toolkit_folders() {
  std::vector<std::string> folders{environment("CUDA_HOME"), environment("CUDA_PATH"),
                                   "/usr/local/cuda"};
  std::erase(folders, "");
  return folders;
}

std::string& preferred_nvrtc() {
  static std::string paths;
  return paths;
}

std::vector<std::string> nvrtc_names() {
  const std::string chosen = environment("RESIDE_NVRTC");
  std::vector<std::string> names;
  for (const std::string_view path : split(chosen.empty() ? preferred_nvrtc() : chosen, ':'))
    if (!path.empty()) names.emplace_back(path);
  if (!chosen.empty()) return names;
  names.insert(names.end(), {"libnvrtc.so.13", "libnvrtc.so.12"});
  for (const std::string& toolkit : toolkit_folders())
    names.push_back(toolkit + "/lib64/libnvrtc.so");
  return names;
}

NvrtcFacts facts_of(const std::string& name, const Library& library) {
  int (*get_version)(int*, int*) = library["nvrtcVersion"];
  int major = 0;
  int minor = 0;
  get_version(&major, &minor);
  NvrtcFacts facts{name, 1000 * major + 10 * minor, {}};
  if (facts.version < kOldestNvrtc) return facts;
  int (*count_architectures)(int*) = library["nvrtcGetNumSupportedArchs"];
  int (*get_architectures)(int*) = library["nvrtcGetSupportedArchs"];
  int count = 0;
  count_architectures(&count);
  facts.architectures.resize(count);
  get_architectures(facts.architectures.data());
  std::erase_if(facts.architectures, [](int number) { return number < kOldestArchitecture; });
  return facts;
}

std::string version_text(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

/// Machine code runs on any driver of the same major version.
bool makes_machine_code(const NvrtcFacts& nvrtc, const std::string& target, int driver) {
  return (driver == 0 || nvrtc.version / 1000 <= driver / 1000) &&
         std::ranges::any_of(nvrtc.architectures,
                             [&](int number) { return target == fmt::format("sm_{}", number); });
}

std::string shortcoming(const NvrtcFacts& nvrtc, int driver) {
  if (nvrtc.version < kOldestNvrtc) return "is older than 12.0";
  if (driver != 0 && nvrtc.version / 1000 > driver / 1000)
    return fmt::format("is too new for the driver, which is for CUDA {}", version_text(driver));
  return fmt::format("knows sm_{}", fmt::join(nvrtc.architectures, ", sm_"));
}

}  // namespace

void prefer_nvrtc(std::string paths) { preferred_nvrtc() = std::move(paths); }

NvrtcChoice choose_nvrtc(const std::vector<NvrtcFacts>& found, const std::string& target,
                         int driver) {
  const std::string digits = target.substr(target.find('_') + 1);
  const bool plain = !digits.empty() && digits.size() <= 3 &&
                     digits.find_first_not_of("0123456789") == std::string::npos;
  const int wanted = plain ? std::stoi(digits) : 0;
  for (const NvrtcFacts& nvrtc : found) {
    if (makes_machine_code(nvrtc, target, driver)) return {nvrtc, wanted};
  }
  std::string list;
  for (const NvrtcFacts& nvrtc : found) {
    // A driver reads the PTX of its own version, and of earlier ones.
    if (nvrtc.version <= driver && !nvrtc.architectures.empty() &&
        std::ranges::max(nvrtc.architectures) < wanted) {
      return {nvrtc, std::ranges::max(nvrtc.architectures)};
    }
    list += fmt::format("\n  {} is version {}, and {}.", nvrtc.name, version_text(nvrtc.version),
                        shortcoming(nvrtc, driver));
  }
  refuse(
      "NVRTC can't compile for {}.{}\n  Install one that can, with the CUDA toolkit or with pip "
      "(nvidia-cuda-nvrtc-cu12 is version 12), or give its path in RESIDE_NVRTC.",
      target, list);
}

NvrtcChoice choose_nvrtc(const std::string& target) {
  const int driver = cuda::driver_version();
  const std::vector<std::string> names = nvrtc_names();
  std::vector<NvrtcFacts> found;
  for (const std::string& name : names) {
    const Library library({name});
    if (!library) continue;
    // Each is large, so no more are opened than it takes.
    if (makes_machine_code(found.emplace_back(facts_of(name, library)), target, driver)) break;
  }
  if (found.empty()) {
    refuse(
        "NVRTC, which compiles programs for NVIDIA GPUs, was not found as {}. Install the CUDA "
        "toolkit, 12 or later, or give libnvrtc's path in RESIDE_NVRTC. The Python package also "
        "finds it after `pip install nvidia-cuda-nvrtc`.",
        fmt::join(names, " or "));
  }
  return choose_nvrtc(found, target, driver);
}

std::filesystem::path find_toolkit_header(const std::string& name) {
  const std::vector<std::string> toolkits = toolkit_folders();
  for (const std::filesystem::path toolkit : toolkits) {
    std::error_code absent;
    if (exists(toolkit / "include" / name, absent)) return toolkit / "include" / name;
  }
  refuse("{} is not among the headers of {}. Install the CUDA toolkit, or name it in CUDA_HOME.",
         name, fmt::join(toolkits, " or "));
}

}  // namespace reside::detail
