#include "support/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "support/files.hpp"
#include "support/text.hpp"

namespace reside::detail {

namespace fs = std::filesystem;

namespace {

bool names_descriptor(const fs::path& path) {
  std::error_code ignored;
  return fs::equivalent(path.parent_path(), "/proc/self/fd", ignored);
}

/// Follows links, also to a file that doesn't exist yet, and stops at one for a descriptor.
fs::path link_target(const fs::path& given) {
  constexpr int kMostLinks = 40;
  std::error_code ignored;
  fs::path path = fs::absolute(given, ignored);
  for (int links = 0; fs::is_symlink(path, ignored) && !names_descriptor(path); ++links) {
    if (links == kMostLinks) refuse("cannot use {}: its links form a loop", given.string());
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

bool is_open_as(const fs::path& path, int descriptor) {
  struct stat named{};
  struct stat opened{};
  return stat(path.c_str(), &named) == 0 && fstat(descriptor, &opened) == 0 &&
         S_ISREG(named.st_mode) && named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
}

std::optional<int> descriptor_of(const fs::path& target) {
  std::error_code ignored;
  if (names_descriptor(target) && fs::is_symlink(target, ignored))
    return std::stoi(target.filename());
  for (const int descriptor : {STDOUT_FILENO, STDERR_FILENO}) {
    if (is_open_as(target, descriptor)) return descriptor;
  }
  return {};
}

}  // namespace

OutputFile::OutputFile(fs::path path, const std::vector<fs::path>& taken)
    : path_(std::move(path)), target_(link_target(path_)), descriptor_(descriptor_of(target_)) {
  if (path_.empty()) refuse("an output file needs a name");
  const auto require = [&](bool condition, const std::string& reason) {
    if (!condition) refuse("cannot write {}: {}", path_.string(), reason);
  };
  for (const fs::path& other : taken) {
    require(!would_overwrite(other),
            fmt::format("the command also uses it as {}, so it is named twice. Give the output a "
                        "name of its own.",
                        other.string()));
  }
  if (descriptor_) {
    require((fcntl(*descriptor_, F_GETFL) & O_ACCMODE) != O_RDONLY, "it is open only for reading");
    return;
  }
  std::error_code ignored;
  const fs::file_status status = fs::status(target_, ignored);
  require(!fs::is_directory(status), "it is a folder");
  require(!names_descriptor(target_), "that descriptor is not open");
  const bool writable =
      (!fs::exists(status) || access(target_.c_str(), W_OK) == 0) &&
      (fs::is_other(status) || access((target_.parent_path() / ".").c_str(), W_OK) == 0);
  require(writable, last_system_error());
}

bool OutputFile::would_overwrite(const fs::path& other) const {
  std::error_code ignored;
  const fs::path theirs = link_target(other);
  // Outputs may follow each other in one stream.
  if (fs::is_other(target_, ignored) || (names_descriptor(target_) && theirs == target_))
    return false;
  return fs::equivalent(theirs, target_, ignored) ||
         (theirs.filename() == target_.filename() &&
          fs::equivalent(theirs.parent_path(), target_.parent_path(), ignored));
}

void OutputFile::write(std::string_view bytes) const {
  std::error_code ignored;
  if (descriptor_) {
    std::fflush(nullptr);
    if (!write_all(*descriptor_, bytes))
      refuse("cannot write {}: {}", path_.string(), last_system_error());
  } else if (fs::is_other(target_, ignored)) {
    write_file(path_, bytes);
  } else {
    publish_file(target_, bytes);
  }
}

}  // namespace reside::detail
