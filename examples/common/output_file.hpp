// A file that appears whole or not at all.
#pragma once

#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>

#include "refuse.hpp"

namespace examples {

class OutputFile {
 public:
  /// Refuses a path that can't be written now, and not after a long solve.
  explicit OutputFile(const std::filesystem::path& path)
      : in_place_(std::filesystem::is_other(path)),
        path_(in_place_ ? path
                        : std::filesystem::weakly_canonical(std::filesystem::absolute(path))) {
    if (std::filesystem::is_directory(path_))
      refuse("cannot write {}: it is a folder", path.string());
    if (!in_place_ && access(path_.parent_path().c_str(), W_OK) != 0)
      refuse("cannot write {}: {}", path.string(), std::strerror(errno));
  }

  void write(const std::string& text) const {
    const std::string first =
        in_place_ ? path_.string() : fmt::format("{}.{}.partial", path_.string(), getpid());
    std::ofstream out(first, std::ios::binary);
    out << text;
    out.close();
    if (out && (in_place_ || std::rename(first.c_str(), path_.c_str()) == 0)) return;
    const int error = errno;
    if (!in_place_) unlink(first.c_str());
    refuse("cannot write {}: {}", path_.string(), std::strerror(error));
  }

 private:
  bool in_place_;  ///< A pipe or a device, which a rename would replace.
  std::filesystem::path path_;
};

}  // namespace examples
