#include "groups.hpp"

#include "test_pass.hpp"

constexpr unsigned kWidth = 630;
constexpr unsigned kRoom = 640;

/// `out` has all rows of each phase in turn. `constants` has kRoom floats each for the gain, the
/// bias and the frequencies. Row r is at position 1000 r.
RESIDE_TASK(run)(Grid& grid, Span<const float> in, Span<const float> constants,
                 Span<unsigned> board, Span<float> out) {
  TestPass<4> pass(grid, board, 8 * kRoom, constants.data(), 0);
  pass.set_rows(in.size() / kWidth,
                [](unsigned row) { return graph::Row{row, 1000 * row, nullptr}; });
  pass.send({0}, in, kWidth);
  graph::rms_norm<kWidth, kWidth>(pass, {0}, {kRoom}, {0}, 1e-3F);
  graph::rms_norm<kWidth, 7>(pass, {0}, {2 * kRoom}, {0}, 1e-3F);
  graph::layer_norm<kWidth, kWidth>(pass, {0}, {3 * kRoom}, {0}, {kRoom}, 1e-3F);
  graph::layer_norm<kWidth, 45>(pass, {0}, {4 * kRoom}, {0}, {kRoom}, 1e-3F);
  graph::softmax<kWidth>(pass, {0}, {5 * kRoom});
  graph::rotate<kWidth, 6>(pass, {0}, {6 * kRoom}, {2 * kRoom});
  graph::rotate<kWidth, 70>(pass, {0}, {7 * kRoom}, {2 * kRoom});
  for (unsigned phase = 0; phase < 7; ++phase)
    pass.receive({(phase + 1) * kRoom}, out.subspan(phase * in.size(), in.size()), kWidth);
}
