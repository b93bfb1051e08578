#include "support.hpp"

namespace {

using reside::Finding;
using reside::Trial;

reside::CheckReport check_races(const std::function<void(Trial&)>& tasks, unsigned schedules = 1,
                                const std::vector<std::string>& any_order = {},
                                std::uint64_t seed = 1) {
  static const reside::Program program = test_program("races", 3, 2, R"(
      view_bytes = 16
      shared_bytes = 1024
      kept_bytes = 256
      scratch_bytes = 4096
      fields = ["flag:u32:8"])");
  reside::CheckOptions options;
  options.device = "cpu";
  options.schedules = schedules;
  options.seed = seed;
  options.deadline = std::chrono::minutes(5);
  options.any_order = any_order;
  return reside::check(program, tasks, options);
}

reside::Buffer<unsigned> zero_words(const Trial& trial) {
  return trial.device().allocate<unsigned>(256);
}

std::string message_in(const reside::CheckReport& report) {
  return report.finding ? report.finding->message : "passed";
}

struct PlantedRace {
  std::string task;
  std::string place;
  std::array<unsigned, 2> threads;  ///< In the grid.
  std::string missing;
  std::string mark = task;
};

const std::vector<PlantedRace>& planted_races() {
  constexpr const char* kWarp = "No warp.sync()";
  constexpr const char* kNode = "No node.sync()";
  constexpr const char* kGrid = "No grid.sync()";
  static const std::vector<PlantedRace> all{
      {"same_value", "element 5 of", {0, 1}, kWarp},
      {"lanes", "element 1 of", {0, 1}, kWarp},
      {"shuffle_is_no_barrier", "element 1 of", {1, 0}, "collectives order no memory"},
      {"warp_barrier_for_node", "shared memory at byte 12", {3, 40}, kNode},
      {"node_barrier_for_grid", "element 9 of", {7, 130}, kGrid},
      {"overwrite", "scratch at byte 8", {191, 0}, kGrid},
      {"between_arrive_and_wait", "element 0 of", {0, 128}, kGrid},
      {"relaxed_sum", "element 0 of", {0, 64}, "Only a relaxed sum"},
      {"relaxed_channel", "element 1 of", {0, 64}, "relaxed forms order nothing"},
      {"channel_of_another_thread", "element 1 of", {1, 64}, kGrid},
      {"after_the_signal", "element 2 of", {0, 70}, kGrid},
      {"no_release", "element 3 of", {0, 100}, "relaxed forms order nothing", "flag"},
      {"no_acquire", "element 3 of", {0, 100}, "no acquire", "flag"},
      {"narrow_scope", "element 6 of", {63, 64}, "Use Scope::device"},
      {"plain_beside_atomic", "element 7 of", {49, 50}, "both accesses through AtomicRef"},
      {"two_locks", "element 8 of", {0, 1}, kWarp},
      {"after_unlock", "element 8 of", {0, 1}, kWarp},
      {"writing_reader", "element 9 of", {0, 1}, kWarp},
      {"global", "the variable \"tallies\" at byte 12", {0, 64}, kGrid},
      {"view", "the field \"flag\", in the view at offset 8", {0, 1}, kWarp},
      {"kept", "kept memory at byte 8", {0, 1}, kWarp},
      {"one_byte", "element 1 of", {4, 191}, kGrid},
      {"memset_of_any_length", "element 100 of", {0, 9}, kWarp},
      {"whole_struct", "element 49 of", {0, 33}, kNode},
      {"barrier_of_others", "element 0 of", {0, 128}, kGrid},
      {"one_reader_left", "element 0 of", {17, 64}, kGrid},
      {"ring_source", "element 0 of", {0, 32}, kNode}};
  return all;
}

TEST(Races, AreEachFoundInOneSchedule) {
  for (const PlantedRace& planted : planted_races()) {
    const auto report =
        check_races([&](Trial& trial) { trial.run(planted.task, zero_words(trial), false); });
    SCOPED_TRACE(planted.task + ": " + message_in(report));
    EXPECT_TRUE(report.finding && report.finding->race);
    if (!report.finding || !report.finding->race) continue;
    EXPECT_EQ(report.finding->kind, Finding::Kind::race);
    const Finding::Race& race = *report.finding->race;
    EXPECT_THAT(race.place, HasSubstr(planted.place));
    EXPECT_THAT(race.missing, HasSubstr(planted.missing));
    EXPECT_TRUE(race.accesses[0].writes || race.accesses[1].writes);
    for (const unsigned i : {0U, 1U}) {
      const Finding::Access& access = race.accesses.at(i);
      const unsigned own = marked_line("races.cpp", planted.mark + " " + std::to_string(i + 1));
      EXPECT_EQ(access.file, "races.cpp");
      EXPECT_EQ(access.line, own != 0 ? own : marked_line("races.cpp", planted.mark));
      EXPECT_EQ(access.node * 64 + access.thread, planted.threads.at(i));
    }
  }
}

TEST(Races, AreGoneOnceMended) {
  for (const PlantedRace& planted : planted_races()) {
    const auto tasks = [&](Trial& trial) { trial.run(planted.task, zero_words(trial), true); };
    EXPECT_EQ(message_in(check_races(tasks, 5)), "passed") << planted.task;
  }
}

TEST(Races, AreNotInReadsThatARelaxedSumCompletes) {
  const auto tasks = [](Trial& trial) {
    trial.run("overwrite_after_relaxed_sum", zero_words(trial));
  };
  EXPECT_EQ(message_in(check_races(tasks, 5)), "passed");
}

TEST(Races, AreStillToldApartAfterMillionsOfEvents) {
  const auto run = [](unsigned steps, bool mended) {
    return message_in(check_races(
        [&](Trial& trial) { trial.run("long_run", zero_words(trial), steps, mended); }));
  };
  EXPECT_EQ(run(12'000, true), "passed");
  EXPECT_THAT(run(12'000, false), HasSubstr("a race in element 199"));
}

TEST(Races, BetweenNodeTasksNeedThemToOverlap) {
  const auto verdict =
      [](const std::function<void(Trial&, const reside::Buffer<unsigned>&)>& tasks) {
        return message_in(check_races([&](Trial& trial) { tasks(trial, zero_words(trial)); }));
      };
  const reside::TaskOptions concurrent{.concurrent = true};
  const std::string line = std::to_string(marked_line("races.cpp", "bump_scratch"));
  EXPECT_THAT(
      verdict([](Trial& trial, const auto& x) {
        trial.submit("bump_scratch");
        trial.run("bump", x);
        trial.run("bump_scratch");
      }),
      AllOf(HasSubstr("(ticket 3) has a race in scratch at byte 0"),
            HasSubstr("thread 0 of task \"bump_scratch\" (ticket 1) wrote at races.cpp:" + line),
            HasSubstr("may run side by side")));
  EXPECT_THAT(verdict([&](Trial& trial, const auto& x) {
                for (int i = 0; i < 2; ++i) trial.submit(concurrent, "bump", x);
              }),
              HasSubstr("has a race in element 0"));
  EXPECT_EQ(verdict([&](Trial& trial, const auto& x) {
              trial.run("bump_scratch");
              trial.submit("bump_scratch");
              trial.submit("nothing");
              trial.submit("bump_scratch");
              trial.drain();
              for (int i = 0; i < 3; ++i) trial.submit("bump_both", x);
              for (int i = 0; i < 3; ++i) trial.submit(concurrent, "bump_under_lock", x);
            }),
            "passed");
}

TEST(Races, AreNotBlamedForWhatOnlyDependsOnOrder) {
  const auto tasks = [](Trial& trial) { trial.run("fill_queue", zero_words(trial)); };
  const reside::CheckReport report = check_races(tasks, 3);
  ASSERT_TRUE(report.finding);
  EXPECT_EQ(report.finding->kind, Finding::Kind::order);
  EXPECT_THAT(report.finding->message, AllOf(HasSubstr("No race"), HasSubstr("--any-order")));
  EXPECT_EQ(message_in(check_races(tasks, 5, {"1"})), "passed");
  EXPECT_THAT(message_of([&] { check_races(tasks, 1, {"quue"}); }), HasSubstr("\"quue\""));
}

TEST(Races, ASeedReplaysTheOrderOfAMutex) {
  const auto orders = [](std::uint64_t seed) {
    std::vector<std::vector<unsigned>> all;
    const auto tasks = [&](Trial& trial) {
      for (int i = 0; i < 4; ++i) {
        const auto queue = zero_words(trial);
        trial.run("fill_queue", queue);
        all.push_back(queue.download());
      }
    };
    EXPECT_TRUE(check_races(tasks, 5, {"1"}, seed).passed());
    return all;
  };
  const auto first = orders(7);
  EXPECT_EQ(orders(7), first);
  EXPECT_NE(orders(10), first);
}

TEST(Races, NodesAtDifferentGridBarriersAreReported) {
  const auto report = check_races([](Trial& trial) { trial.run("different_barriers"); });
  ASSERT_TRUE(report.finding && report.finding->fault) << message_in(report);
  EXPECT_EQ(report.finding->fault->kind(), reside::Fault::Kind::divergence);
  const unsigned line = marked_line("races.cpp", "different_barriers");
  EXPECT_THAT(report.finding->message,
              AllOf(HasSubstr("node 1 at races.cpp:" + std::to_string(line)),
                    HasSubstr("node 0 was at races.cpp:" + std::to_string(line + 2))));
}

}  // namespace
