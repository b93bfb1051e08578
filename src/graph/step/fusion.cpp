#include "graph/step/fusion.hpp"

#include <algorithm>
#include <utility>

#include "graph/step/formula.hpp"
#include "support/text.hpp"

namespace reside::graph::step {
namespace {

constexpr std::size_t kMostWords = std::size_t{1} << 28;

/// Beyond these, a formula gets a phase of its own.
constexpr unsigned kMostLoads = 12;
constexpr unsigned kMostCost = 400;
constexpr std::size_t kMostFollowers = 32;

/// Returns the first of `count` new words. Each tensor starts a line.
unsigned reserve(unsigned& used, std::size_t count) {
  const unsigned first = round_up(used, 16);
  if (first + count > kMostWords)
    detail::refuse("a step may have {} elements in its activations, and as many in its tables",
                   kMostWords);
  used = first + count;
  return first;
}

class Fuser {
 public:
  explicit Fuser(Fusion& fusion)
      : fusion_(fusion), count_(fusion.network.tensors.size()), users_(count_), level_(count_) {}

  void run() {
    find_users();
    for (unsigned id = 0; id < count_; ++id) {
      for (const unsigned input : fusion_[id].inputs)
        level_[id] = std::max(level_[id], level_[input]);
      if (is_centre(id)) ++level_[id];
    }
    for (unsigned id = 0; id < count_; ++id)
      if (is_centre(id) && !users_[id].empty()) follow(id);
    send_costly();
    // A phase's formulas give words on the board to the earlier tensors that they need.
    for (unsigned id = count_; id-- > 0;) {
      const bool is_read = fusion_.board.contains(id) && fusion_.kind(id) != Kind::input;
      if (is_read || replies_.contains(id) || kept_.contains(id))
        fusion_.phases.push_back(phase_of(id, is_read));
    }
    std::ranges::sort(fusion_.phases, {}, [&](const Phase& phase) {
      return std::tuple(phase.only_keeps, level_[phase.result], phase.result);
    });
  }

 private:
  static constexpr unsigned kOutside = ~0U;

  bool is_centre(unsigned id) const {
    return fusion_.kind(id) == Kind::product || fusion_.kind(id) == Kind::rows;
  }
  bool is_pointwise(unsigned id, unsigned input) const {
    return step::is_pointwise(fusion_.network, fusion_[id], input);
  }

  unsigned under_reshapes(unsigned id) const {
    while (fusion_.kind(id) == Kind::view && is_pointwise(id, fusion_[id].inputs[0]))
      id = fusion_[id].inputs[0];
    return id;
  }

  /// Stacked layers each write their own part of the state, as soon as they can.
  void keep(unsigned id, unsigned first) {  // NOLINT(misc-no-recursion)
    id = under_reshapes(id);
    const Tensor& whole = fusion_[id];
    const bool is_stack = whole.op == "concat" && whole.integers[0] == 0 &&
                          std::ranges::all_of(whole.inputs, [&](unsigned part) {
                            return fusion_[part].type == whole.type;
                          });
    if (!is_stack) {
      kept_.emplace(id, first);
      return;
    }
    for (const unsigned part : whole.inputs)
      keep(part, std::exchange(first, first + fusion_[part].size()));
  }

  void find_users() {
    const std::vector<unsigned>& outputs = fusion_.network.outputs;
    for (unsigned port = 0; port < outputs.size(); ++port)
      replies_.emplace(under_reshapes(outputs[port]), port);
    for (const auto& [id, first] : fusion_.states) keep(fusion_[id].integers[0], first);
    for (unsigned id = count_; id-- > 0;) {
      if (replies_.contains(id) || kept_.contains(id)) users_[id].push_back(kOutside);
      if (users_[id].empty()) continue;
      for (const unsigned input : fusion_[id].inputs) users_[input].push_back(id);
    }
  }

  /// Gives a centre's phase all that follows from it element by element, as far as one tensor is
  /// all that others need of it, and it waits for nothing that is as late as the centre.
  void follow(unsigned centre) {
    std::vector<unsigned> members;
    std::size_t closed = 0;
    std::size_t open_uses = 0;
    for (std::set<unsigned> next{centre}; !next.empty() && members.size() < kMostFollowers;) {
      const unsigned id = next.extract(next.begin()).value();
      const auto is_member = [&](unsigned input) {
        return std::ranges::count(members, input) != 0;
      };
      const auto allows = [&](unsigned input) {
        return is_member(input) ? is_pointwise(id, input) : level_[input] < level_[centre];
      };
      if (id != centre && (id == kOutside || !std::ranges::all_of(fusion_[id].inputs, allows)))
        break;
      open_uses -= std::ranges::count_if(fusion_[id].inputs, is_member);
      members.push_back(id);
      if (open_uses == 0) closed = members.size();
      open_uses += users_[id].size();
      next.insert(users_[id].begin(), users_[id].end());
    }
    for (const unsigned member : std::span(members).first(closed))
      fusion_.centre_of[member] = centre;
    fusion_.is_sent[members[closed - 1]] = true;
  }

  void send_costly() {
    for (unsigned id = 0; id < count_; ++id) {
      if (fusion_.kind(id) != Kind::take || users_[id].empty()) continue;
      const unsigned table = fusion_[id].inputs[0];
      if (fusion_.kind(table) != Kind::weight && fusion_.kind(table) != Kind::state)
        fusion_.is_sent[table] = true;
    }
    std::vector<std::pair<unsigned, unsigned>> burden(count_);
    for (unsigned id = 0; id < count_; ++id) {
      auto& [loads, cost] = burden[id];
      cost = meaning_of(fusion_[id]).cost;
      for (const unsigned input : fusion_[id].inputs) {
        loads += burden[input].first;
        cost += burden[input].second;
      }
      if ((loads > kMostLoads || cost > kMostCost) && !fusion_.centre_of.contains(id))
        fusion_.is_sent[id] = true;
      if (fusion_.is_sent[id] || fusion_.centre_of.contains(id)) burden[id] = {1, 1};
    }
  }

