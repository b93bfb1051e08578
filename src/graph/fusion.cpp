#include "graph/fusion.hpp"

#include <algorithm>
#include <utility>

namespace reside::graph {
namespace {

constexpr std::size_t kMostProducts = 4;

/// A fused norm needs its whole input in shared memory.
constexpr unsigned kWidestFusedNorm = 16384;

class Fusion {
 public:
  Fusion(const std::vector<Operation>& all, unsigned result)
      : all_(all), phase_of_(all.size(), kNone), sent_(all.size()), phases_(all.size()) {
    sent_[result] = true;
    for (unsigned id = result + 1; id-- > 0;) place(id);
  }

  std::vector<Phase> phases() {
    std::vector<Phase> ordered;
    for (unsigned id = 0; id < all_.size(); ++id) {
      if (!sent_[id]) continue;
      Phase& phase = ordered.emplace_back(std::move(phases_[id]));
      std::ranges::reverse(phase.products);
      std::ranges::reverse(phase.steps);
      if (all_[id].op == Op::gather || all_[id].op == Op::constant) phase.terms = {id};
      for (const unsigned step : phase.steps) {
        for (const unsigned input : all_[step].inputs) {
          const bool is_term =
              sent_[input] || all_[input].op == Op::gather || all_[input].op == Op::constant;
          if (is_term && std::ranges::count(phase.terms, input) == 0) phase.terms.push_back(input);
        }
      }
    }
    return ordered;
  }

 private:
  static constexpr unsigned kNone = ~0U;
  static constexpr unsigned kSeveral = ~1U;

  /// All that use it have been placed.
  void place(unsigned id) {
    const Operation& operation = all_[id];
    if (!sent_[id] &&
        (phase_of_[id] == kNone || operation.op == Op::gather || operation.op == Op::constant))
      return;
    sent_[id] = sent_[id] || phase_of_[id] == kSeveral || !fits(id, phases_[phase_of_[id]]);
    if (sent_[id]) phases_[id] = {Phase::Kind::formula, id};
    Phase& phase = phases_[sent_[id] ? id : phase_of_[id]];
    switch (operation.op) {
      case Op::gather:
      case Op::constant: break;
      case Op::formula:
        phase.steps.push_back(id);
        for (const unsigned input : operation.inputs) {
          unsigned& user = phase_of_[input];
          user = user == kNone || user == phase.result ? phase.result : kSeveral;
        }
        break;
      case Op::product: add_product(phase, id); break;
      case Op::attention: make_attention(phase); break;
      default: phase = {Phase::Kind::groups, id, operation.inputs};
    }
    for (const unsigned input : phase.inputs) sent_[input] = true;
  }

  bool fits(unsigned id, const Phase& phase) const {
    const Operation& operation = all_[id];
    if (operation.op != Op::product) return operation.op == Op::formula;
    if (phase.products.empty()) return true;
    const Operation& other = all_[phase.products[0]];
    return phase.products.size() < kMostProducts && other.inputs == operation.inputs &&
           other.weight.type == operation.weight.type;
  }

  void add_product(Phase& phase, unsigned id) const {
    phase.kind = Phase::Kind::product;
    phase.products.push_back(id);
    phase.inputs = all_[id].inputs;
    const Operation& input = all_[phase.inputs[0]];
    if ((input.op == Op::rms_norm || input.op == Op::layer_norm) &&
        input.weight.columns == input.width && input.width <= kWidestFusedNorm) {
      phase.norms = std::exchange(phase.inputs, input.inputs);
    }
  }

  void make_attention(Phase& phase) const {
    const Operation& attention = all_[phase.result];
    phase.kind = Phase::Kind::attention;
    phase.inputs = attention.inputs;
    const auto query = [&]() -> const Operation& { return all_[phase.inputs[0]]; };
    const auto key = [&]() -> const Operation& { return all_[phase.inputs[1]]; };
    const auto absorb = [&] {
      phase.inputs = {query().inputs[0], key().inputs[0], phase.inputs[2]};
    };
    if (query().op == Op::rotary && key().op == Op::rotary &&
        query().head_width == attention.head_width &&
        read_floats(query().weight) == read_floats(key().weight)) {
      phase.rotary = phase.inputs[0];
      absorb();
    }
    if (query().op == Op::rms_norm && key().op == Op::rms_norm && query().number == key().number &&
        query().weight.columns == attention.head_width &&
        key().weight.columns == attention.head_width) {
      phase.norms = {phase.inputs[0], phase.inputs[1]};
      absorb();
    }
  }

  const std::vector<Operation>& all_;
  std::vector<unsigned> phase_of_;  ///< Whose formula uses it.
  std::vector<bool> sent_;
  std::vector<Phase> phases_;  ///< By their results.
};

}  // namespace

std::vector<Phase> fuse(const std::vector<Operation>& operations, unsigned result) {
  return Fusion(operations, result).phases();
}

}  // namespace reside::graph
