#include "support.hpp"

namespace {

class Dataflow : public OnEachDevice {
 protected:
  template <class... Arguments>
  unsigned wrong_values(const char* task, Arguments... arguments) const {
    reside::Program program = test_program("dataflow", nodes_, 2, "scratch_bytes = 256");
    program.debugging().trace = traced_;
    reside::Mesh mesh = device().load(program, {}, reside::Seconds(60));
    // Words that look like an early round must not be taken for values.
    const auto memory = device().upload(std::vector<std::uint64_t>(40'000, 0x0000000100000001));
    unsigned wrong = 0;
    for (int time = 0; time < 2; ++time)
      wrong += mesh.submit(task, memory, arguments...).wait().template as<unsigned>();
    return wrong;
  }

  unsigned nodes_ = pick(5, 131);
  bool traced_ = false;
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
TEST_P(Dataflow, InletsServeEveryRoundInAClusterAndOutsideOne) {
  for (const unsigned nodes : {5, pick(1, 11)}) {
    nodes_ = nodes;
    EXPECT_EQ(wrong_values("inlets", 1, pick(20, 50'000)), 0) << nodes;
    EXPECT_EQ(wrong_values("inlets", 0xfffffff7, 20), 0) << nodes;
  }
}
TEST_P(Dataflow, PacedReceivesCanBeTraced) {
  traced_ = true;
  EXPECT_EQ(wrong_values("paced", 20), 0);
}
TEST_P(Dataflow, ChannelGoesOnAfterAnEarlierTask) {
  reside::Mesh mesh = device().load(test_program("dataflow", pick(5, 61), 2));
  const auto memory = device().allocate<std::uint64_t>(1000);
  unsigned salt = 0;
  for (const auto& [after, last] :
       {std::pair(0U, 3U), {3, 6}, {0xfffffffc, 0xffffffff}, {0xffffffff, 3}, {0xfffffffd, 1}})
    EXPECT_EQ(mesh.submit("resume", memory, after, ++salt).wait().as<unsigned>(), last) << after;
}
TEST_P(Dataflow, EventPublishesWritesAcrossItsWrap) {
  EXPECT_EQ(wrong_values("produce", 0xfffffff0, pick(40, 2000), 0), 0);
}
TEST_P(Dataflow, PlantedShortWaitIsCaught) { EXPECT_GT(wrong_values("produce", 0, 10, 1), 0); }

DEVICE_SUITE(Dataflow);

}  // namespace
