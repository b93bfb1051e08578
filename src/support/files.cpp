#include "support/files.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <random>

#include "support/text.hpp"

namespace reside::detail {

namespace fs = std::filesystem;

std::string read_file(const fs::path& path, std::size_t max_bytes) {
  std::ifstream in(path, std::ios::binary | std::ios::ate);
  if (!in) refuse("cannot read {}: {}", path.string(), last_system_error());
  if (!fs::is_regular_file(path)) refuse("cannot read {}: it is not a file", path.string());
  const auto size = static_cast<std::size_t>(in.tellg());
  if (size > max_bytes)
    refuse("{} has {} bytes, and the limit is {}", path.string(), size, max_bytes);
  std::string bytes(size, '\0');
  if (!in.seekg(0).read(bytes.data(), static_cast<std::streamsize>(size))) {
    refuse("cannot read {}: {}", path.string(), last_system_error());
  }
  return bytes;
}

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
    } else if (errno == EAGAIN) {
      pollfd room{descriptor, POLLOUT, 0};
      poll(&room, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

void write_file(const fs::path& path, std::string_view bytes) {
  std::ofstream out(path, std::ios::binary);
  out.write(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  out.close();
  if (!out) refuse("cannot write {}: {}", path.string(), last_system_error());
}

void publish_file(const fs::path& path, std::string_view bytes) {
  std::random_device random;
  const fs::path partial =
      path.parent_path() / fmt::format(".reside-{:08x}{:08x}.partial", random(), random());
  struct stat old{};
  const bool replaces = stat(path.c_str(), &old) == 0;
  const int file =
      open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, replaces ? 0600 : 0666);
  if (file < 0) refuse("cannot write {}: {}", path.string(), last_system_error());
  if (replaces) {
    // Only root can keep the owner. Another group must not get the old one's rights.
    const bool same_group =
        fchown(file, old.st_uid, old.st_gid) == 0 || fchown(file, -1, old.st_gid) == 0;
    fchmod(file, old.st_mode & (same_group ? ACCESSPERMS : S_IRWXU | S_IRWXO));
  }
  const bool written = write_all(file, bytes);
  if (close(file) == 0 && written && std::rename(partial.c_str(), path.c_str()) == 0) return;
  const std::string reason = last_system_error();
  unlink(partial.c_str());
  refuse("cannot write {}: {}", path.string(), reason);
}

TemporaryFolder::TemporaryFolder() {
  std::error_code error;
  std::string pattern = fs::temp_directory_path(error) / "reside-XXXXXX";
  if (error || mkdtemp(pattern.data()) == nullptr) {
    refuse("cannot make a temporary folder: {}. Set TMPDIR to a folder that you can write to.",
           error ? error.message() : last_system_error());
  }
  path_ = fs::absolute(pattern);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace reside::detail
