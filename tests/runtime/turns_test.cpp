// Parking, lone launches, and meshes beside each other.
#include "task_support.hpp"

namespace {

class Turns : public OnTasks {
 protected:
  /// On a GPU, it leaves no room for another block.
  static reside::Program full() {
    return on_gpu() ? program(2 * device().info().multiprocessors, 32) : program();
  }

  /// No two of these run at once. A CPU holds too many threads to fill, so this takes a small one.
  static reside::Mesh load_filling() {
    using reside::detail::Internals;
    if (on_gpu()) return load(full());
    static const unsigned count = 2 * device().info().multiprocessors;
    static const auto small = Internals::device_over(reside::detail::new_cpu_backend(32 * count));
    return Internals::load(small, program(count), {}, Seconds(30), {});
  }
};

TEST_P(Turns, ParkAfterTheSetDelay) {
  reside::Mesh mesh = load();
  const auto launches_around_a_pause = [&] {
    mesh.submit("describe").wait();
    const std::uint64_t before = mesh.activity().launches;
    std::this_thread::sleep_for(Seconds(0.3));
    mesh.submit("describe").wait();
    return mesh.activity().launches - before;
  };
  EXPECT_EQ(launches_around_a_pause(), 1);
  mesh.set_park_delay(Seconds(30));
  EXPECT_EQ(launches_around_a_pause(), 0);
  EXPECT_EQ(mesh.submit("describe").wait().as<int>(), 1005);
}

TEST_P(Turns, ParkBetweenQueuedTasksUnderAWatchdog) {
  reside::Mesh mesh = load(program(), {.watchdog = true});
  mesh.set_park_delay(Seconds(30));
  hold(mesh, "hold_all");
  const std::uint64_t before = mesh.activity().launches;
  for (int i = 0; i < 10; ++i) mesh.submit("describe");
  EXPECT_EQ(mesh.activity().launches, before + 10);
  release(mesh);
  EXPECT_EQ(mesh.submit("describe").wait().as<int>(), 1011);

  const std::jthread feeder = keep_busy(mesh);
  const std::uint64_t busy = mesh.activity().launches;
  for (int i = 0; i < 2000 && mesh.activity().launches < busy + 2; ++i)
    std::this_thread::sleep_for(Seconds(0.01));
  EXPECT_GE(mesh.activity().launches, busy + 2);
}

TEST_P(Turns, LoadAllocateAndFreeBesideABusyMesh) {
  reside::Mesh busy = load(full());
  const std::jthread feeder = keep_busy(busy);
  for (int round = 0; round < 3; ++round) {
    reside::Mesh other = load();
    const auto words = device().allocate<unsigned>(pick(1 << 10, 1 << 24));
    EXPECT_EQ(other.submit("add", words, 2).wait().as<std::size_t>(), 2 * words.size());
  }
}

TEST_P(Turns, RunSideBySideWhereTheyFit) {
  if (on_amd()) GTEST_SKIP() << "HIP runs one cooperative kernel at a time";
  reside::Mesh first = load();
  reside::Mesh second = load();
  const Ticket held = hold(first, "hold_all");
  EXPECT_EQ(second.submit("describe").wait().as<int>(), 1001);
  EXPECT_FALSE(held.wait_for(Seconds(0)));
  release(first);
}

TEST_P(Turns, NeverStrandMeshesThatDoNotFitTogether) {
  std::vector<reside::Mesh> meshes;
  for (int i = 0; i < 3; ++i) meshes.push_back(load_filling());
  for (reside::Mesh& mesh : meshes) mesh.set_park_delay(Seconds(30));
  const Ticket held = hold(meshes[0], "hold_all");
  const Ticket waiting = meshes[1].submit({.deadline = Seconds(0.5)}, "where");
  EXPECT_FALSE(waiting.wait_for(Seconds(0.05)));
  release(meshes[0]);
  EXPECT_EQ(end_of(waiting), "result");

  std::vector<std::jthread> threads;
  for (reside::Mesh& mesh : meshes) {
    threads.emplace_back([&] {
      for (int round = 1; round <= pick(30, 2000); ++round)
        ASSERT_EQ(mesh.submit("describe").wait().as<int>(), 1000 + round);
    });
  }
}

TEST_P(Turns, CloseAMeshThatStillWaitsForItsTurn) {
  reside::Mesh first = load_filling();
  std::optional<reside::Mesh> second = load_filling();
  const Ticket held = hold(first, "hold_all");
  const Ticket waiting = second->submit("echo", 0);
  second->close();
  second.reset();
  EXPECT_EQ(end_of(waiting), "cancelled");
  const std::jthread releaser([&] {
    std::this_thread::sleep_for(Seconds(0.05));
    release(first);
  });
  EXPECT_EQ(load_filling().submit("describe").wait().as<int>(), 1001);
  EXPECT_EQ(end_of(held), "result");
}

TEST_P(Turns, LaunchOneTaskOnTheNullStream) {
  reside::Mesh mesh = load();
  reside::Mesh busy = load(full());
  const std::jthread feeder = keep_busy(busy);
  const auto words = device().allocate<unsigned>(1000);
  const reside::Stream stream;
  for (int round = 1; round < 4; ++round) {
    mesh.launch(stream, "add", words, 1);
    mesh.launch(stream, "add", words, 1);
    const Ticket ticket = mesh.submit({.after_stream = stream}, "add", words, 1);
    stream.wait(ticket);
    EXPECT_EQ(ticket.number(), round);
    EXPECT_EQ(ticket.wait().as<int>(), 3000 * round);
  }
  EXPECT_THAT(message_of([&] { mesh.launch(stream, "where"); }), HasSubstr("only a grid task"));
  EXPECT_THAT(message_of<reside::Fault>([&] {
                mesh.launch(stream, "fail", 1, 2);
                mesh.submit({.after_stream = stream}, "where").wait();
              }),
              HasSubstr("the launch of task \"fail\" reached outside a span"));
  mesh.reset();
  EXPECT_EQ(mesh.submit("describe").wait().as<int>(), 1001);
}

TEST_P(Turns, BorrowTheCallersMemory) {
  const auto owned = device().upload(std::vector<unsigned>{1, 2, 3});
  auto* address = static_cast<unsigned*>(owned.address());
  EXPECT_EQ(load().submit("add", device().borrow(address + 1, 2), 10).wait().as<int>(), 25);
  EXPECT_THAT(owned.download(), testing::ElementsAre(1, 12, 13));
  EXPECT_THROW(device().borrow<unsigned>(nullptr, 1), reside::Error);
  EXPECT_THAT(message_of([&] { device().borrow(reside::type_of<double>(), address + 1, 1); }),
              HasSubstr("misaligned"));
}

DEVICE_SUITE(Turns);

}  // namespace
