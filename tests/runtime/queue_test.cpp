#include <sys/resource.h>

#include <barrier>
#include <fstream>
#include <numeric>
#include <random>

#include "task_support.hpp"

namespace {

thread_local std::size_t allocations = 0;

}  // namespace

#ifndef RESIDE_THREAD_SANITIZER

// The standard delete calls free.
void* operator new(std::size_t bytes) {
  ++allocations;
  if (void* memory = std::malloc(bytes)) return memory;
  throw std::bad_alloc();
}

#endif

namespace {

using std::uint64_t;

std::size_t resident_bytes() {
  std::size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * getpagesize();
}

class Queues : public OnTasks {};

TEST_P(Queues, MakeNoAllocationAndNoLaunch) {
  reside::Mesh mesh = load();
  mesh.set_park_delay(Seconds(30));
  const auto words = device().allocate<uint64_t>(1);
  reside::Batch batch;
  for (int i = 0; i < 10; ++i) batch.add("echo", i);
  const reside::TaskOptions options{.node = 1, .after = {mesh.submit("where")}};
  std::vector<Ticket> kept;
  kept.reserve(3000);
  const uint64_t launches = mesh.activity().launches;

  const std::size_t before = allocations;
  EXPECT_GT(before, 0);
  while (kept.size() < kept.capacity()) {
    kept.push_back(mesh.submit("echo", 1));
    if (kept.size() % 10 != 0) continue;
    mesh.submit(batch);
    mesh.submit(options, "stir", words, 0, 0).wait();
  }
  mesh.drain();
  EXPECT_EQ(allocations, before);
  EXPECT_EQ(mesh.activity().launches, launches);
  for (const Ticket& ticket : kept) ASSERT_EQ(ticket.wait().as<uint64_t>(), 1 ^ ticket.number());
}

TEST_P(Queues, LetGoOfBuffersOnceTheirTasksHaveEnded) {
  using reside::detail::Internals;
  reside::Mesh mesh = load();
  std::optional words = device().allocate<uint64_t>(1);
  const std::weak_ptr memory = Internals::storage(*words);
  const Ticket held = hold(mesh, "hold");
  const Ticket first = mesh.submit("stir", *words, 0, 0);
  mesh.submit({.after = {held}}, "stir", *words, 0, 0);
  words.reset();
  first.wait();
  EXPECT_FALSE(memory.expired());
  release(mesh);
  mesh.drain();
  EXPECT_TRUE(memory.expired());
}

TEST_P(Queues, KeepTheResultsOfManyOldTickets) {
  reside::Mesh mesh = load();
  std::vector<Ticket> kept;
  while (kept.size() < 10'000) kept.push_back(mesh.submit("echo", ~0ULL));
  for (const Ticket& ticket : kept) ASSERT_EQ(ticket.wait().as<uint64_t>(), ~ticket.number());
}

TEST_P(Queues, SayFullOrBlockAndSleep) {
  reside::Mesh mesh = load();
  hold(mesh, "hold_all");
  int taken = 1;
  while (mesh.try_submit("echo", 0)) ++taken;
  EXPECT_EQ(taken, 1024);

  const std::jthread releaser([&] {
    std::this_thread::sleep_for(Seconds(0.2));
    release(mesh);
  });
  const auto sleeps = [] {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
  };
  const long before = sleeps();
  EXPECT_EQ(mesh.submit("echo", 0).wait().as<int>(), 1025);
  EXPECT_GT(sleeps(), before);
}

TEST_P(Queues, CheckAWholeBatchFirstAndRepeatIt) {
  reside::Mesh mesh = load();
  reside::Batch batch;
  mesh.submit(batch);
  for (int i = 0; i < 1500; ++i) batch.add("echo", i);
  batch.add("add", device().upload(std::vector<unsigned>{1, 2}), 10);
  for (const int total : {23, 43}) {
    mesh.submit(batch);
    ASSERT_EQ(batch.tickets().size(), 1501);
    EXPECT_EQ(batch.tickets()[7].wait().as<uint64_t>(), 7 ^ batch.tickets()[7].number());
    EXPECT_EQ(batch.tickets().back().wait().as<int>(), total);
  }
  batch.add("echo", -1);
  EXPECT_THAT(message_of([&] { mesh.submit(batch); }), HasSubstr("must fit u64, and got -1"));
  EXPECT_EQ(mesh.submit("where").number(), 3003);
}

TEST_P(Queues, PassEveryBitOfTheLongestCall) {
  reside::Mesh mesh = load();
  const auto s = device().upload(std::vector<uint64_t>{1});
  std::mt19937_64 random(1);
  for (int round = 0; round < 20; ++round) {
    const std::array<uint64_t, 4> w{random(), random(), random(), random()};
    const auto g = static_cast<std::int64_t>(w[1]);
    const double h = round % 2 == 0 ? -1.5 : 1.5;
    EXPECT_EQ(mesh.submit("wide", w[0], s, s, s, s, s, g, h, w[2], s, s, s, s, s, s, s, w[3])
                  .wait()
                  .as<uint64_t>(),
              12 + (w[0] >> 1) + (g >> 2) + (bits_of(h) >> 3) + (w[2] >> 4) + (w[3] >> 5));
  }
}

TEST_P(Queues, ServeOtherTasksWhileAPinnedOneRuns) {
  reside::Mesh mesh = load();
  for (unsigned node = 0; node < nodes(); ++node) {
    const Ticket held = hold(mesh, "hold", {.node = node});
    const Ticket behind = mesh.submit({.node = node}, "where");
    const Ticket after = mesh.submit({.after = {held}}, "where");
    for (unsigned other = 0; other < 2 * nodes(); ++other) {
      EXPECT_NE(mesh.submit("where").wait().as<unsigned>(), node);
      if (other % nodes() == node) continue;
      EXPECT_EQ(mesh.submit({.node = other % nodes()}, "where").wait().as<unsigned>(),
                other % nodes());
    }
    EXPECT_FALSE(behind.wait_for(Seconds(0)) || after.wait_for(Seconds(0)));
    release(mesh);
    EXPECT_EQ(behind.wait().as<unsigned>(), node);
    mesh.drain();
  }
}

TEST_P(Queues, RefuseOptionsThatCannotHold) {
  reside::Mesh mesh = load();
  const auto refusal = [&](const reside::TaskOptions& options, const char* task) {
    return message_of([&] { mesh.submit(options, task); });
  };
  EXPECT_THAT(refusal({.node = nodes()}, "where"), HasSubstr("the mesh has nodes 0 to"));
  EXPECT_THAT(refusal({.node = 0}, "describe"), HasSubstr("can't be pinned"));
  EXPECT_THAT(refusal({.deadline = Seconds(-1)}, "where"), HasSubstr("above 0"));
  EXPECT_THAT(refusal({.after = {load().submit("where")}}, "where"), HasSubstr("its own mesh"));
  EXPECT_THAT(message_of([&] { mesh.set_park_delay(Seconds(-1)); }), HasSubstr("0 or more"));
}

/// A random graph of steps gives what running them in order gives, across laps and launches.
TEST_P(Queues, FollowRandomOrdersAndPins) {
  for (const MeshMode& mode :
       {MeshMode{.init_ticket = (1ULL << 32) - 700}, MeshMode{.watchdog = true}}) {
    reside::Mesh mesh = load(program(), mode);
    std::vector<uint64_t> expected(12, 1);
    const auto words = device().upload(expected);
    std::vector<std::optional<Ticket>> latest(expected.size());
    std::vector<std::pair<Ticket, unsigned>> pinned;
    std::mt19937 random(2);
    for (int step = 0; step < (mode.watchdog ? pick(200, 5000) : pick(2500, 100'000)); ++step) {
      if (random() % 200 == 0) mesh.park();
      if (random() % 100 == 0) {
        mesh.submit("stir_all", words);
        for (uint64_t& word : expected) word *= 3;
      }
      const unsigned to = random() % expected.size();
      const unsigned from = random() % 4 == 0 ? random() % expected.size() : to;
      reside::TaskOptions options{.concurrent = true};
      if (random() % 2 == 0) options.node = random() % nodes();
      for (const auto& earlier : {latest[to], latest[from]}) {
        if (earlier) options.after.push_back(*earlier);
      }
      const Ticket ticket = mesh.submit(options, "stir", words, to, from);
      latest[to] = latest[from] = ticket;
      expected[to] = expected[to] * 31 + expected[from] + ticket.number();
      if (options.node) pinned.emplace_back(ticket, *options.node);
    }
    mesh.drain();
    EXPECT_EQ(words.download(), expected);
    for (const auto& [ticket, node] : pinned) ASSERT_EQ(ticket.wait().as<unsigned>(), node);
  }
}

TEST_P(Queues, LoseAndRepeatNoTaskInConstantMemory) {
  constexpr unsigned kThreads = 8;
  constexpr unsigned kBatch = 100;
  const uint64_t total = pick(32'000, 100'000'000);
  const unsigned rounds = pick(40, 2500);
  const uint64_t first = (1ULL << 32) - total / 2;
  reside::Mesh mesh =
      load(program(pick(5U, device().info().multiprocessors)), {.init_ticket = first - 1});
  mesh.set_park_delay(Seconds(200e-6));

  std::atomic<uint64_t> wrong = 0;
  std::atomic<uint64_t> squares = 0;
  std::size_t early_bytes = 0;
  std::barrier round_end(kThreads);
  const auto feed = [&](unsigned seed) {
    std::mt19937_64 random(seed);
    const uint64_t word = random();
    reside::Batch batch;
    for (unsigned i = 0; i < kBatch; ++i) batch.add("echo", word);
    std::vector<Ticket> singles;
    uint64_t own_squares = 0;
    for (unsigned round = 0; round < rounds; ++round) {
      for (uint64_t done = 0; done < total / rounds / kThreads; done += kBatch, singles.clear()) {
        const bool batched = random() % 8 != 0;
        if (batched) mesh.submit(batch);
        while (!batched && singles.size() < kBatch) singles.push_back(mesh.submit("echo", word));
        for (const Ticket& ticket : batched ? batch.tickets() : singles) {
          if (ticket.wait().as<uint64_t>() != (word ^ ticket.number())) ++wrong;
          own_squares += ticket.number() * ticket.number();
        }
      }
      round_end.arrive_and_wait();
      if (seed == 0 && round == rounds / 10) early_bytes = resident_bytes();
      // All threads pause for about the time after which the mesh parks.
      std::this_thread::sleep_for(
          std::chrono::microseconds(round * 7919 % pick(8000, 800) + random() % 50));
    }
    squares += own_squares;
  };
  {
    std::vector<std::jthread> threads;
    for (unsigned seed = 0; seed < kThreads; ++seed) threads.emplace_back(feed, seed);
  }

  uint64_t expected_squares = 0;
  for (uint64_t ticket = first; ticket < first + total; ++ticket)
    expected_squares += ticket * ticket;
  EXPECT_EQ(wrong, 0);
  EXPECT_EQ(squares, expected_squares);
  EXPECT_EQ(mesh.counters(),
            (std::map<std::string, uint64_t>{{"tasks", total}, {"squares", expected_squares}}));
  EXPECT_GT(mesh.activity().launches, 2);
  RecordProperty("launches", std::to_string(mesh.activity().launches));
  // The sanitizer and qemu each keep memory for every thread that has ended.
#if !defined(RESIDE_THREAD_SANITIZER) && !defined(RESIDE_EMULATED)
  EXPECT_LT(resident_bytes(), early_bytes + (8 << 20));
#endif
}

DEVICE_SUITE(Queues);

}  // namespace
