#include <csignal>

#include "task_support.hpp"

namespace {

using Kind = reside::Fault::Kind;
using testing::ElementsAre;

class Lifecycle : public OnTasks {
 protected:
  static int describe(reside::Mesh& mesh) { return mesh.submit("describe").wait().as<int>(); }
  static unsigned inits(reside::Mesh& mesh) { return mesh.view().get<unsigned>(kInits); }

  static void reset_once_released(reside::Mesh& mesh) {
    release(mesh);
    for (int i = 0; i < 2000 && message_of([&] { mesh.reset(); }).starts_with("the mesh"); ++i)
      std::this_thread::sleep_for(Seconds(0.01));
    EXPECT_EQ(describe(mesh), 1001);
  }

  static std::vector<std::string> ends_of(const std::vector<Ticket>& tickets) {
    std::vector<std::string> ends;
    std::ranges::transform(tickets, std::back_inserter(ends), end_of);
    return ends;
  }
};

TEST_P(Lifecycle, CancelsATaskAndThoseAfterIt) {
  reside::Mesh mesh = load();
  const Ticket running = hold(mesh, "hold_all");
  const Ticket kept = mesh.submit("echo", 0);
  const Ticket dropped = mesh.submit({.node = 1}, "echo", 0);
  const Ticket dependent = mesh.submit({.after = {kept, dropped}}, "echo", 0);
  const Ticket same_node = mesh.submit({.node = 1}, "echo", 0);
  const Ticket grid = mesh.submit("describe");
  running.cancel();
  dropped.cancel();
  grid.cancel();
  const Ticket late = mesh.submit({.after = {dependent}}, "echo", 0);
  release(mesh);
  mesh.drain();
  const Ticket later = mesh.submit({.after = {late}}, "echo", 0);
  kept.cancel();
  EXPECT_THAT(ends_of({running, kept, same_node}), testing::Each("result"));
  EXPECT_THAT(ends_of({dropped, dependent, grid, late, later}), testing::Each("cancelled"));
  EXPECT_EQ(mesh.counters().at("tasks"), 2);
  EXPECT_EQ(describe(mesh), 1001);
}

TEST_P(Lifecycle, CancelsTasksThatNodesHaveAlreadyRead) {
  reside::Mesh mesh = load();
  for (int round = 0; round < 20; ++round) {
    const Ticket running = hold(mesh, "hold");
    const Ticket waiting = mesh.submit({.after = {running}}, "echo", 0);
    const Ticket grid = mesh.submit("describe");
    EXPECT_FALSE(waiting.wait_for(Seconds(2e-3)));
    mesh.cancel();
    release(mesh);
    ASSERT_THAT(ends_of({running, waiting, grid}), ElementsAre("result", "cancelled", "cancelled"));
  }
}

TEST_P(Lifecycle, RunsNoStepAfterACancelledOne) {
  reside::Mesh mesh = load();
  int ran = 0;
  for (int round = 0; round < pick(5, 200); ++round) {
    std::vector<Ticket> steps;
    while (steps.size() < 500) steps.push_back(mesh.submit("describe"));
    mesh.cancel();
    const std::vector<std::string> ends = ends_of(steps);
    ASSERT_TRUE(std::ranges::is_sorted(ends, std::greater{}));
    ran += static_cast<int>(std::ranges::count(ends, "result"));
  }
  EXPECT_EQ(describe(mesh), 1001 + ran);
}

TEST_P(Lifecycle, ResetsAfterEachOfManyFaults) {
  reside::Mesh mesh = load();
  const std::array marks{"skipped barrier", "stray access", "missed deadline"};
  const int faults = pick(9, 1002);
  for (int round = 0; round < faults; ++round) {
    const unsigned kind = round % 3;
    const unsigned node = round % nodes();
    const Ticket before = mesh.submit("describe");
    const Ticket failing =
        mesh.submit({.deadline = Seconds(kind == 1 ? 30 : pick(0.2, 2e-3))}, "fail", kind, node);
    try {
      failing.wait();
      FAIL() << "no fault in round " << round;
    } catch (const reside::Fault& fault) {
      SCOPED_TRACE(fault.what());
      ASSERT_EQ(fault.kind(), kind == 1 ? Kind::access : Kind::deadline);
      ASSERT_EQ(fault.ticket(), 2 * round + 2);
      ASSERT_EQ(fault.line(), marked_line("tasks.cpp", marks[kind]));
      ASSERT_THAT(fault.what(), HasSubstr("node " + std::to_string(node) +
                                          (kind == 0 ? " had already returned" : " ")));
    }
    EXPECT_THROW(mesh.submit("where"), reside::Fault);
    mesh.reset();
    ASSERT_EQ(before.wait().as<int>(), 1001);
    ASSERT_EQ(end_of(failing), "fault");
  }
  EXPECT_EQ(describe(mesh), 1001);
  EXPECT_EQ(inits(mesh), faults + 1);
}

TEST_P(Lifecycle, ResetsABusyMesh) {
  reside::Mesh mesh = load();
  mesh.submit("echo", 0).wait();
  const Ticket running = hold(mesh, "hold_all");
  mesh.park();
  const Ticket queued = mesh.submit("echo", 0);
  mesh.reset();
  EXPECT_THAT(message_of<reside::Cancelled>([&] { running.wait(); }), HasSubstr("was reset"));
  EXPECT_EQ(end_of(queued), "cancelled");
  EXPECT_EQ(end_of(mesh.submit({.after = {queued}}, "echo", 0)), "cancelled");
  EXPECT_EQ(mesh.submit("echo", 0).wait().as<int>(), 5);
  EXPECT_EQ(mesh.counters().at("tasks"), 2);
}

TEST_P(Lifecycle, RunsItsTasksBeforeItIsDestroyed) {
  const auto words = device().allocate<unsigned>(1);
  const auto submit_ten = [&](reside::Mesh& mesh) {
    mesh.submit("work", 50'000'000);
    for (int i = 0; i < 10; ++i) mesh.submit("increment", words);
  };
  {
    reside::Mesh mesh = load();
    submit_ten(mesh);
    mesh = load();
    submit_ten(mesh);
  }
  EXPECT_THAT(words.download(), ElementsAre(20));
}

TEST_P(Lifecycle, CancelsWhenClosedOrLeftByAnException) {
  reside::Mesh closed = load();
  const Ticket running = hold(closed, "hold_all");
  closed.close();
  closed.close();
  EXPECT_THAT(message_of<reside::Cancelled>([&] { running.wait(); }), HasSubstr("was closed"));
  EXPECT_EQ(message_of([&] { closed.submit("where"); }), "the mesh is closed");
  EXPECT_EQ(message_of([&] { closed.launch(reside::Stream(), "describe"); }), "the mesh is closed");
  EXPECT_EQ(message_of([&] { closed.reset(); }), "the mesh is closed");
  EXPECT_EQ(inits(closed), 1);

  std::optional<Ticket> left;
  const auto leave = [&] {
    reside::Mesh mesh = load();
    left = hold(mesh, "hold_all");
    throw reside::Error("the caller's own");
  };
  EXPECT_EQ(message_of(leave), "the caller's own");
  EXPECT_EQ(end_of(*left), "cancelled");
}

TEST_P(Lifecycle, UpgradesUnderLoadAndKeepsTheView) {
  reside::Mesh mesh = load();
  const reside::MeshView view = mesh.view();
  view.set<unsigned>(12, 77);
  {
    const std::jthread feeder = keep_busy(mesh);
    const Ticket old = mesh.submit("describe");
    mesh.upgrade({{"version", 2}});
    EXPECT_EQ(old.wait().as<int>(), 1001);
    EXPECT_EQ(describe(mesh), 2001);
    mesh.upgrade(program(3));
    EXPECT_EQ(describe(mesh), 1001);
  }
  EXPECT_EQ(mesh.nodes(), 3);
  EXPECT_EQ(view.get<unsigned>(kInits), 3);
  // All tickets but five were echoes, and each of those ran once.
  EXPECT_EQ(mesh.counters().at("tasks"), mesh.submit("where").number() - 5);

  reside::Program larger = program(3);
  larger.manifest().view_bytes = 32;
  larger.manifest().counters = {"", "", "tasks"};
  const std::uint64_t tasks = mesh.counters().at("tasks");
  mesh.upgrade(larger);
  EXPECT_EQ(mesh.view().get<unsigned>(12), 77);
  EXPECT_EQ(mesh.view().get<unsigned>(28), 0);
  EXPECT_EQ(mesh.counters().at("tasks"), tasks);
}

TEST_P(Lifecycle, KeepsTheOldVersionWhenAnUpgradeFails) {
  reside::Mesh mesh = load();
  reside::Program too_large = program();
  too_large.manifest().shared_bytes = 1 << 20;
  EXPECT_EQ(describe(mesh), 1001);
  EXPECT_THROW(mesh.upgrade(inline_program("not C++")), reside::CompileError);
  EXPECT_THAT(message_of([&] { mesh.upgrade(too_large); }), HasSubstr("shared_bytes"));
  EXPECT_THAT(message_of<reside::Fault>([&] { mesh.upgrade({{"version", 0}}); }),
              HasSubstr("the init task (ticket 0) failed an assertion"));
  EXPECT_EQ(inits(mesh), 1);
  EXPECT_EQ(describe(mesh), 1002);
  EXPECT_EQ(mesh.submit("where").number(), 3);
}

TEST_P(Lifecycle, GivesASlowTaskALongerDeadline) {
  reside::Mesh mesh = load();
  mesh.set_deadline(Seconds(0.05));
  EXPECT_EQ(end_of(mesh.submit({.deadline = Seconds(30)}, "work", 100'000'000)), "result");
  EXPECT_EQ(end_of(mesh.submit("work", 10'000'000'000)), "fault");
}

TEST_P(Lifecycle, SaysWhatARunawayTaskPreventsUntilItExits) {
  reside::Mesh mesh = load();
  EXPECT_THAT(message_of<reside::Fault>(
                  [&] { mesh.submit({.deadline = Seconds(0.01)}, "run_away").wait(); }),
              HasSubstr(" kept running and reached no wait"));
  EXPECT_THAT(message_of([&] { mesh.reset(); }), HasSubstr("can't be stopped"));
  if (on_gpu()) {
    EXPECT_THAT(message_of([&] { load(); }), HasSubstr("can't be stopped"));
  }
  reset_once_released(mesh);
}

TEST_P(Lifecycle, RefusesAResetWhileALaunchRunsAway) {
  reside::Mesh mesh = load();
  mesh.set_deadline(Seconds(0.01));
  EXPECT_THAT(message_of<reside::Fault>([&] {
                mesh.launch(reside::Stream(), "run_away");
                mesh.drain();
              }),
              HasSubstr("the launch of task \"run_away\" passed its 0.01 s deadline"));
  mesh.set_deadline(Seconds(30));
  EXPECT_THAT(message_of([&] { mesh.reset(); }), HasSubstr("can't be stopped"));
  reset_once_released(mesh);
}

TEST_P(Lifecycle, LetsTheProcessExitWhileBusy) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto leave = [](const std::function<void()>& how) {
    reside::Mesh mesh = load();
    hold(mesh, "hold_all");
    alarm(15);  // Half of the task's deadline.
    how();
  };
  EXPECT_EXIT(leave([] { std::exit(7); }), testing::ExitedWithCode(7), "");
  EXPECT_EXIT(leave([] { signal(SIGINT, SIG_DFL), raise(SIGINT); }),
              testing::KilledBySignal(SIGINT), "");
}

DEVICE_SUITE(Lifecycle);

}  // namespace
