// A file that the user has named for a command's result.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

namespace reside::detail {

/// A regular file appears whole or not at all, and keeps its mode. A pipe or a device is written in
/// place. A descriptor of the process, such as /dev/stdout, is written where it stands, so what a
/// shell's >> has opened is appended to.
class OutputFile {
 public:
  /// Throws Error, before the work that leads up to `write`, if the path can't be written or is
  /// one of `taken`: the command's inputs and its other outputs.
  explicit OutputFile(std::filesystem::path path,
                      const std::vector<std::filesystem::path>& taken = {});

  /// Throws Error.
  void write(std::string_view bytes) const;

 private:
  bool would_overwrite(const std::filesystem::path& other) const;

  std::filesystem::path path_;
  std::filesystem::path target_;  ///< Where its links lead.
  std::optional<int> descriptor_;
};

}  // namespace reside::detail
