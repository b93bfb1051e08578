#include "device/stencil_reference.hpp"
#include "ranks/on_ranks.hpp"

namespace {

class Slabs : public OnRanks {};

TEST_P(Slabs, HaveThePlainLoopsBits) {
  each_case([]<class Case>(Case /*like*/, unsigned number) {
    on_one_to_four([&](const reside::Communicator& ranks) {
      const reside::Device on = device_of(ranks);
      reside::Mesh mesh =
          on.load(test_program("stencil_slabs", 1, 2), {{"number", number}}, reside::Seconds(100));
      for (unsigned seed = 0; seed < 12; ++seed) {
        const RandomField<Case> sample(seed + 100 * number, 2000);
        const reside::Share share = random_share(ranks, sample.extents[0], seed);
        const auto slab = sample.field_on(on, false).slice(share.first, share.count);
        EXPECT_EQ(
            ranks.run(mesh, "run", slab, on.upload(sample.marks), sample.steps).template as<int>(),
            sample.steps);
        const auto expected =
            part_of(plain_loop<Case>(sample.cells, sample.extents, sample.marks, sample.steps),
                    share, std::size_t{1} * sample.extents[1] * sample.extents[2]);
        const auto found = slab.download();
        EXPECT_TRUE(
            std::ranges::equal(std::as_bytes(std::span(found)), std::as_bytes(std::span(expected))))
            << testing::PrintToString(sample.extents) << ", seed " << seed;
      }
    });
  });
}

DEVICE_SUITE(Slabs);

}  // namespace
