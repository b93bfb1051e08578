#include "graph/step/formula.hpp"

#include <bit>
#include <cmath>
#include <utility>

#include "support/text.hpp"

namespace reside::graph::step {
namespace {

std::string number_text(const Tensor& number) {
  if (!is_float(number.type)) {
    const std::int64_t value = number.integers[0];
    return std::in_range<int>(value) ? fmt::to_string(value)
                                     : fmt::format("{:#x}ULL", static_cast<std::uint64_t>(value));
  }
  const auto value = static_cast<float>(number.number);
  return std::isfinite(value) ? fmt::format("{:#}F", value)
         : std::isnan(value)  ? "NAN"
         : value < 0          ? "-INFINITY"
                              : "INFINITY";
}

class FormulaWriter {
 public:
  FormulaWriter(Fusion& fusion, Phase& phase, std::optional<unsigned> centre)
      : fusion_(fusion), phase_(phase), centre_(centre) {}

  Formula write(unsigned root, bool computes_root) {
    const bool is_input = fusion_.kind(root) == Kind::input;
    const std::string last = computes_root && !is_input ? compute(root, "i") : element(root, "i");
    return {fmt::format("formula<{}, {}>([&](const auto& in, unsigned i, auto y) {{\n{}            "
                        "return {};\n          }})",
                        sent_, fixed_, lines_, last),
            sent_, cost_};
  }

 private:
  /// Returns a name for it, which is the same for the same text.
  std::string define(const char* type, const std::string& text) {
    const auto [entry, is_new] =
        names_.try_emplace(fmt::format("{} {}", type, text), fmt::format("v{}", names_.size()));
    if (is_new) lines_ += fmt::format("            const {} {} = {};\n", type, entry->second, text);
    return entry->second;
  }

  std::string element(unsigned id, std::string index) {
    if (fusion_[id].size() == 1 && !follows_centre(id, index)) index = "0";
    const auto known = elements_.find({id, index});
    if (known != elements_.end()) return known->second;
    const char* type = type_name(fusion_[id].type);
    return elements_[{id, index}] =
               !fusion_.is_sent[id] || follows_centre(id, index)
                   ? compute(id, index)
                   : define(type, fmt::format("in.template sent<{}>({}, {} + {})", type, sent_++,
                                              first_word(id), index));
  }

  bool follows_centre(unsigned id, const std::string& index) const {
    const auto found = fusion_.centre_of.find(id);
    return index == "i" && found != fusion_.centre_of.end() && found->second == centre_;
  }

  std::string first_word(unsigned id) {
    std::string& text = first_words_[id];
    if (!text.empty()) return text;
    if (fusion_.kind(id) == Kind::state)
      return text = "pass.state + " + place(phase_, fusion_.states.at(id));
    if (fusion_.kind(id) == Kind::weight) return text = place(phase_, fusion_.in_memory(id));
    phase_.reads.insert(id);
    return text = place(phase_, fusion_.on_board(id));
  }

  std::string compute(unsigned id, const std::string& index) {
    const Tensor& tensor = fusion_[id];
    const char* type = type_name(tensor.type);
    cost_ += meaning_of(tensor).cost;
    switch (fusion_.kind(id)) {
      case Kind::state:
      case Kind::weight:
        return define(type, fmt::format("in.template fixed<{}>({}, {} + {})", type, fixed_++,
                                        first_word(id), index));
      case Kind::number: return define(type, number_text(tensor));
      case Kind::view:
        return element(tensor.inputs[0], is_pointwise(fusion_.network, tensor, tensor.inputs[0])
                                             ? index
                                             : viewed(tensor, index));
      case Kind::concat: return define(type, joined(tensor, index));
      case Kind::take: return define(type, taken(tensor, index));
      case Kind::function: return define(type, applied(tensor, index));
      default: return define(type, "y");
    }
  }

  std::string viewed(const Tensor& view, const std::string& index) {
    const Strides strides(view);
    std::string text = fmt::to_string(strides.offset);
    for (const Strides::Axis& axis : strides.axes) {
      if (axis.stride == 0) continue;
      text += (axis.stride < 0 ? " - " : " + ") + index;
      if (axis.inner != 1) text += fmt::format(" / {}", axis.inner);
      if (&axis != &strides.axes.back()) text += fmt::format(" % {}", axis.extent);
      if (std::abs(axis.stride) != 1) text += fmt::format(" * {}", std::abs(axis.stride));
    }
    return define("unsigned", text);
  }

  /// Every part is read, at its nearest element, so that no load depends on a branch.
  std::string joined(const Tensor& tensor, const std::string& index) {
    std::size_t outer = 1;
    for (std::int64_t axis = 0; axis < tensor.integers[0]; ++axis) outer *= tensor.shape[axis];
    const std::size_t width = tensor.size() / outer;
    const std::string within = define("unsigned", fmt::format("{} % {}", index, width));
    std::string text;
    std::size_t first = 0;
    for (const unsigned input : tensor.inputs) {
      const std::size_t own = fusion_[input].size() / outer;
      const std::string value = element(
          input, define("unsigned", fmt::format("{0} / {1} * {2} + min(max({3}, {4}U) - {4}, {5}U)",
                                                index, width, own, within, first, own - 1)));
      first += own;
      text += first == width ? value : fmt::format("{} < {} ? {} : ", within, first, value);
    }
    return text;
  }

  std::string taken(const Tensor& tensor, const std::string& index) {
    const unsigned table = tensor.inputs[0];
    const std::size_t rows = fusion_[table].shape[0];
    const std::size_t width = fusion_[table].size() / rows;
    const std::string row =
        element(tensor.inputs[1], define("unsigned", fmt::format("{} / {}", index, width)));
    fusion_.can_fail = true;
    return fmt::format("in.template take<{}, {}>({} + {} % {}, {}, {}, {})", type_name(tensor.type),
                       bool{fusion_.is_sent[table]}, first_word(table), index, width, row, rows,
                       width);
  }

  std::string applied(const Tensor& tensor, const std::string& index) {
    std::array<std::string, 3> operands;
    for (std::size_t i = 0; i < tensor.inputs.size(); ++i)
      operands.at(i) = element(tensor.inputs[i], index);
    fusion_.can_fail |= tensor.op == "quotient" || tensor.op == "modulo";
    const std::string text = fmt::format(fmt::runtime(meaning_of(tensor).formula), operands[0],
                                         operands[1], operands[2]);
    return is_float(tensor.type) || tensor.type == Scalar::boolean ? text
                                                                   : "truncated(" + text + ")";
  }

  Fusion& fusion_;
  Phase& phase_;
  std::optional<unsigned> centre_;
  std::map<std::string, std::string> names_;
  std::map<std::pair<unsigned, std::string>, std::string> elements_;
  std::map<unsigned, std::string> first_words_;
  std::string lines_;
  unsigned sent_ = 0;
  unsigned fixed_ = 0;
  unsigned cost_ = 0;
};

}  // namespace

std::string place(Phase& phase, unsigned number) {
  phase.places.push_back(number);
  return fmt::format("p[{}]", kRecordHead + phase.places.size() - 1);
}

Formula write_formula(Fusion& fusion, Phase& phase, unsigned root, std::optional<unsigned> centre,
                      bool computes_root) {
  return FormulaWriter(fusion, phase, centre).write(root, computes_root);
}

}  // namespace reside::graph::step
