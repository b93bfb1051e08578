#include "compile/source_names.hpp"

#include <algorithm>

#include "compile/tokens.hpp"
#include "support/text.hpp"

namespace reside::detail {
namespace {

using Item = SourceNames::Item;
using Items = SourceNames::Items;
using Tokens = std::span<const std::string_view>;

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

/// The place of the bracket that closes the first token, or 0. A `<` may be an operator.
std::size_t closing_bracket(Tokens tokens) {
  const bool angle = tokens[0] == "<";
  if (!angle && !is_among(tokens[0], {"(", "[", "{"})) return 0;
  for (std::size_t at = 0, depth = 0, angles = 0; at < tokens.size(); ++at) {
    if (is_among(tokens[at], {"(", "[", "{"})) ++depth;
    if (is_among(tokens[at], {")", "]", "}"}) && depth-- == 0) break;
    if (depth != 0) continue;
    if (tokens[at] == ";") break;
    if (tokens[at] == "<") ++angles;
    if (!angle || (tokens[at] == ">" && --angles == 0)) return at;
  }
  return 0;
}

/// Removes an item from the front.
Item take_item(Tokens& tokens) {
  if (tokens.empty()) return {};
  const std::size_t close = closing_bracket(tokens);
  const Item item{tokens[0], close == 0 ? Tokens{} : tokens.subspan(1, close - 1)};
  tokens = tokens.subspan(close + 1);
  return item;
}

/// Removes items up to one of `ends`, and that too. It leaves out qualifiers and attributes.
Items take_until(Tokens& tokens, std::initializer_list<std::string_view> ends) {
  Items items;
  while (!tokens.empty()) {
    const Item item = take_item(tokens);
    if (is_among(item.text, ends)) break;
    const bool attribute = item.text == "[" && !item.inside.empty() && item.inside[0] == "[";
    if (is_among(item.text, {"alignas", "__attribute__"})) {
      take_item(tokens);
    } else if (!attribute && !is_among(item.text, {"const", "volatile", "mutable", "typename",
                                                   "struct", "class", "enum", "final"})) {
      items.push_back(item);
    }
  }
  return items;
}

bool has_item(const Items& items, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(items, [&](const Item& item) { return is_among(item.text, words); });
}

bool is_word(const Item& item) { return in_identifier(item.text[0]); }

/// Calls `name(candidate, copy)` for each, and keeps the result if all that fit agree on it.
template <class Candidates, class Named, class Name>
bool name_if_agreed(const Candidates& candidates, Named& named, const Name& name) {
  std::optional<Named> agreed;
  for (const auto& candidate : candidates) {
    Named copy = named;
    if (!name(candidate, copy)) continue;
    if (agreed && *agreed != copy) return false;
    agreed = std::move(copy);
  }
  if (agreed) named = std::move(*agreed);
  return agreed.has_value();
}

}  // namespace

SourceNames::SourceNames(const Program::Files& files) {
  for (const auto& [path, text] : files) index(tokens_.emplace_back(tokens_of(text)));
}

void SourceNames::index(Tokens tokens) {
  for (; !tokens.empty(); tokens = tokens.subspan(1)) {
    Tokens rest = tokens.subspan(1);
    if (tokens[0] == "RESIDE_TASK") {
      const Item name = take_item(rest);
      const Item list = take_item(rest);
      if (list.text == "(") tasks_.emplace(name.inside.size() == 1 ? name.inside[0] : "", list);
    } else if (tokens[0] == "typedef") {
      Declared alias = declared_by(take_until(rest, {";"}));
      types_.emplace(alias.name, std::move(alias.type));
    } else if (is_among(tokens[0], {"using", "struct", "class"})) {
      const Items items = take_until(rest, {";", ",", ")", ">"});
      if (items.size() < 2) continue;
      if (items[1].text == "{") types_.emplace(items[0].text, Items{items[1]});
      if (items[1].text == "=" && tokens[0] == "using")
        types_.emplace(items[0].text, Items(items.begin() + 2, items.end()));
    }
  }
}

SourceNames::Declared SourceNames::declared_by(Items declaration) {
  declaration.erase(std::ranges::find(declaration, "=", &Item::text), declaration.end());
  while (!declaration.empty() && is_among(declaration.back().text, {"[", "{"}))
    declaration.pop_back();
  if (declaration.size() < 2) return {"", declaration};
  const std::string_view last = declaration.back().text;
  if (!is_word(declaration.back()) || declaration.end()[-2].text == ":" ||
      is_among(last, {"char", "short", "int", "long", "signed", "unsigned", "double"}))
    return {"", declaration};
  declaration.pop_back();
  return {last, declaration};
}

std::vector<SourceNames::Declared> SourceNames::members_in(const Item& body) {
  std::vector<Declared> members;
  for (Tokens rest = body.inside; !rest.empty();) {
    if (rest.size() > 1 && rest[0] == "public") rest = rest.subspan(2);
    Tokens ahead = rest;
    const Items head = take_until(ahead, {";", "{", "="});
    if (has_item(head, {"(", "operator"})) {
      take_until(rest, {";", "{"});
      continue;
    }
    const Items statement = take_until(rest, {";"});
    if (has_item(head, {"static", "using", "typedef", "friend", "template"})) continue;
    Items type;
    for (auto first = statement.begin(); first != statement.end();) {
      const auto comma = std::ranges::find(first, statement.end(), ",", &Item::text);
      Items declaration = type;
      declaration.insert(declaration.end(), first, comma);
      Declared member = declared_by(std::move(declaration));
      type = member.type;
      if (!member.name.empty()) members.push_back(std::move(member));
      first = comma == statement.end() ? comma : comma + 1;
    }
  }
  return members;
}

bool SourceNames::name_all(const std::vector<Declared>& declared,
                           std::vector<Field>& fields) const {
  if (declared.size() != fields.size()) return false;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    fields[i].name = declared[i].name;
    name_inside(declared[i].type, fields[i]);
  }
  return true;
}

