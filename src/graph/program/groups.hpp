// The phases for norms, softmax and rotations that no product or attention has absorbed.
#pragma once

#include "pass.hpp"

namespace reside::graph {

/// Calls `visit(row, first)` with a whole warp, for each Group elements of each row. Lane i then
/// takes elements i, i + 32 and so on, and sums them in turn before the warp does.
template <unsigned Width, unsigned Group, class Pass, class Visit>
RESIDE_DEVICE void for_groups(Pass& pass, Visit visit) {
  static_assert(Width % Group == 0);
  constexpr unsigned kGroups = Width / Group;
  const Node& node = pass.node();
  const unsigned nodes = pass.grid.nodes();
  for (unsigned job = node.index() + node.warp().index() * nodes; job < pass.count * kGroups;
       job += nodes * node.warps())
    visit(job / kGroups, job % kGroups * Group);
}

/// Calls `visit(i, value)` for this lane's elements of the Group that begins at `word`.
template <unsigned Group, class Pass, class Visit>
RESIDE_DEVICE void for_elements(Pass& pass, size_t word, Visit visit) {
  constexpr unsigned kAtOnce = Group < 256 ? divide_up(Group, 32) : 8;
  const unsigned lane = pass.node().warp().lane();
  for (unsigned first = 0; first < Group; first += 32 * kAtOnce) {
    // Lanes past the end wait too, so that the warp stays together.
    Array<size_t, kAtOnce> words;
    RESIDE_UNROLL
    for (unsigned i = 0; i < kAtOnce; ++i) words[i] = word + min(first + 32 * i + lane, Group - 1);
    const auto values = pass.board.receive(words);
    RESIDE_UNROLL
    for (unsigned i = 0; i < kAtOnce; ++i)
      if (first + 32 * i + lane < Group) visit(first + 32 * i + lane, values[i]);
  }
}

/// The warp's sum of `add(value, sum)` over a group.
template <unsigned Group, class Pass, class Add>
RESIDE_DEVICE float sum_of_group(Pass& pass, size_t word, Add add) {
  float sum = 0;
  for_elements<Group>(pass, word, [&](unsigned /*i*/, float value) { sum = add(value, sum); });
  return pass.node().warp().sum(sum);
}

template <unsigned Width, unsigned Group, class Pass>
RESIDE_DEVICE void rms_norm(Pass& pass, Sent in, Sent out, Constant gain, float epsilon) {
  for_groups<Width, Group>(pass, [&](unsigned row, unsigned first) {
    const size_t word = pass.word(in, row, first);
    const float squares =
        sum_of_group<Group>(pass, word, [](float x, float sum) { return fmaf(x, x, sum); });
    const float scale = inverse_sqrt(squares / Group + epsilon);
    for_elements<Group>(pass, word, [&](unsigned i, float x) {
      pass.board.send(pass.word(out, row, first + i), x * scale * pass.constants[gain.first + i]);
    });
  });
}

template <unsigned Width, unsigned Group, class Pass>
RESIDE_DEVICE void layer_norm(Pass& pass, Sent in, Sent out, Constant gain, Constant bias,
                              float epsilon) {
  for_groups<Width, Group>(pass, [&](unsigned row, unsigned first) {
    const size_t word = pass.word(in, row, first);
    const float mean =
        sum_of_group<Group>(pass, word, [](float x, float sum) { return sum + x; }) / Group;
    const float squares = sum_of_group<Group>(
        pass, word, [&](float x, float sum) { return fmaf(x - mean, x - mean, sum); });
    const float scale = inverse_sqrt(squares / Group + epsilon);
    for_elements<Group>(pass, word, [&](unsigned i, float x) {
      pass.board.send(
          pass.word(out, row, first + i),
          fmaf((x - mean) * scale, pass.constants[gain.first + i], pass.constants[bias.first + i]));
    });
  });
}

template <unsigned Width, class Pass>
RESIDE_DEVICE void softmax(Pass& pass, Sent in, Sent out) {
  for_groups<Width, Width>(pass, [&](unsigned row, unsigned /*first*/) {
    const size_t word = pass.word(in, row, 0);
    float own = -INFINITY;
    for_elements<Width>(pass, word, [&](unsigned /*i*/, float x) { own = fmaxf(own, x); });
    const float most = pass.node().warp().max(own);
    const float total =
        sum_of_group<Width>(pass, word, [&](float x, float sum) { return sum + expf(x - most); });
    for_elements<Width>(pass, word, [&](unsigned i, float x) {
      pass.board.send(pass.word(out, row, i), expf(x - most) / total);
    });
  });
}

/// It has the bits of the rotation within an attention.
template <unsigned Width, unsigned HeadWidth, class Pass>
RESIDE_DEVICE void rotate(Pass& pass, Sent in, Sent out, Constant frequencies) {
  static_assert(HeadWidth % 2 == 0);
  constexpr unsigned kPairs = HeadWidth / 2;
  for_groups<Width, HeadWidth>(pass, [&](unsigned row, unsigned first) {
    const auto position = static_cast<float>(pass.rows[row].position);
    for_elements<kPairs>(pass, pass.word(in, row, first), [&](unsigned i, float low) {
      const float high = pass.board.receive(pass.word(in, row, first + kPairs + i));
      float sine = 0;
      float cosine = 0;
      sincosf(position * pass.constants[frequencies.first + i], &sine, &cosine);
      pass.board.send(pass.word(out, row, first + i), fmaf(low, cosine, -(high * sine)));
      pass.board.send(pass.word(out, row, first + kPairs + i), fmaf(high, cosine, low * sine));
    });
  });
}

}  // namespace reside::graph
