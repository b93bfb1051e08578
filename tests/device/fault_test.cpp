#include <thread>

#include "support.hpp"
#include "support/text.hpp"

namespace {

using Kind = reside::Fault::Kind;

unsigned line_of(const std::string& mistake) { return marked_line("mistakes.cpp", mistake); }

class Faults : public OnEachDevice {
 protected:
  reside::Mesh load() const {
    reside::Mesh mesh = device().load(test_program(
        "mistakes", nodes_, 2, "view_bytes = 16\nscratch_bytes = 65536\nshared_bytes = 64"));
    mesh.set_deadline(reside::Seconds(0.3));
    return mesh;
  }

  /// The fault must stay, and leave the device usable.
  template <class... Arguments>
  reside::Fault fault_of(const std::string& task, const Arguments&... arguments) {
    reside::Mesh mesh = load();
    const reside::Ticket ticket = mesh.submit(task, arguments...);
    try {
      ticket.wait();
    } catch (const reside::Fault& fault) {
      EXPECT_EQ(fault.ticket(), 1);
      EXPECT_THAT(fault.what(), HasSubstr("task \"" + task + "\" (ticket 1)"));
      EXPECT_EQ(message_of([&] { mesh.submit("fine"); }), fault.what());
      EXPECT_EQ(message_of([&] { ticket.wait(); }), fault.what());
      reside::Mesh next = load();
      next.set_deadline(reside::kDefaultDeadline);
      EXPECT_EQ(next.submit("fine").wait().as<unsigned>(), nodes_ * 64);
      return fault;
    }
    throw std::logic_error(task + " did not fault");
  }

  template <class... Arguments>
  void expect(const std::string& task, Kind kind, const std::string& text,
              const Arguments&... arguments) {
    const reside::Fault fault = fault_of(task, arguments...);
    EXPECT_EQ(fault.kind(), kind) << fault.what();
    EXPECT_EQ(fault.file(), "mistakes.cpp") << fault.what();
    EXPECT_EQ(fault.line(), line_of(task)) << fault.what();
    EXPECT_THAT(fault.what(),
                AllOf(HasSubstr(text), HasSubstr("mistakes.cpp:" + std::to_string(line_of(task)))));
  }

