#include "support.hpp"

namespace {

class Publishing : public OnEachDevice {
 protected:
  static reside::Mesh load(unsigned nodes, unsigned warps, bool planted = false) {
    return device().load(
        test_program("publishing", nodes, warps, "scratch_bytes = 2097152\nshared_bytes = 4096"),
        {{"planted", planted}}, reside::Seconds(60));
  }

  static unsigned stale_reads(reside::Mesh& mesh, const char* task, unsigned phases) {
    const auto words =
        device().allocate<unsigned>(std::size_t{64} * mesh.nodes() * mesh.manifest().warps);
    return mesh.submit(task, words, phases).wait().as<unsigned>();
  }

  static unsigned full() { return on_gpu() ? device().info().multiprocessors : 5; }

  static void check(unsigned nodes, unsigned warps) {
    reside::Mesh mesh = load(nodes, warps);
    // An odd number of phases leaves the next task the other set of counters.
    for (const char* task :
         {"sum", "sum_over", "exact_sum", "among_others", "channel", "leaders_channel", "ring"})
      EXPECT_EQ(stale_reads(mesh, task, pick(25, 20'001)), 0) << task;
  }

  /// An x86 CPU needs no fences, so there only ThreadSanitizer can object, and its build checks
  /// that it does.
  static void check_planted(const char* task) {
#ifndef RESIDE_THREAD_SANITIZER
    if (!on_gpu()) GTEST_SKIP() << "it takes a GPU or ThreadSanitizer to see missing fences";
#endif
    reside::Mesh mesh = load(full(), pick(2, 8), true);
    EXPECT_GT(stale_reads(mesh, task, pick(20, 2000)), 0);
  }
};

TEST_P(Publishing, GivesNoStaleRead) { check(full(), pick(3, 8)); }
TEST_P(Publishing, GivesNoStaleReadWithOneWarp) { check(pick(3, 11), 1); }
TEST_P(Publishing, GivesNoStaleReadOnOneNode) { check(1, 2); }
TEST_P(Publishing, GivesNoStaleReadInACluster) { check(pick(2, 7), 2); }

TEST_P(Publishing, GivesNoStaleReadOnACrowdedGrid) {
  reside::Mesh mesh = load(on_gpu() ? 7 * full() + 5 : 801, 2);
  EXPECT_EQ(stale_reads(mesh, "sum", pick(5, 20'000)), 0);
}

TEST_P(Publishing, PlantedRelaxedSumIsCaught) { check_planted("sum"); }
TEST_P(Publishing, PlantedRelaxedSumOverIsCaught) { check_planted("sum_over"); }
TEST_P(Publishing, PlantedRelaxedExactSumIsCaught) { check_planted("exact_sum"); }
TEST_P(Publishing, PlantedRelaxedChannelIsCaught) { check_planted("channel"); }

TEST_P(Publishing, PlantedRelaxedRingIsCaught) {
  reside::Mesh mesh = load(full(), pick(2, 8), true);
  EXPECT_GT(stale_reads(mesh, "ring", 20), 0);
}

DEVICE_SUITE(Publishing);

}  // namespace
