// Runs one thread through a task in PTX, with the few 32-bit instructions that loops and polls
// have.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>

#include "compile/ptx/parser.hpp"

class PtxMachine {
 public:
  using Registers = std::map<std::string_view, std::uint32_t>;

  struct Run {
    std::vector<std::uint32_t> stores;
    std::size_t most_between_calls = 0;  ///< Of stores.
  };

  explicit PtxMachine(std::string_view text)
      : code_(reside::detail::ptx::parse(text).functions.back().statements) {
    for (std::size_t at = code_.size(); at-- > 0;) {
      if (code_[at].kind == Statement::Kind::label) labels_[code_[at].opcode] = at;
      if (code_[at].kind == Statement::Kind::landmark) start_ = at;
    }
  }

  /// A call does nothing, and returns 0.
  Run run(Registers registers, std::size_t most_stores) const {
    Run run;
    std::size_t since_call = 0;
    for (std::size_t at = start_; run.stores.size() < most_stores; ++at) {
      const Statement& now = code_.at(at);
      if (!now.guard.empty() && value(now.guard, registers) == 0) continue;
      if (now.is("ret")) break;
      if (now.is("bra")) {
        at = labels_.at(now.operands[0]);
      } else if (now.is("call")) {
        since_call = 0;
      } else if (now.is("st")) {
        run.stores.push_back(value(now.operands[1], registers));
        run.most_between_calls = std::max(run.most_between_calls, ++since_call);
      } else if (!now.operands.empty() && !now.opcode.starts_with('.')) {
        registers[now.operands[0]] = now.is("ld") ? 0 : result(now, registers);
      }
    }
    return run;
  }

 private:
  using Statement = reside::detail::ptx::Statement;

  static std::uint32_t value(std::string_view operand, const Registers& registers) {
    if (operand.starts_with('!')) return registers.at(operand.substr(1)) ^ 1;
    return operand.starts_with('%') ? registers.at(operand)
                                    : reside::detail::ptx::integer(operand).value();
  }

  static std::uint32_t result(const Statement& now, const Registers& registers) {
    const auto in = [&](std::size_t i) { return value(now.operands.at(i), registers); };
    if (now.is("mov")) return in(1);
    if (now.is("add")) return in(1) + in(2);
    if (now.is("sub")) return in(1) - in(2);
    if (now.is("and")) return in(1) & in(2);
    if (now.is("mad")) return in(1) * in(2) + in(3);
    const std::uint32_t sign = now.opcode.ends_with("s32") ? 1U << 31 : 0;
    const auto order = (in(1) ^ sign) <=> (in(2) ^ sign);
    if (now.is("min")) return in(order < 0 ? 1 : 2);
    if (now.is("max")) return in(order > 0 ? 1 : 2);
    const std::string_view relation = now.opcode.substr(5, 2);
    const bool holds = order == 0  ? relation == "eq" || relation == "le"
                       : order < 0 ? relation == "ne" || relation[0] == 'l'
                                   : relation == "ne" || relation == "gt";
    return holds && (now.operands.size() < 4 || in(3) != 0) ? 1 : 0;
  }

  std::vector<Statement> code_;
  std::map<std::string_view, std::size_t> labels_;
  std::size_t start_ = 0;
};
