#include <thread>

#include "support.hpp"

namespace {

enum Barrier { kDefault, kFlat, kSense, kAtomicTree, kFlagTree, kNoFences, kNoWait };

class Barriers : public OnEachDevice {
 protected:
  static reside::Mesh load(Barrier kind, unsigned nodes, unsigned warps) {
    reside::Mesh mesh = device().load(
        test_program("barriers", nodes, warps, "scratch_bytes = 262144\nparam = 262144"),
        {{"kind", int{kind}}}, reside::Seconds(60));
    mesh.submit("approach_wrap");
    mesh.submit("reopen").wait();
    return mesh;
  }

  std::uint64_t stale_reads(reside::Mesh& mesh, unsigned phases, unsigned split = 0) {
    const auto words =
        device().allocate<std::uint32_t>(std::size_t{64} * mesh.nodes() * mesh.manifest().warps);
    next_phase_ += phases;
    return mesh.submit("stress", words, next_phase_ - phases, phases, split)
        .wait()
        .as<std::uint64_t>();
  }

  static unsigned full() { return on_gpu() ? device().info().multiprocessors : 5; }

  void check(Barrier kind) {
    reside::Mesh mesh = load(kind, full(), pick(2, 8));
    EXPECT_EQ(stale_reads(mesh, pick(200, 1'000'000)), 0);
    // The state serves the next launch, and other sets of nodes, with no reset.
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    for (const unsigned split : {0U, 1U, 2U, full() - 1, 0U})
      EXPECT_EQ(stale_reads(mesh, pick(21, 2001), kind == kDefault ? 0 : split), 0);
  }

  void check_uneven(Barrier kind, unsigned nodes, unsigned phases) {
    reside::Mesh mesh = load(kind, nodes, 1);
    EXPECT_EQ(stale_reads(mesh, phases), 0) << kind << " on " << nodes << " nodes";
  }

 private:
  unsigned next_phase_ = 1;
};

TEST_P(Barriers, DefaultGivesNoStaleRead) { check(kDefault); }
TEST_P(Barriers, FlatGivesNoStaleRead) { check(kFlat); }
TEST_P(Barriers, SenseGivesNoStaleRead) { check(kSense); }
TEST_P(Barriers, AtomicTreeGivesNoStaleRead) { check(kAtomicTree); }
TEST_P(Barriers, FlagTreeGivesNoStaleRead) { check(kFlagTree); }

TEST_P(Barriers, TreesHandleUnevenGroups) {
  for (const Barrier kind : {kAtomicTree, kFlagTree}) check_uneven(kind, 35, pick(40, 5000));
}

TEST_P(Barriers, SmallGridsNeedNoCounter) {
  check_uneven(kDefault, 1, 100);
  reside::Mesh alone = load(kDefault, 1, 3);
  EXPECT_EQ(stale_reads(alone, 101), 0);
  reside::Mesh mesh = load(kDefault, 7, 2);
  const std::string target = device().info().target;
  EXPECT_EQ(mesh.submit("is_cluster").wait().as<bool>(),
            on_gpu() && !on_amd() && std::stoi(target.substr(3)) >= 90);
  EXPECT_EQ(stale_reads(mesh, pick(101, 1'000'001)), 0);
  EXPECT_EQ(stale_reads(mesh, 100), 0);
}

TEST_P(Barriers, CrowdedGridsAreRight) {
  const unsigned nodes = on_gpu() ? 15 * full() + 7 : 1061;
  check_uneven(kDefault, nodes, pick(20, 1'000'000));
  for (const Barrier kind : {kAtomicTree, kFlagTree}) check_uneven(kind, nodes, pick(20, 20'000));
}

TEST_P(Barriers, PlantedEarlyExitIsCaught) {
  reside::Mesh mesh = load(kNoWait, full(), 2);
  EXPECT_GT(stale_reads(mesh, 200), 0);
}

// An x86 CPU needs no fences, so there only ThreadSanitizer can object, and its build checks that
// it does.
TEST_P(Barriers, PlantedMissingFencesAreCaught) {
#ifndef RESIDE_THREAD_SANITIZER
  if (!on_gpu()) GTEST_SKIP() << "it takes a GPU or ThreadSanitizer to see missing fences";
#endif
  reside::Mesh mesh = load(kNoFences, full(), pick(2, 8));
  EXPECT_GT(stale_reads(mesh, pick(20, 10'000)), 0);
}

DEVICE_SUITE(Barriers);

}  // namespace
