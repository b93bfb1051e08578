#include "support.hpp"

namespace {

class Dataflow : public OnEachDevice {
 protected:
  template <class... Arguments>
  static unsigned wrong_values(const char* task, Arguments... arguments) {
    reside::Mesh mesh = device().load(
        test_program("dataflow", pick(5, 131), 2, "scratch_bytes = 256"), {}, reside::Seconds(60));
    // Words that look like an early round must not be taken for values.
    const auto memory = device().upload(std::vector<std::uint64_t>(40'000, 0x0000000100000001));
    unsigned wrong = 0;
    for (int time = 0; time < 2; ++time)
      wrong += mesh.submit(task, memory, arguments...).wait().template as<unsigned>();
    return wrong;
  }
};

TEST_P(Dataflow, ChannelCarriesAnyBitsToNeighbours) {
  EXPECT_EQ(wrong_values("neighbours", 2, pick(150, 100'000)), 0);
}
TEST_P(Dataflow, ChannelSurvivesTheWrapOfItsRounds) {
  EXPECT_EQ(wrong_values("neighbours", 0xfffffff0, 40), 0);
}
TEST_P(Dataflow, ChannelCarriesAllToAll) {
  EXPECT_EQ(wrong_values("all_to_all", pick(100, 20'000)), 0);
}
TEST_P(Dataflow, EventPublishesWritesAcrossItsWrap) {
  EXPECT_EQ(wrong_values("produce", 0xfffffff0, pick(40, 2000), 0), 0);
}
TEST_P(Dataflow, PlantedShortWaitIsCaught) { EXPECT_GT(wrong_values("produce", 0, 10, 1), 0); }

DEVICE_SUITE(Dataflow);

}  // namespace
