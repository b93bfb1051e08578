// The task of a decoder's program: pass after pass, over a prompt or over the tokens that it draws.
#pragma once

#include "attention.hpp"
#include "groups.hpp"
#include "product.hpp"
#include "sampling.hpp"
#include "weights.hpp"

namespace reside::graph {

struct Memory {
  Span<const unsigned char> weights;
  Span<const Share> shares;
  Span<const unsigned char> pieces;
  Span<const float> constants;
  Span<unsigned> board;
  Span<uint64_t> workspace;
  Span<const unsigned> tokens;  ///< To read, or else to stop at.
  Span<float> logits;
};

/// `Model` is generated. Its `run` makes a pass, and may stop once it has filled the caches.
template <class Model>
class Decode {
 public:
  RESIDE_DEVICE Decode(Grid& grid, const Job& job, const Memory& memory)
      : job_(job),
        memory_(memory),
        kind_(job.kind),
        rows_(grid.node().shared<Row>(kRows).data()),
        pass_{grid,
              Board(grid.node(), memory.board),
              Model::kRowWords,
              Model::kSpanWords,
              Model::kCacheWords,
              memory.constants.data(),
              rows_,
              kRows == 1 ? 1 : job.count,
              grid.node().shared<float>(Model::kWorkBytes / 4, kRowsBytes).data()} {}

  RESIDE_DEVICE void run() {
    Node& node = pass_.node();
    const Share share = memory_.shares[node.index()];
    typename Model::Weights weights(
        node, memory_.weights.data() + share.first_byte,
        memory_.pieces.subspan(share.first_piece,
                               kind_ == Job::Kind::read ? share.body_pieces : share.pieces),
        kRowsBytes + Model::kWorkBytes);
    clear_board();
    for (unsigned step = 0; begin_pass(step); ++step) {
      weights.begin_pass();
      node.renew();
      Model::run(pass_, weights, memory_.weights.data(), kind_ == Job::Kind::read);
      node.renew();
      if (kind_ == Job::Kind::generate) {
        if constexpr (kRows <= kMostSequences) draw(step);
      } else {
        if (kind_ == Job::Kind::read_with_logits) write_logits(step);
        pass_.grid.sync();
      }
      pass_.board.next();
    }
  }

 private:
  static constexpr unsigned kRows = Model::kRows;

  RESIDE_DEVICE unsigned* chosen() const {
    return reinterpret_cast<unsigned*>(rows_ + kMostPassRows);
  }
  RESIDE_DEVICE unsigned* budgets() const { return chosen() + kMostPassRows; }

  RESIDE_DEVICE void clear_board() const {
    const auto clear = [&](size_t first, size_t count) {
      const Span<unsigned> words = memory_.board.subspan(first, count);
      for (const size_t i : pass_.grid.range(count / 4))
        reinterpret_cast<Quad*>(words.data())[i] = {};
    };
    for (unsigned row = 0; row < kRows; ++row)
      clear(pass_.word({0}, row, 0),
            kind_ == Job::Kind::read ? Model::kBodyWords : Model::kRowWords);
    clear(pass_.word_of_span(0, 0, 0), size_t{job_.spans} * kRows * Model::kSpanWords);
    for (const size_t i : pass_.grid.range(memory_.workspace.size())) memory_.workspace[i] = 0;
    pass_.grid.sync();
  }

  /// Sets the rows, and returns whether there is any work in them.
  RESIDE_DEVICE bool begin_pass(unsigned step) {
    constexpr unsigned kStepsPerLook = Model::Weights::kStreams ? 32 : 1;
    Grid& grid = pass_.grid;
    if ((step + 1) % kStepsPerLook == 0 && grid.broadcast(grid.leader() ? cancelled() : 0U, 0) != 0)
      return false;
    const unsigned row = pass_.node().thread();
    if (kind_ != Job::Kind::generate) {
      const size_t first = size_t{step} * kRows;
      if (first >= memory_.tokens.size()) return false;
      if (kRows > 1)
        pass_.count = static_cast<unsigned>(min(memory_.tokens.size() - first, size_t{kRows}));
      if (row < pass_.count) {
        const Job::Sequence& sequence = job_.sequences[0];
        rows_[row] = {memory_.tokens[first + row], sequence.position + step * kRows + row,
                      cache_of(sequence)};
      }
    } else if (step == 0 && row < pass_.count) {
      const Job::Sequence& sequence = job_.sequences[row];
      rows_[row] = {sequence.token, sequence.position, cache_of(sequence)};
      budgets()[row] = sequence.budget;
    }
    pass_.node().sync();
    bool any = kind_ != Job::Kind::generate;
    for (unsigned i = 0; i < pass_.count && !any; ++i) any = budgets()[i] != 0;
    return any;
  }

  RESIDE_DEVICE unsigned cancelled() const {
    return pass_.grid.view().template get<unsigned>(kCancelAt);
  }

  static RESIDE_DEVICE unsigned* cache_of(const Job::Sequence& sequence) {
    return bit_cast<unsigned*>(sequence.cache);
  }

  /// A sequence that has ended repeats its last pass, which changes nothing.
  RESIDE_DEVICE void draw(unsigned step) {
    sample<Model::kVocabulary>(pass_, Model::kLogits,
                               Draw{job_.temperature, job_.top_k, job_.top_p, job_.seed},
                               memory_.workspace, chosen());
    const unsigned row = pass_.node().thread();
    if (row >= pass_.count || budgets()[row] == 0) return;
    const unsigned token = chosen()[row];
    if (pass_.node().index() == pass_.grid.nodes() - 1)
      pass_.grid.view().set(drawn_at(step, row), token + 1);
    unsigned budget = budgets()[row] - 1;
    for (const unsigned stop : memory_.tokens) budget = token == stop ? 0 : budget;
    budgets()[row] = budget;
    if (budget != 0) rows_[row] = {token, rows_[row].position + 1, rows_[row].cache};
  }

  RESIDE_DEVICE void write_logits(unsigned step) const {
    for (unsigned row = 0; row < pass_.count; ++row) {
      const auto out = memory_.logits.subspan((size_t{step} * kRows + row) * Model::kVocabulary,
                                              Model::kVocabulary);
      for (const unsigned i : pass_.grid.range(Model::kVocabulary)) {
        Board::Pending word = request(pass_, Model::kLogits, row, i);
        const float logit = pass_.board.receive(word);
        out[i] = isnan(logit) ? NAN : logit;  // Devices make different NaNs.
      }
    }
  }

  const Job& job_;
  const Memory& memory_;
  Job::Kind kind_;
  Row* rows_;
  Pass<kRows> pass_;
};

}  // namespace reside::graph
