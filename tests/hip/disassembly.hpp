// A program's machine code for an AMD GPU, and the paths through it.
#pragma once

#include <map>
#include <reside/compile.hpp>
#include <set>
#include <string>
#include <vector>

/// An instruction is named by its index. A pattern is a part of its text, or several with | between
/// them, of which one must be there.
class Function {
 public:
  using Places = std::set<std::size_t>;
  using Patterns = std::vector<std::string>;

  Places find(const std::string& pattern) const;

  /// Where the branches can lead from `from`, without having passed all of `steps` in order. As for
  /// the compiler, a path goes on after a call and after s_endpgm.
  Places reach(std::size_t from, const Patterns& steps = {"(none)"}) const;

  /// Whether an instruction that matches `pattern` is among those.
  bool leads_to(std::size_t from, const std::string& pattern,
                const Patterns& steps = {"(none)"}) const;

 private:
  friend class Disassembly;

  std::vector<std::string> instructions_;
  std::map<std::string, std::size_t> labels_;
};

class Disassembly {
 public:
  /// Empty if there is none.
  static std::filesystem::path objdump();

  Disassembly(const reside::Program& program, const std::string& target);

  std::map<std::string, Function> functions;

  // From the kernel's descriptor.
  unsigned shared_bytes = 0;
  unsigned vector_registers = 0;
  unsigned float32_subnormals = 0;  ///< 3 keeps them, and 0 flushes both inputs and results.
  unsigned float64_subnormals = 0;

 private:
  void read_descriptor(std::string_view bytes);
};
