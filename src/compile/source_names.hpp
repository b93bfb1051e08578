// The names of tasks' parameters and of structs' fields. No compiler tells them, so they are read
// from the program's text. A name stays empty where that leaves any doubt, as macros may.
#pragma once

#include <map>
#include <reside/compile.hpp>

namespace reside::detail {

class SourceNames {
 public:
  /// A word or a character, or else an opening bracket with all up to its closing one.
  struct Item {
    std::string_view text;
    std::span<const std::string_view> inside{};
  };
  using Items = std::vector<Item>;

  /// It refers to the files.
  explicit SourceNames(const Program::Files& files);

  /// Names each of a task's parameters after the first, and their fields. `tasks` has every task.
  void name(const std::string& task, const std::vector<std::string>& tasks,
            std::vector<Field>& parameters) const;

 private:
  struct Declared {
    std::string_view name;
    Items type;
  };

  void index(std::span<const std::string_view> tokens);
  bool name_all(const std::vector<Declared>& declared, std::vector<Field>& fields) const;
  bool name_inside(const Items& type, Field& field, unsigned aliases = 0) const;
  static Declared declared_by(Items declaration);
  static std::vector<Declared> members_in(const Item& body);

  std::vector<std::vector<std::string_view>> tokens_;
  std::multimap<std::string_view, Items> types_;  ///< A struct's body, or what an alias stands for.
  std::multimap<std::string_view, Item> tasks_;   ///< Each list of parameters.
};

}  // namespace reside::detail