bool SourceNames::name_inside(const Items& type, Field& field, unsigned aliases) const {
  constexpr unsigned kMostAliases = 6;
  if (field.items != 0) return name_inside(type, field.fields[0], aliases);
  if (field.fields.empty() || aliases > kMostAliases) return false;
  if (const auto body = std::ranges::find(type, "{", &Item::text); body != type.end())
    return name_all(members_in(*body), field.fields);
  const auto last = std::find_if(type.rbegin(), type.rend(), is_word);
  if (last == type.rend()) return false;
  if (last != type.rbegin() &&
      is_among(last->text, {"Span", "MdSpan", "Array", "Sender", "Receiver"})) {
    Tokens arguments = last[-1].inside;
    return name_inside(take_until(arguments, {","}), field, aliases);
  }
  const auto [first, end] = types_.equal_range(last->text);
  return name_if_agreed(
      std::ranges::subrange(first, end), field,
      [&](const auto& each, Field& copy) { return name_inside(each.second, copy, aliases + 1); });
}

void SourceNames::name(const std::string& task, const std::vector<std::string>& tasks,
                       std::vector<Field>& parameters) const {
  name_if_agreed(tasks_, parameters, [&](const auto& each, std::vector<Field>& copy) {
    // A task that no text names comes from a macro, whose RESIDE_TASK names no task.
    if (tasks_.contains(task) ? each.first != task : std::ranges::count(tasks, each.first) != 0)
      return false;
    Tokens list = each.second.inside;
    if (std::ranges::count(list, "#") != 0) return false;
    std::vector<Declared> declared;
    for (take_until(list, {","}); !list.empty();)
      declared.push_back(declared_by(take_until(list, {","})));
    return name_all(declared, copy);
  });
}

}  // namespace reside::detail