  /// The normalisation of whole rows that a product's input follows from. Each of the product's
  /// nodes repeats it, which takes less time than a trip over the board.
  std::optional<unsigned> norm_before(unsigned operand) const {
    const auto found = fusion_.centre_of.find(under_reshapes(operand));
    if (found == fusion_.centre_of.end()) return std::nullopt;
    const Tensor& centre = fusion_[found->second];
    const RowOp op = meaning_of(centre).row_op;
    if (op == RowOp::none || reduces(op) ||
        fusion_[centre.inputs[0]].shape.back() != fusion_[operand].shape.back())
      return std::nullopt;
    return found->second;
  }

  void add_rows(Phase& phase, const Tensor& centre) {
    const Tensor& input = fusion_[centre.inputs[0]];
    phase.shape.op = meaning_of(centre).row_op;
    phase.shape.epsilon = reduces(phase.shape.op) ? 0 : static_cast<float>(centre.number);
    phase.shape.depth = input.shape.back();
    phase.shape.rows = input.size() / input.shape.back();
    phase.in = write_formula(fusion_, phase, centre.inputs[0]);
  }

  void add_product(Phase& phase, const Tensor& centre) {
    if (const std::optional<unsigned> norm = norm_before(centre.inputs[0])) {
      add_rows(phase, fusion_[*norm]);
      phase.normed = write_formula(fusion_, phase, centre.inputs[0], norm);
    } else {
      phase.in = write_formula(fusion_, phase, centre.inputs[0]);
    }
    phase.shape.batch = centre.shape[0];
    phase.shape.rows = centre.shape[1];
    phase.shape.columns = centre.shape[2];
    phase.shape.depth = fusion_[centre.inputs[0]].shape[2];
    if (phase.shape.batch == 1 && fusion_.weight_under(centre.inputs[1])) {
      phase.weight = centre.inputs[1];
    } else {
      phase.columns = write_formula(fusion_, phase, centre.inputs[1]);
    }
  }

  Phase phase_of(unsigned id, bool is_read) {
    Phase phase{.result = id, .only_keeps = !is_read && !replies_.contains(id)};
    phase.shape.rows = fusion_[id].size();
    if (const auto found = fusion_.centre_of.find(id); found != fusion_.centre_of.end()) {
      phase.centre = found->second;
      const Tensor& centre = fusion_[found->second];
      centre.op == "product" ? add_product(phase, centre) : add_rows(phase, centre);
    }
    phase.out = write_formula(fusion_, phase, id, phase.centre, true);
    fusion_.can_fail |=
        fusion_[id].type == Scalar::i64 ||
        (phase.centre && fusion_[fusion_[*phase.centre].inputs[0]].type == Scalar::i64);
    if (is_read)
      phase.put = fmt::format(" pass.send({} + i, value);", place(phase, fusion_.board.at(id)));
    for (auto [at, end] = replies_.equal_range(id); at != end; ++at) {
      phase.put +=
          fmt::format(" pass.reply({}, {}, {} + i, i, value);", fusion_.inputs.size() + at->second,
                      fusion_[id].size(), fusion_.replies[at->second]);
    }
    for (auto [at, end] = kept_.equal_range(id); at != end; ++at)
      phase.put += fmt::format(" pass.keep({} + i, value);", place(phase, at->second));
    return phase;
  }

  Fusion& fusion_;
  unsigned count_;
  std::vector<std::vector<unsigned>> users_;
  std::vector<unsigned> level_;                ///< The most centres on a path up to it.
  std::multimap<unsigned, unsigned> replies_;  ///< The outputs that a tensor is.
  std::multimap<unsigned, unsigned> kept_;     ///< The words of the state that it becomes.
};

}  // namespace

Fusion::Fusion(const Network& whole) : network(whole), is_sent(whole.tensors.size()) {
  for (unsigned id = 0; id < network.tensors.size(); ++id) {
    if (kind(id) == Kind::state) states[id] = reserve(state_words, (*this)[id].size());
    if (kind(id) != Kind::input) continue;
    inputs.push_back(id);
    is_sent[id] = true;
    board[id] = request_words;
    reserve(board_words, (*this)[id].size());
    request_words += (*this)[id].size();
  }
  reserve(memory_words, std::size_t{3} * state_words);
  unsigned mailbox_words = request_words;
  for (const unsigned output : network.outputs)
    replies.push_back(reserve(mailbox_words, (*this)[output].size()));
  replies.push_back(reserve(mailbox_words, 0));
  Fuser(*this).run();
}

unsigned Fusion::on_board(unsigned id) {
  if (!board.contains(id)) board[id] = reserve(board_words, (*this)[id].size());
  return board[id];
}

unsigned Fusion::in_memory(unsigned id) {
  if (!constants.contains(id)) constants[id] = reserve(memory_words, (*this)[id].size());
  return constants[id];
}

std::optional<unsigned> Fusion::weight_under(unsigned id) const {
  while (kind(id) == Kind::view) id = (*this)[id].inputs[0];
  return kind(id) == Kind::weight ? std::optional(id) : std::nullopt;
}

}  // namespace reside::graph::step
