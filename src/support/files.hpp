// Whole files and temporary folders.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace reside::detail {

/// Throws Error if it can't be read, or has more than `max_bytes`.
std::string read_file(const std::filesystem::path& path, std::size_t max_bytes);

/// Returns false, with errno set, if it fails.
bool write_all(int descriptor, std::string_view bytes);

/// Writes in place. Throws Error.
void write_file(const std::filesystem::path& path, std::string_view bytes);

/// Writes beside `path` and renames, so that readers see the old file or the whole new one. That
/// one has the old one's mode, and its owner and group where the process may give them.
void publish_file(const std::filesystem::path& path, std::string_view bytes);

class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace reside::detail
