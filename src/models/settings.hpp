// A JSON object of settings that knows which of its keys nobody has asked for.
#pragma once

#include <filesystem>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>

namespace reside::models {

/// A value can be nested to any depth, so never copy or dump one: those recurse.
using Json = nlohmann::json;

/// Throws Error, naming `origin`, unless the text is a JSON object.
Json parse_object(std::string_view text, const std::string& origin);

/// A value in a few words, for a message.
std::string brief(const Json& value);

/// A key whose value is null counts as absent. A bad value throws Error, naming file and key.
class Settings {
 public:
  Settings(std::string_view text, std::string origin);
  static Settings read(const std::filesystem::path& file);

  /// Null if it is absent.
  const Json& value(const std::string& key);
  bool is_null(const std::string& key) const;

  /// Without a fallback, the key must be there. Sizes and numbers are above 0.
  std::size_t size(const std::string& key, std::optional<std::size_t> fallback = {});
  double number(const std::string& key, std::optional<double> fallback = {});
  std::string text(const std::string& key, const std::optional<std::string>& fallback = {});
  bool flag(const std::string& key, bool fallback);

  /// The items of a list, or a lone value as the only item.
  std::vector<const Json*> items(const std::string& key);

  /// The object under a key, which is empty if that is absent.
  Settings section(const std::string& key);

  /// For a setting of which only one value is implemented.
  void require(const std::string& key, const Json& only);

  /// `keys` are separated by spaces.
  void ignore(std::string_view keys);

  /// Refuses the keys that nobody has asked for.
  void finish() const;

  [[noreturn]] void refuse(const std::string& key, std::string_view why) const;

 private:
  Settings() = default;
  const Json& needed(const std::string& key);

  std::shared_ptr<const Json> object_;
  std::string origin_;
  std::string prefix_;
  std::set<std::string> asked_;
};

}  // namespace reside::models
