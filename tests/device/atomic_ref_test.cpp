#include "support.hpp"

namespace {

class Atomics : public OnEachDevice {
 protected:
  static constexpr unsigned kWarps = 2;
  static unsigned nodes() { return pick(3, 40); }

  static reside::Mesh load() {
    return device().load(test_program("atomics", nodes(), kWarps,
                                      "scratch_bytes = 8\nshared_bytes = 36\nkept_bytes = 16"));
  }
};

TEST_P(Atomics, EachOperationWorksOnEachTypeInEachMemory) {
  const auto word = device().allocate<std::uint64_t>(1);
  load().submit("each_operation", word).wait();
  EXPECT_EQ(word.download(), std::vector{~std::uint64_t{0}});
}

TEST_P(Atomics, NoUpdateIsLost) {
  std::vector<unsigned> keys(pick(20'001, 2'000'001));
  std::vector<std::uint64_t> expected(8);
  for (unsigned i = 0; i < keys.size(); ++i) ++expected[keys[i] = i * i % 11 % 8];
  const auto bins = device().allocate<std::uint64_t>(8);
  load().submit("histogram", device().upload(keys), bins).wait();
  EXPECT_EQ(bins.download(), expected);
}

TEST_P(Atomics, ASpinLetsOthersRunAndSeesWhatTheyPublished) {
  const auto total = device().allocate<std::uint64_t>(1);
  load().submit("relay", device().allocate<unsigned>(1), total, true).wait();
  std::uint64_t expected = 0;
  for (unsigned turn = 0; turn < nodes() * kWarps; ++turn) expected = expected * 3 + turn;
  EXPECT_EQ(total.download(), std::vector{expected});
}

TEST_P(Atomics, AnEndlessSpinMeetsItsDeadline) {
  reside::Mesh mesh = load();
  const auto spin = [&] {
    mesh.submit({.deadline = reside::Seconds(0.05)}, "spin", device().allocate<unsigned>(1)).wait();
  };
  EXPECT_THAT(
      message_of<reside::Fault>(spin),
      AllOf(HasSubstr("deadline"),
            HasSubstr("atomics.cpp:" + std::to_string(marked_line("atomics.cpp", "spins")))));
}

TEST_P(Atomics, AFloatIsSentToScatterAdd) {
  const reside::Program program = inline_program(R"(
RESIDE_TASK(add)(reside::Node&, reside::Span<float> x) { reside::AtomicRef(x[0]).fetch_add(1); })");
  EXPECT_THAT(message_of([&] { device().load(program); }), HasSubstr("Use reside::scatter_add"));
}

DEVICE_SUITE(Atomics);

TEST(AtomicOrder, PublishesUnlessItIsRelaxed) {
  for (const bool orders : {true, false}) {
    const reside::CheckReport report =
        reside::check(test_program("atomics", 2, 1), [&](reside::Trial& trial) {
          trial.run("relay", trial.device().allocate<unsigned>(1),
                    trial.device().allocate<std::uint64_t>(1), orders);
        });
    EXPECT_EQ(report.finding && report.finding->kind == reside::Finding::Kind::race, !orders);
    EXPECT_EQ(report.passed(), orders);
  }
}

}  // namespace
