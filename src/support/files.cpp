#include "support/files.hpp"

#include <unistd.h>

#include <fstream>
#include <random>

#include "support/text.hpp"

namespace reside::detail {

namespace fs = std::filesystem;

namespace {

bool write_all(const fs::path& path, std::string_view bytes) {
  std::ofstream out(path, std::ios::binary);
  out.write(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  out.close();
  return out.good();
}

/// A pipe or a device such as /dev/stdout, which a rename would replace.
bool is_special(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored);
}

}  // namespace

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

void write_file(const fs::path& path, std::string_view bytes) {
  if (!write_all(path, bytes)) refuse("cannot write {}: {}", path.string(), last_system_error());
}

void check_publishable(const fs::path& path) {
  if (is_special(path)) return;
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) refuse("cannot write {}: it is a folder", path.string());
  if (access(fs::absolute(path).parent_path().c_str(), W_OK) != 0) {
    refuse("cannot write {}: {}", path.string(), last_system_error());
  }
}

void publish_file(const fs::path& path, std::string_view bytes) {
  if (is_special(path)) {
    write_file(path, bytes);
    return;
  }
  const fs::path target = fs::weakly_canonical(path);
  std::random_device random;
  const fs::path partial =
      fmt::format("{}.{:08x}{:08x}.partial", target.string(), random(), random());
  if (write_all(partial, bytes) && std::rename(partial.c_str(), target.c_str()) == 0) return;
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