  unsigned nodes_ = 12;
};

TEST_P(Faults, NameTheNodeThatSkippedAGridCollective) {
  for (const unsigned nodes : {12, 3}) {  // Three make a cluster, on a GPU that has them.
    nodes_ = nodes;
    const std::string text = fmt::format(
        "{} of {} nodes arrived; node 1 had already returned from the task.", nodes - 1, nodes);
    for (const char* task : {"skip_barrier", "skip_sum", "skip_tree_barrier"})
      expect(task, Kind::deadline, text);
  }
}

TEST_P(Faults, SayWhereAMissingNodeWaited) {
  EXPECT_THAT(fault_of("mix_collectives").what(),
              testing::AnyOf(HasSubstr("node 1 waited in wait_until at mistakes.cpp"),
                             HasSubstr("of node 1 waited for a condition")));
}

TEST_P(Faults, EndEndlessLoopsOfShortWaits) {
  EXPECT_THAT(fault_of("endless_barriers").what(), HasSubstr("passed its 0.3 s deadline"));
  expect("endless_node_sums", Kind::deadline, "passed its 0.3 s deadline", 0.0F);
  EXPECT_THAT(fault_of("endless_slow_steps").what(), HasSubstr("was still running"));
  expect("spin_on_view", Kind::deadline, "was still running");
  expect("wait_for_host", Kind::deadline, "waited for a condition that stayed false");
}

TEST_P(Faults, NameACollectiveThatOnlySomeThreadsReach) {
  expect("warp_skips_sync", Kind::divergence, "thread 32 had already returned");
  if (on_amd()) {
    for (const char* task : {"lanes_skip_sync", "lanes_skip_sum"})
      expect(task, Kind::divergence, "of the same wave was in another branch or had returned");
    EXPECT_EQ(fault_of("lanes_skip_warp_sum").kind(), Kind::divergence);
    return;
  }
  expect("lanes_skip_sync", Kind::divergence, "of the same warp had already returned");
  // A GPU finds this one only at the deadline, which keeps a branch out of the fastest collectives.
  expect("lanes_skip_sum", on_gpu() ? Kind::deadline : Kind::divergence,
         "All 32 lanes must reach each collective");
  const reside::Fault fault = fault_of("lanes_skip_warp_sum");
  EXPECT_EQ(fault.kind(), Kind::divergence);
  EXPECT_THAT(fault.what(), HasSubstr("was in another collective, on line"));
}

TEST_P(Faults, NameAStrayAccess) {
  for (const unsigned nodes : {12, 3}) {
    nodes_ = nodes;
    expect("past_span", Kind::access, "Thread 3 of node 1 used index 5, and the size is 5.",
           device().allocate<float>(5));
  }
  expect("past_view", Kind::access, "reached outside the view", 16);
  expect("past_view", Kind::access, "misaligned", 2);
  expect("past_shared", Kind::access, "raise shared_bytes");
  expect("past_scratch", Kind::access, "raise scratch_bytes");
}

TEST_P(Faults, LetATaskGoOnAfterAStrayViewAccess) {
  reside::Mesh mesh = load();
  mesh.view().set<std::uint64_t>(0, ~0ULL);
  EXPECT_THROW(mesh.submit("past_view", 1).wait(), reside::Fault);
  EXPECT_EQ(mesh.view().get<std::uint32_t>(8), 7);
}

TEST_P(Faults, NoticeANodeBarrierInPlaceOfTheGrids) {
  EXPECT_EQ(fault_of("mix_barriers").kind(), Kind::divergence);
}

TEST_P(Faults, NameAMisusedPrimitive) {
  expect("bad_source", Kind::usage, "gave 5000, which must be below 64");
  expect("arrive_twice", Kind::usage, "each arrive must be followed by one wait");
  expect("not_a_member", Kind::usage, "named 1 nodes from node 0");
  expect("wrapped_members", Kind::usage, "named 3 nodes from node 4294967295");
  expect("no_send", Kind::usage, "wanted round 1, but node 1 had already sent round 3", 3);
}

TEST_P(Faults, QuoteAFailedAssertion) {
  expect("false_assertion", Kind::assertion,
         "Thread 6 of node 1 found this false: grid.thread() != limit", 70);
}

TEST_P(Faults, NameWhoHoldsALock) {
  for (int kind = 0; kind < 5; ++kind) {
    expect("keep_lock", Kind::deadline,
           "Thread 2 of node 0 waited for thread 5 of node 1, which took it last; node 1 had "
           "already returned",
           kind);
  }
}

TEST_P(Faults, NameAMissingProducer) {
  expect("no_signal", Kind::deadline, "Node 0 waited for 2 signals, and 1 came");
  expect("no_send", Kind::deadline,
         "waited for node 1 to send element 3 in round 1; node 1 had already returned", 0);
}

TEST_P(Faults, ReachTheHostWhenNoThreadWaits) {
  reside::Mesh mesh = load();
  EXPECT_THAT(message_of<reside::Fault>([&] { mesh.submit("reach_no_wait").wait(); }),
              HasSubstr(on_amd() ? "kept running and reached no wait" : "deadline in the loop"));
  mesh.view().set<std::uint32_t>(0, 1);
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
}

TEST_P(Faults, SpareEarlierTicketsAndEndLaterOnes) {
  reside::Mesh mesh = load();
  const reside::Ticket before = mesh.submit("fine");
  mesh.submit("skip_barrier");
  const reside::Ticket after = mesh.submit("fine");
  EXPECT_THAT(message_of<reside::Fault>([&] { after.wait(); }), HasSubstr("(ticket 2)"));
  EXPECT_EQ(before.wait().as<unsigned>(), nodes_ * 64);
  EXPECT_THROW(mesh.drain(), reside::Fault);
}

TEST_P(Faults, DoNotComeFromIdling) {
  reside::Mesh mesh = load();
  std::this_thread::sleep_for(std::chrono::milliseconds(500));
  EXPECT_EQ(mesh.submit("fine").wait().as<unsigned>(), nodes_ * 64);
}

DEVICE_SUITE(Faults);

}  // namespace
