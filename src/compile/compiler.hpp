// The compilers that turn a staged program into an image.
#pragma once

#include <memory>

#include "compile/unit.hpp"

namespace reside::detail {

struct Compiled {
  std::string image;  ///< Empty if the program has errors.
  std::string log;
};

struct Flavor {
  bool ftz = false;
  bool debug = false;
  bool sanitize = false;
  bool check = false;
  bool trace = false;
  bool c = false;
};

class Compiler {
 public:
  virtual ~Compiler() = default;

  /// Changes with the compiler's version and options. Getting it starts no compiler.
  virtual std::string identity() const = 0;
  virtual Compiled compile(const Staged& staged) const = 0;
};

/// Each throws an Error that says what to install.
std::unique_ptr<Compiler> find_cxx_compiler(const Flavor& flavor);
std::unique_ptr<Compiler> find_nvrtc(const std::string& architecture, const Flavor& flavor);
std::unique_ptr<Compiler> find_hiprtc(const std::string& architecture, const Flavor& flavor);

/// Throws an Error that says where it looked.
std::filesystem::path find_toolkit_header(const std::string& name);

/// The CPU compiler's AddressSanitizer, which a process must load before a sanitized program.
std::filesystem::path sanitizer_library();

/// The real path, size and time of a compiler's file, which any upgrade changes.
inline std::string file_identity(const std::filesystem::path& path) {
  return std::filesystem::canonical(path).string() + " " +
         std::to_string(std::filesystem::file_size(path)) + " " +
         std::to_string(std::filesystem::last_write_time(path).time_since_epoch().count());
}

}  // namespace reside::detail
