#include "support.hpp"

namespace {

struct Tally {
  std::uint32_t first;
  std::uint32_t second;
  std::uint32_t readers;
  std::uint32_t errors;
};

class Locks : public OnEachDevice {
 protected:
  static constexpr unsigned kRounds = 2;

  static reside::Mesh load(bool per_node, std::uint32_t first_turn = 0) {
    const std::string manifest =
        "scratch_bytes = 65536\nshared_bytes = 4096\nparam = " + std::to_string(first_turn);
    return device().load(test_program("locks", pick(3, 40), 2, manifest), {{"per_node", per_node}},
                         reside::Seconds(60));
  }

  /// Whether each tally counts one write for every `period` turns, and no error.
  static bool tallies_are_right(reside::Mesh& mesh, const char* task, int kind, bool per_node,
                                unsigned period, reside::Value* result = nullptr) {
    const auto tallies = device().allocate<Tally>(per_node ? mesh.nodes() : 1);
    const reside::Value value = mesh.submit(task, kind, tallies, kRounds).wait();
    if (result != nullptr) *result = value;
    const unsigned writes = (per_node ? 1 : mesh.nodes()) * 64 * kRounds / period;
    return std::ranges::all_of(tallies.download(), [&](const Tally& tally) {
      return tally.first == writes && tally.second == writes && tally.readers == 0 &&
             tally.errors == 0;
    });
  }
};

TEST_P(Locks, MutexesExclude) {
  for (const bool per_node : {false, true}) {
    reside::Mesh mesh = load(per_node);
    for (int kind = 0; kind < 5; ++kind)
      EXPECT_TRUE(tallies_are_right(mesh, "mutex", kind, per_node, 1)) << kind << " " << per_node;
  }
}

TEST_P(Locks, AMutexThatIsTakenAgainSeesWhoCameBetween) {
  reside::Mesh mesh = load(false);
  const unsigned rounds = pick(100, 2000);
  const auto tally = device().allocate<Tally>(1);
  mesh.submit("bursts", tally, rounds).wait();
  EXPECT_EQ(tally.download()[0].first, mesh.nodes() * rounds);
}

TEST_P(Locks, TurnsWrap) {
  for (const bool per_node : {false, true}) {
    reside::Mesh mesh = load(per_node, 0xffffffe0);
    for (int kind = 0; kind < 3; ++kind)
      EXPECT_TRUE(tallies_are_right(mesh, "mutex", kind, per_node, 1)) << kind << " " << per_node;
  }
}

TEST_P(Locks, SemaphoresAdmitReadersUpToTheirSizeOrOneWriter) {
  for (const bool per_node : {false, true}) {
    reside::Mesh mesh = load(per_node);
    for (const auto& [kind, size] : {std::pair{0, 1}, {1, 10}, {2, 2}}) {
      reside::Value most;
      EXPECT_TRUE(tallies_are_right(mesh, "semaphore", kind, per_node, 4, &most))
          << kind << " " << per_node;
      EXPECT_THAT(most.as<int>(), AllOf(testing::Ge(std::min(size, 2)), testing::Le(size)))
          << kind << " " << per_node;
    }
  }
}

TEST_P(Locks, ALoopThatNeverHasToWaitLetsOthersRun) {
  reside::Mesh mesh = load(false);
  for (const bool fair : {true, false})
    EXPECT_EQ(mesh.submit("hand_over", fair, device().allocate<std::uint32_t>(1)).wait().as<int>(),
              1);
}

TEST_P(Locks, NobodyOvertakesAThreadThatHasWaitedLongForAMutex) {
  for (const bool per_node : {false, true}) {
    const auto served = device().allocate<std::uint32_t>(1);
    EXPECT_EQ(load(per_node).submit("overtakes", served, pick(2, 50)).wait().as<int>(), 0)
        << per_node;
  }
}

TEST_P(Locks, AnotherNodeMayUnlock) {
  const auto count = device().allocate<std::uint32_t>(1);
  EXPECT_EQ(load(false).submit("pass_key", count, 100).wait().as<int>(), 0);
  EXPECT_EQ(count.download()[0], 100);
}

TEST_P(Locks, PlantedOpenDoorIsCaught) {
  for (const bool per_node : {false, true}) {
    reside::Mesh mesh = load(per_node);
    EXPECT_FALSE(tallies_are_right(mesh, "mutex", 5, per_node, 1));
    EXPECT_FALSE(tallies_are_right(mesh, "semaphore", 3, per_node, 4));
  }
}

DEVICE_SUITE(Locks);

}  // namespace
