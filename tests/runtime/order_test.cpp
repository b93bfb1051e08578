// Copies and tasks that share memory follow the order of the calls.
#include <random>

#include "task_support.hpp"

namespace {

using reside::Buffer;
using reside::Fault;
using std::uint64_t;
using testing::ElementsAre;

constexpr Seconds kAWhile{0.05};

class Order : public OnTasks {
 protected:
  template <class T>
  static Buffer<T> slice(const Buffer<T>& whole, std::size_t first, std::size_t count) {
    return device().borrow(static_cast<T*>(whole.address()) + first, count);
  }

  static std::jthread release_soon(reside::Mesh& mesh) {
    return std::jthread([&] {
      std::this_thread::sleep_for(kAWhile);
      release(mesh);
    });
  }
};

TEST_P(Order, MakesADownloadWaitForItsTasksAlone) {
  reside::Mesh mesh = load();
  const auto words = device().allocate<unsigned>(2);
  const auto others = device().allocate<unsigned>(1);
  const Ticket held = started(mesh, mesh.submit("hold_and_increment", slice(words, 0, 1)));
  mesh.submit("increment", others);
  EXPECT_THAT(others.download(), ElementsAre(1));
  EXPECT_THAT(slice(words, 1, 1).download(), ElementsAre(0));
  EXPECT_FALSE(held.wait_for(Seconds(0)));
  const std::jthread releaser = release_soon(mesh);
  EXPECT_THAT(words.download(), ElementsAre(1, 0));
}

TEST_P(Order, MakesAnUploadWaitForAReader) {
  reside::Mesh mesh = load();
  auto words = device().upload(std::vector<unsigned>{7});
  const Ticket read = mesh.submit("hold_and_read", words);
  const std::jthread releaser = release_soon(mesh);
  words.upload(std::vector<unsigned>{8});
  EXPECT_EQ(read.wait().as<int>(), 7);
  EXPECT_EQ(mesh.submit("first_of", words).wait().as<int>(), 8);
}

TEST_P(Order, LosesNoUpdate) {
  reside::Mesh mesh = load();
  const auto words = device().allocate<unsigned>(pick(500, 5000));
  const int tasks = pick(1100, 20'000);
  for (int i = 0; i < tasks; ++i) mesh.submit("increment", words);
  EXPECT_THAT(words.download(), testing::Each(tasks));
}

TEST_P(Order, LetsReadersAndSeparateMemoryRunSideBySide) {
  reside::Mesh mesh = load();
  const auto words = device().upload(std::vector<unsigned>{7, 0});
  const Ticket reader = started(mesh, mesh.submit("hold_and_read", slice(words, 0, 1)));
  EXPECT_EQ(mesh.submit("first_of", words).wait().as<int>(), 7);
  mesh.submit("increment", slice(words, 1, 1)).wait();
  mesh.submit("increment", slice(words, 0, 0)).wait();
  const Ticket writer = mesh.submit("increment", words);
  EXPECT_FALSE(writer.wait_for(kAWhile));
  release(mesh);
  EXPECT_EQ(reader.wait().as<int>(), 7);
  EXPECT_THAT(words.download(), ElementsAre(8, 2));
}

TEST_P(Order, LetsConcurrentTasksPassOnlyEachOther) {
  reside::Mesh mesh = load();
  const auto words = device().allocate<unsigned>(2);
  const reside::TaskOptions concurrent{.concurrent = true};
  started(mesh, mesh.submit(concurrent, "hold_and_increment", words));
  mesh.submit(concurrent, "increment", slice(words, 1, 1)).wait();
  const Ticket reader = mesh.submit("first_of", words);
  const Ticket later = mesh.submit(concurrent, "increment", words);
  EXPECT_FALSE(reader.wait_for(kAWhile) || later.wait_for(Seconds(0)));
  release(mesh);
  EXPECT_THAT(words.download(), ElementsAre(2, 2));
  EXPECT_EQ(reader.wait().as<int>(), 1);
}

TEST_P(Order, HoldsAcrossACancelledTask) {
  reside::Mesh mesh = load();
  const auto words = device().allocate<unsigned>(1);
  started(mesh, mesh.submit("hold_and_increment", words));
  const Ticket cancelled = mesh.submit("increment", words);
  const Ticket reader = mesh.submit("first_of", words);
  cancelled.cancel();
  EXPECT_FALSE(reader.wait_for(kAWhile));
  release(mesh);
  EXPECT_EQ(reader.wait().as<int>(), 1);
}

TEST_P(Order, HoldsBetweenMeshes) {
  reside::Mesh first = load();
  reside::Mesh second = load();
  const auto words = device().allocate<unsigned>(1);
  started(first, first.submit("hold_and_increment", words));
  EXPECT_FALSE(second.try_submit("first_of", words));
  const std::jthread releaser = release_soon(first);
  second.launch(reside::Stream(), "add", words, 1);
  EXPECT_EQ(first.submit("first_of", words).wait().as<int>(), 2);
}

TEST_P(Order, HoldsBetweenThreadsWithMeshesOfTheirOwn) {
  const auto words = device().allocate<unsigned>(64);
  {
    std::vector<std::jthread> threads;
    for (int i = 0; i < 2; ++i) {
      threads.emplace_back([&] {
        reside::Mesh mesh = load();
        for (int round = 0; round < 100; ++round) mesh.submit("increment", words);
      });
    }
  }
  EXPECT_THAT(words.download(), testing::Each(200));
}

TEST_P(Order, LetsNoBusyMeshKeepAnotherOut) {
  reside::Mesh busy = load();
  reside::Mesh other = load();
  const auto words = device().allocate<unsigned>(1);
  constexpr int kMost = 2000;
  std::atomic<int> submitted = 0;
  const std::jthread feeder([&](const std::stop_token& stop) {
    for (; !stop.stop_requested() && submitted < kMost; ++submitted) {
      const Ticket work = busy.submit("work", 2'000'000);
      busy.submit("increment", words);
      work.wait_for(Seconds(1e-3));
    }
  });
  while (submitted < 10) std::this_thread::yield();
  EXPECT_LT(other.submit("first_of", words).wait().as<int>(), kMost);
}

TEST_P(Order, RaisesAFaultFromCopiesUntilTheReset) {
  reside::Mesh mesh = load();
  auto words = device().allocate<unsigned>(2);
  const auto finished = device().allocate<unsigned>(1);
  mesh.submit("increment", finished);
  mesh.submit("spoil", slice(words, 0, 1));
  EXPECT_THAT(message_of<Fault>([&] { words.download(); }), HasSubstr("\"spoil\""));
  EXPECT_THROW(words.upload(std::vector<unsigned>{1}), Fault);
  EXPECT_THAT(finished.download(), ElementsAre(1));
  EXPECT_THAT(slice(words, 1, 1).download(), ElementsAre(0));

  reside::Mesh second = load();
  EXPECT_EQ(end_of(second.submit("spoil", words)), "fault");
  second.reset();
  EXPECT_THROW(words.download(), Fault);
  mesh.reset();
  EXPECT_THAT(words.download(), ElementsAre(99, 0));
}

TEST_P(Order, RaisesOnceAFaultThatNobodyHasSeen) {
  const auto words = device().allocate<unsigned>(1);
  load().submit("spoil", words);
  EXPECT_THROW(words.download(), Fault);
  EXPECT_THAT(words.download(), ElementsAre(99));

  reside::Mesh spoiler = load();
  reside::Mesh reader = load();
  spoiler.submit("spoil", words);
  spoiler.upgrade(reside::Constants{});
  EXPECT_THROW(words.download(), Fault);

  spoiler.submit("spoil", words);
  EXPECT_THROW(reader.submit("first_of", words), Fault);
  EXPECT_EQ(reader.submit("first_of", words).wait().as<int>(), 99);
}

TEST_P(Order, RaisesTheFaultOfALaunch) {
  reside::Mesh mesh = load();
  const auto words = device().allocate<unsigned>(1);
  message_of([&] { mesh.launch(reside::Stream(), "spoil", words); });
  EXPECT_THAT(message_of<Fault>([&] { words.download(); }),
              HasSubstr("the launch of task \"spoil\""));
}

TEST_P(Order, LetsOtherMeshesWorkDuringALaunch) {
  if (on_amd()) GTEST_SKIP() << "HIP runs one cooperative kernel at a time";
  reside::Mesh launched = load();
  reside::Mesh other = load();
  other.park();
  const auto words = device().allocate<unsigned>(1);
  std::jthread launcher(
      [&] { launched.launch(reside::Stream(), "hold_all_and_increment", words); });
  for (int i = 0; i < 20'000 && launched.view().get<unsigned>(4) == 0; ++i)
    std::this_thread::sleep_for(Seconds(1e-3));
  EXPECT_EQ(other.try_submit("describe").value().wait().as<int>(), 1001);
  const std::jthread releaser = release_soon(launched);
  EXPECT_THAT(words.download(), ElementsAre(1));
}

/// Tasks on random slices give what running them one by one gives, across laps, launches and
/// meshes.
TEST_P(Order, MatchesRunningRandomSlicesInTurn) {
  constexpr std::size_t kWords = 300;
  for (const MeshMode& mode : {MeshMode{}, MeshMode{.watchdog = true}}) {
    std::array meshes{load(program(), mode), load(program(), mode)};
    std::vector<uint64_t> expected(kWords, 1);
    const auto words = device().upload(expected);
    std::mt19937 random(3);
    const auto random_range = [&] {
      const std::size_t count = 1 + random() % (random() % 20 == 0 ? kWords : 6);
      return std::pair{random() % (kWords - count + 1), count};
    };
    for (int step = 0; step < (mode.watchdog ? pick(200, 2000) : pick(2500, 50'000)); ++step) {
      const auto [to, to_count] = random_range();
      const auto [from, from_count] = random_range();
      reside::TaskOptions options;
      if (random() % 8 == 0) options.node = random() % nodes();
      meshes[random() % 50 == 0 ? 1 : 0].submit(options, "mix", slice(words, to, to_count),
                                                slice(words, from, from_count), step);
      uint64_t salt = step;
      for (const uint64_t word : std::span(expected).subspan(from, from_count))
        salt = salt * 31 + word;
      for (uint64_t& word : std::span(expected).subspan(to, to_count)) word = word * 33 + salt;
      if (random() % 100 != 0) continue;
      ASSERT_EQ(slice(words, to, 1).download()[0], expected[to]);
    }
    EXPECT_EQ(words.download(), expected);
  }
}

DEVICE_SUITE(Order);

}  // namespace
