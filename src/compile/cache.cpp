// An entry on disk is KEY.image: a checksum of the key and the image, then the image. Entries are
// published by rename, so processes need no lock, and their time is that of their last use.
#include "compile/cache.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <list>
#include <mutex>
#include <reside/value.hpp>

#include "support/files.hpp"
#include "support/text.hpp"

namespace reside::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kHashDigits = 32;
constexpr std::string_view kExtension = ".image";
constexpr std::size_t kMaxMemoryBytes = 64 << 20;
constexpr std::size_t kDefaultDiskBytes = 256 << 20;

std::string hash(std::string_view bytes) {
  const XXH128_hash_t value = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", value.high64, value.low64);
}

std::string checksum(CacheKey key, std::string_view image) {
  key.add(image);
  return key.text();
}

class MemoryCache {
 public:
  std::optional<std::string> find(const std::string& key) {
    const std::scoped_lock lock(mutex_);
    const auto entry = std::ranges::find(entries_, key, &Entry::first);
    if (entry == entries_.end()) return std::nullopt;
    entries_.splice(entries_.begin(), entries_, entry);
    return entry->second;
  }

  void store(const std::string& key, const std::string& image) {
    const std::scoped_lock lock(mutex_);
    entries_.emplace_front(key, image);
    for (bytes_ += image.size(); bytes_ > kMaxMemoryBytes; entries_.pop_back())
      bytes_ -= entries_.back().second.size();
  }

 private:
  using Entry = std::pair<std::string, std::string>;
  std::mutex mutex_;
  std::list<Entry> entries_;  ///< The latest used first.
  std::size_t bytes_ = 0;
};

MemoryCache& memory_cache() {
  static MemoryCache cache;
  return cache;
}

/// Empty if the user has no folder for caches.
fs::path cache_folder() {
  if (std::string chosen = environment("RESIDE_CACHE_DIR"); !chosen.empty()) return chosen;
  if (const fs::path xdg = environment("XDG_CACHE_HOME"); xdg.is_absolute()) return xdg / "reside";
  if (const fs::path home = environment("HOME"); !home.empty()) return home / ".cache" / "reside";
  return {};
}

fs::path entry_path(const fs::path& folder, const CacheKey& key) {
  return folder / (key.text() + std::string(kExtension));
}

std::size_t disk_limit() {
  const std::string text = environment("RESIDE_CACHE_BYTES");
  try {
    return text.empty() ? kDefaultDiskBytes : Value::parse(text).as<std::size_t>();
  } catch (const Error&) {
    refuse("RESIDE_CACHE_BYTES must be a whole number of bytes, not \"{}\"", text);
  }
}

/// An entry, or part of one that a killed process left. Other files in the folder are not ours.
bool is_ours(std::string_view name) {
  return name.find_first_not_of("0123456789abcdef") == kHashDigits &&
         name.substr(kHashDigits).starts_with(kExtension);
}

void evict(const fs::path& folder, std::size_t limit) {
  std::vector<std::tuple<fs::file_time_type, std::uintmax_t, fs::path>> entries;
  std::error_code gone;  // Another process may be evicting too.
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (!is_ours(entry.path().filename().string())) continue;
    const std::uintmax_t size = entry.file_size(gone);
    if (!gone) entries.emplace_back(entry.last_write_time(gone), size, entry.path());
  }
  std::ranges::sort(entries, std::greater{});
  std::uintmax_t total = 0;
  for (const auto& [time, size, path] : entries) {
    total += size;
    if (total > limit) fs::remove(path, gone);
  }
}

}  // namespace

void CacheKey::add(std::string_view input) { text_ = hash(text_ + hash(input)); }

std::optional<std::string> find_cached(const CacheKey& key) {
  if (auto image = memory_cache().find(key.text())) return image;
  const fs::path folder = cache_folder();
  if (folder.empty()) return std::nullopt;
  const std::size_t limit = disk_limit();
  std::string entry;
  try {
    entry = read_file(entry_path(folder, key), limit);
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
  std::string image = entry.substr(std::min(kHashDigits, entry.size()));
  if (!entry.starts_with(checksum(key, image))) return std::nullopt;
  std::error_code read_only;
  fs::last_write_time(entry_path(folder, key), fs::file_time_type::clock::now(), read_only);
  memory_cache().store(key.text(), image);
  return image;
}

void store_cached(const CacheKey& key, const std::string& image) {
  memory_cache().store(key.text(), image);
  const fs::path folder = cache_folder();
  if (folder.empty()) return;
  const std::size_t limit = disk_limit();
  try {
    fs::create_directories(folder);
    publish_file(entry_path(folder, key), checksum(key, image) + image);
    evict(folder, limit);
  } catch (const std::runtime_error&) {
    return;  // The image is still good, and the next process will compile its own.
  }
}

}  // namespace reside::detail
