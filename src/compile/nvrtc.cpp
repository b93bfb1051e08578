// Compiles a program for an NVIDIA GPU, as machine code, with NVRTC.
#include "compile/nvrtc.hpp"

#include "compile/compiler.hpp"
#include "support/files.hpp"
#include "support/library.hpp"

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

/// The functions that we call, declared here so that building needs no toolkit. 0 is success.
struct NvrtcApi {
  Library library = open_nvrtc();
  int (*version)(int*, int*) = library["nvrtcVersion"];
  int (*count_architectures)(int*) = library["nvrtcGetNumSupportedArchs"];
  int (*get_architectures)(int*) = library["nvrtcGetSupportedArchs"];
  const char* (*error_text)(int) = library["nvrtcGetErrorString"];
  int (*create)(void**, const char*, const char*, int, const char* const*,
                const char* const*) = library["nvrtcCreateProgram"];
  int (*destroy)(void**) = library["nvrtcDestroyProgram"];
  int (*compile)(void*, int, const char* const*) = library["nvrtcCompileProgram"];
  int (*log_size)(void*, std::size_t*) = library["nvrtcGetProgramLogSize"];
  int (*get_log)(void*, char*) = library["nvrtcGetProgramLog"];
  int (*image_size)(void*, std::size_t*) = library["nvrtcGetCUBINSize"];
  int (*get_image)(void*, char*) = library["nvrtcGetCUBIN"];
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
    check(api_.count_architectures(&count));
    std::vector<int> numbers(count);
    check(api_.get_architectures(numbers.data()));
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
    return fmt::format("NVRTC {} {} {}", version(), file_identity(path()),
                       fmt::join(options_, " "));
  }

  Compiled compile(const Staged& staged) const override {
    std::vector<std::string> options = options_;
    std::vector<std::filesystem::path> folders{staged.sources, staged.headers, staged.libc};
    folders.insert(folders.end(), staged.more_headers.begin(), staged.more_headers.end());
    for (const std::filesystem::path& folder : folders) {
      if (!folder.empty()) options.push_back("--include-path=" + folder.string());
    }
    std::vector<const char*> pointers;
    pointers.reserve(options.size());
    for (const std::string& option : options) pointers.push_back(option.c_str());

    void* program = nullptr;
    check(api_.create(&program, read_file(staged.unit, std::size_t{1} << 30).c_str(),
                      staged.unit.c_str(), 0, nullptr, nullptr));
    const std::unique_ptr<void*, int (*)(void**)> owner(&program, api_.destroy);
    const int status = api_.compile(program, static_cast<int>(pointers.size()), pointers.data());
    if (status == 0) return {fetch(program, api_.image_size, api_.get_image), ""};
    std::string log = fetch(program, api_.log_size, api_.get_log);
    std::erase(log, '\0');
    return {"", log.empty() ? api_.error_text(status) : log};
  }

 private:
  std::string version() const {
    int major = 0;
    int minor = 0;
    check(api_.version(&major, &minor));
    return fmt::format("{}.{}", major, minor);
  }

  std::filesystem::path path() const {
    Dl_info library{};
    dladdr(reinterpret_cast<void*>(api_.version), &library);
    return library.dli_fname;
  }

  /// NVRTC opens its other half by name, which fails in a folder that the loader doesn't search.
  void open_builtins() const {
    const Library builtins({path().replace_filename("libnvrtc-builtins.so." + version()).string()});
  }

  void check(int status) const {
    if (status != 0) refuse("NVRTC failed: {}", api_.error_text(status));
  }

  std::string fetch(void* program, int (*get_size)(void*, std::size_t*),
                    int (*get)(void*, char*)) const {
    std::size_t size = 0;
    check(get_size(program, &size));
    std::string bytes(size, '\0');
    check(get(program, bytes.data()));
    return bytes;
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
