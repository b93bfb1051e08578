#include "disassembly.hpp"

#include <algorithm>
#include <cstring>

#include "compile/build.hpp"
#include "support/files.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace {

using reside::detail::split;
using reside::detail::trimmed;

bool matches(const std::string& instruction, const std::string& pattern) {
  return std::ranges::any_of(split(pattern, '|'), [&](std::string_view part) {
    return instruction.find(part) != std::string::npos;
  });
}

}  // namespace

Function::Places Function::find(const std::string& pattern) const {
  Places found;
  for (std::size_t at = 0; at < instructions_.size(); ++at) {
    if (matches(instructions_[at], pattern)) found.insert(at);
  }
  return found;
}

Function::Places Function::reach(std::size_t from, const Patterns& steps) const {
  using State = std::pair<std::size_t, std::size_t>;  // An instruction, and the steps passed.
  std::set<State> seen;
  Places reached;
  for (std::vector<State> pending{{from, 0}}; !pending.empty();) {
    const auto [at, passed] = pending.back();
    pending.pop_back();
    const std::string& text = instructions_[at];
    std::vector<std::size_t> following;
    if (!matches(text, "s_branch|s_setpc") && at + 1 < instructions_.size())
      following.push_back(at + 1);
    // A branch past code that never returns may name the next function, and no label.
    const auto label = labels_.find(text.substr(text.find(' ') + 1));
    if (label != labels_.end()) following.push_back(label->second);
    for (const std::size_t next : following) {
      const State state{next, passed + (matches(instructions_.at(next), steps[passed]) ? 1 : 0)};
      if (state.second == steps.size() || !seen.insert(state).second) continue;
      reached.insert(next);
      pending.push_back(state);
    }
  }
  return reached;
}

bool Function::leads_to(std::size_t from, const std::string& pattern, const Patterns& steps) const {
  return std::ranges::any_of(reach(from, steps),
                             [&](std::size_t at) { return matches(instructions_[at], pattern); });
}

std::filesystem::path Disassembly::objdump() {
  return reside::detail::find_executable("llvm-objdump-22").value_or("");
}

Disassembly::Disassembly(const reside::Program& program, const std::string& target) {
  const std::string image = reside::detail::build(program, {target}, {}).image;
  const reside::detail::TemporaryFolder folder;
  reside::detail::write_file(folder.path() / "image", image);
  const reside::detail::Finished finished =
      reside::detail::run_process({objdump(), "--syms", "--disassemble", "--symbolize-operands",
                                   "--no-leading-addr", "--no-show-raw-insn", "image"},
                                  folder.path());
  if (finished.status != 0) throw std::runtime_error(finished.err);

  Function* function = nullptr;
  for (const std::string_view whole : split(finished.out, '\n')) {
    const std::string line(trimmed(whole.substr(0, whole.find("//"))));
    if (line.ends_with(" reside_kernel.kd")) {
      // It lies in the first segment, where an address is also an offset in the file.
      read_descriptor(std::string_view(image).substr(std::stoul(line, nullptr, 16)));
    } else if (line.starts_with('<') && !line.starts_with("<L")) {
      function = &functions[line.substr(1, line.size() - 3)];
    } else if (function == nullptr || line.empty()) {
      continue;
    } else if (line.starts_with("<L")) {
      function->labels_[line.substr(1, line.size() - 3)] = function->instructions_.size();
    } else {
      function->instructions_.push_back(line);
    }
  }
}

void Disassembly::read_descriptor(std::string_view bytes) {
  std::memcpy(&shared_bytes, bytes.data(), sizeof(shared_bytes));
  unsigned resources = 0;  // COMPUTE_PGM_RSRC1
  std::memcpy(&resources, bytes.substr(48).data(), sizeof(resources));
  vector_registers = 8 * (resources % 64 + 1);
  float32_subnormals = resources >> 16 & 3;
  float64_subnormals = resources >> 18 & 3;
}
