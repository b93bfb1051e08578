// The compile cache, in memory and on disk. It only saves time: where the disk can't be read or
// written, programs are compiled again.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace reside::detail {

class CacheKey {
 public:
  void add(std::string_view input);

  /// 32 hexadecimal digits.
  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

std::optional<std::string> find_cached(const CacheKey& key);
void store_cached(const CacheKey& key, const std::string& image);

}  // namespace reside::detail
