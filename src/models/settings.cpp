#include "models/settings.hpp"

#include <fmt/ranges.h>

#include "support/files.hpp"
#include "support/text.hpp"

namespace reside::models {

Json parse_object(std::string_view text, const std::string& origin) {
  try {
    Json parsed = Json::parse(text);
    if (!parsed.is_object()) detail::refuse("{} must hold a JSON object", origin);
    return parsed;
  } catch (const Json::exception& error) {
    const std::string_view why = error.what();
    detail::refuse("{} is not JSON in UTF-8: {:.200}", origin, why.substr(why.find(' ') + 1));
  }
}

std::string brief(const Json& value) {
  if (value.is_structured() && !value.empty()) return value.is_array() ? "a list" : "an object";
  return fmt::format("{:.80}", value.dump());
}

Settings::Settings(std::string_view text, std::string origin)
    : object_(std::make_shared<Json>(parse_object(text, origin))), origin_(std::move(origin)) {}

Settings Settings::read(const std::filesystem::path& file) {
  return {detail::read_file(file, 16 << 20), file.string()};
}

const Json& Settings::value(const std::string& key) {
  static const Json absent;
  asked_.insert(key);
  const auto found = object_->find(key);
  return found == object_->end() ? absent : *found;
}

bool Settings::is_null(const std::string& key) const {
  return object_->contains(key) && object_->at(key).is_null();
}

const Json& Settings::needed(const std::string& key) {
  if (value(key).is_null()) detail::refuse("{} lacks \"{}{}\"", origin_, prefix_, key);
  return value(key);
}

std::size_t Settings::size(const std::string& key, std::optional<std::size_t> fallback) {
  constexpr std::size_t kMost = 1 << 24;
  if (fallback && value(key).is_null()) return *fallback;
  const Json& given = needed(key);
  if (!given.is_number_unsigned() || given == 0 || given.get<std::size_t>() > kMost)
    refuse(key, fmt::format("it must be a whole number from 1 to {}", kMost));
  return given.get<std::size_t>();
}

double Settings::number(const std::string& key, std::optional<double> fallback) {
  if (fallback && value(key).is_null()) return *fallback;
  const Json& given = needed(key);
  if (!given.is_number() || given < 1e-30 || given > 1e30)
    refuse(key, "it must be a number from 1e-30 to 1e30");
  return given.get<double>();
}

std::string Settings::text(const std::string& key, const std::optional<std::string>& fallback) {
  if (fallback && value(key).is_null()) return *fallback;
  if (!needed(key).is_string()) refuse(key, "it must be a string");
  return value(key).get<std::string>();
}

bool Settings::flag(const std::string& key, bool fallback) {
  if (value(key).is_null()) return fallback;
  if (!value(key).is_boolean()) refuse(key, "it must be true or false");
  return value(key).get<bool>();
}

std::vector<const Json*> Settings::items(const std::string& key) {
  if (value(key).is_object()) refuse(key, "it must be a list");
  std::vector<const Json*> all;
  for (const Json& item : value(key)) all.push_back(&item);
  return all;
}

Settings Settings::section(const std::string& key) {
  const Json& given = value(key);
  if (!given.is_null() && !given.is_object()) refuse(key, "it must be an object");
  Settings inner;
  inner.object_ = {object_, &given};
  inner.origin_ = origin_;
  inner.prefix_ = prefix_ + key + ".";
  return inner;
}

void Settings::require(const std::string& key, const Json& only) {
  if (!value(key).is_null() && value(key) != only)
    refuse(key, only.is_null() ? "that is not implemented"
                               : fmt::format("only {} is implemented", only.dump()));
}

void Settings::ignore(std::string_view keys) {
  for (const std::string_view key : detail::split(keys, ' ')) asked_.emplace(key);
}

void Settings::finish() const {
  std::vector<std::string> unknown;
  for (const auto& item : object_->items()) {
    if (!item.value().is_null() && !asked_.contains(item.key()))
      unknown.push_back(brief(prefix_ + item.key()));
  }
  if (unknown.empty()) return;
  detail::refuse(
      "{} has settings that Reside doesn't implement: {}. If one has no effect on the logits, "
      "remove it from a copy of the file",
      origin_, fmt::join(unknown, ", "));
}

void Settings::refuse(const std::string& key, std::string_view why) const {
  detail::refuse("{}: \"{}{}\" is {}, and {}", origin_, prefix_, key,
                 object_->contains(key) ? brief(object_->at(key)) : "left out", why);
}

}  // namespace reside::models
