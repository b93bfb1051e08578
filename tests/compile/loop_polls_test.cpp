#include "compile/ptx/loop_polls.hpp"

#include "compile/build.hpp"
#include "compile/ptx/poll_plan.hpp"
#include "ptx_machine.hpp"
#include "support.hpp"
#include "support/text.hpp"

namespace {

namespace ptx = reside::detail::ptx;
using reside::detail::Landmark;
using testing::ElementsAre;
using testing::IsEmpty;

std::string pass(Landmark landmark) {
  return fmt::format("// landmark {}\n", static_cast<unsigned>(landmark));
}

/// The kernel has loops of its own before and around the task.
std::string kernel_with(const std::string& task, const std::string& functions = "") {
  return ".version 8.0\n.target sm_90\n.address_size 64\n.global .b8 text[2] = {1, 2};\n" +
         functions + ".visible .entry kernel()\n.maxntid 64, 1, 1\n{\n.reg .b32 %r<9>;\n" +
         "idle: @%p0 bra idle;\n" + pass(Landmark::task_begins) + task + "\n" +
         pass(Landmark::task_ends) +
         "bra.uni idle;\n}\n\t.file 1 \"/a/program.cpp\"\n\t.file 2 \"/a/reside/device/x.hpp\"\n";
}

/// Such as "counts 1024", inner loops first.
std::vector<std::string> polls_in(const std::string& task, const std::string& functions = "") {
  const std::string text = kernel_with(task, functions);
  const ptx::Module module = ptx::parse(text);
  std::vector<std::string> found;
  for (const ptx::Poll& poll : ptx::plan_polls(module)) {
    const char* form = poll.header == nullptr ? "enters"
                       : !poll.test           ? "turns"
                       : poll.test->count     ? "counts"
                                              : "tests";
    found.push_back(fmt::format("{} {}", form, poll.period));
  }
  return found;
}

std::string counting(const std::string& step, const std::string& test, const std::string& body = "",
                     const std::string& n = "1") {
  return fmt::format(
      "mov.u32 %r{3}, 0;\nL{3}: {2} add.s32 %r{3}, %r{3}, {0}; setp.{1}; @%p{3} bra L{3};\n", step,
      test, body, n);
}

TEST(LoopPolls, LeaveCodeWithNoLoopInItsTaskAsItIs) {
  const std::string text = kernel_with("@%p1 bra done; st.u32 [%rd1], 1; done:");
  EXPECT_EQ(reside::detail::add_loop_polls(text), text);
}

TEST(LoopPolls, TellTheFormsOfLoopApart) {
  EXPECT_THAT(polls_in("@%p1 bra done; L: bra.uni L; done:"), ElementsAre("turns 1024"));
  EXPECT_THAT(polls_in("L: ld.volatile.u32 %r1, [%rd1]; setp.eq.s32 %p1, %r1, 0; @%p1 bra L;"),
              ElementsAre("tests 1024"));
  EXPECT_THAT(polls_in(counting("%r2", "lt.u32 %p1, %r1, %r3")), ElementsAre("counts 1024"));
  EXPECT_THAT(polls_in(counting("-4", "ne.s32 %p1, %r3, %r1")), ElementsAre("counts 1024"));
  EXPECT_THAT(polls_in("L: add.s32 %r1, %r1, 1; setp.ge.s32 %p1, %r1, %r3; @%p1 bra E; bra L; E:"),
              ElementsAre("counts 1024"));
  EXPECT_THAT(polls_in("@%p1 bra B; A: st.u32 [%rd1], 1; B: @%p2 bra A;"), ElementsAre("turns 1"));
  EXPECT_THAT(polls_in("L: T: .branchtargets L, E; brx.idx %r1, T; E:"), ElementsAre("turns 1024"));
  EXPECT_THAT(polls_in("{ W: @p bra W; } { W: @p bra W; }"),
              ElementsAre("turns 1024", "turns 1024"));
}

TEST(LoopPolls, TrustNoCountThatTheBodyCanChange) {
  for (const char* body :
       {"mov.u32 %r1, 0;", "@%p2 add.s32 %r2, %r2, 1;", "ld.v2.u32 {%r4, %r3}, [%rd1];",
        "shfl.idx.b32 %r3|%p2, %r4, 0, 31;", "@ p sub.u32 %r3, %r3, 1;",
        "@ ! p sub.u32 %r3, %r3, 1;", "sub.u32 /* left; */ %r3, %r3, 1;"}) {
    EXPECT_THAT(polls_in(counting("%r2", "lt.u32 %p1, %r1, %r3", body)), ElementsAre("tests 1024"))
        << body;
  }
  EXPECT_THAT(polls_in(counting("3", "ne.s32 %p1, %r1, %r3")), ElementsAre("tests 1024"));
  EXPECT_THAT(polls_in(counting("1", "le.u32 %p1, %r1, %r3")), ElementsAre("tests 1024"));
}

TEST(LoopPolls, SpareOnlyACountThatIsSmallAndSure) {
  EXPECT_THAT(polls_in(counting("3", "ne.s32 %p1, %r1, 99")), IsEmpty());
  EXPECT_THAT(polls_in("L: add.s32 %r1, %r1, 256; setp.lt.u32 %p1, %r1, 5000; @%p1 bra L;"),
              IsEmpty());
  EXPECT_THAT(polls_in(counting("2", "ne.s32 %p1, %r1, 99")), ElementsAre("counts 1024"));
  EXPECT_THAT(polls_in(counting("0", "lt.u32 %p1, %r1, 99")), ElementsAre("counts 1024"));
  EXPECT_THAT(polls_in(counting("1", "lt.u32 %p1, %r1, 1000000")), ElementsAre("counts 1024"));
  EXPECT_THAT(polls_in("L: add.s32 %r1, %r1, 1; setp.lt.s32 %p1, %r1, 9; @%p1 bra L;"),
              ElementsAre("counts 1024"));
}

TEST(LoopPolls, ComeMoreOftenAroundOtherLoops) {
  std::string variable;
  std::string constant;
  for (const std::string n : {"1", "2", "3", "4"}) {
    variable = counting("1", fmt::format("lt.u32 %p{0}, %r{0}, %r8", n), variable, n);
    constant = counting("1", fmt::format("lt.u32 %p{0}, %r{0}, 500", n), constant, n);
  }
  EXPECT_THAT(polls_in(variable), ElementsAre("counts 1024", "counts 128", "counts 4", "counts 1"));
  EXPECT_THAT(polls_in(constant), ElementsAre("tests 2", "tests 1"));
}

TEST(LoopPolls, SpareALoopOnlyIfEveryPathPassesALandmarkThatRepeats) {
  const std::string begins = pass(Landmark::timer_begins);
  const std::string repeats = pass(Landmark::timer_repeats);
  EXPECT_THAT(polls_in(begins + "L:" + repeats + "@%p1 bra L;"), IsEmpty());
  EXPECT_THAT(polls_in("L:" + begins + repeats + "@%p1 bra L;"), ElementsAre("tests 1024"));
  EXPECT_THAT(polls_in("L: @%p2 bra S;" + repeats + "S: @%p1 bra L;"), ElementsAre("tests 1024"));
  EXPECT_THAT(polls_in("L:" + pass(Landmark::wait_begins) + "W:" + pass(Landmark::wait_repeats) +
                       "@%p2 bra W; @%p1 bra L;"),
              ElementsAre("tests 1024"));
}

TEST(LoopPolls, FollowCalls) {
  const std::string calling = "L: call.uni (out), f, (in); @%p1 bra L;";
  const auto function = [](const char* name, const char* body) {
    return fmt::format(".func (.param .b32 out) {}(.param .b32 in)\n{{\n{} ret;\n}}\n", name, body);
  };
  EXPECT_THAT(polls_in(calling, function("f", "")), ElementsAre("tests 1024"));
  EXPECT_THAT(polls_in(calling, function("f", "L: @%p1 bra L;")),
              ElementsAre("tests 1024", "tests 128"));
  EXPECT_THAT(polls_in("", function("f", "call.uni (out), f, (in);")), ElementsAre("enters 1"));
  EXPECT_THAT(polls_in("", function("f", "call (out), %rd1, (in), type;")),
              ElementsAre("enters 1"));
  EXPECT_THAT(polls_in("", function("_ZN6reside6detail1fEv", "L: @%p1 bra L;")), IsEmpty());
}

TEST(LoopPolls, NameTheLineThatTheLibraryWasInlinedInto) {
  const std::string text = kernel_with(
      ".loc 1 40 3\n.loc 2 7 1, function_name $L__a, inlined_at 1 40 3\nL:\n"
      ".loc 2 9 1, function_name $L__b, inlined_at 2 7 1\n@%p1 bra L;");
  EXPECT_THAT(reside::detail::add_loop_polls(text),
              AllOf(HasSubstr("[line], 40;"), HasSubstr("reside_file_1[12] = {112, 114,")));
}

TEST(LoopPolls, KeepEveryIterationAndComeInTime) {
  constexpr std::uint64_t kMostIterations = 2100;
  const std::uint32_t edges[] = {0, 8,           7,      4104, 2000, 0x7fff'ff00,
                                 4, 0x8000'0100, -1500U, -1U,  -4U};
  for (const char* test : {"lt.u32 %p1, %r1, %r3", "gt.s32 %p1, %r3, %r1", "gt.u32 %p1, %r1, %r3",
                           "ne.s32 %p1, %r1, %r3", "le.s32 %p1, %r1, %r3"}) {
    for (const char* step : {"1", "4", "-4", "3", "0", "-1", "1073741825"}) {
      for (const char* back :
           {"@%p1 bra L;", "@!%p1 bra E; bra.uni L;", "@!%p1 bra E; M: bra L;"}) {
        const std::string text = kernel_with(fmt::format(
            "L: st.u32 [%rd1], %r1; add.s32 %r1, %r1, {}; setp.{}; {} E: ret;", step, test, back));
        const std::string polled = reside::detail::add_loop_polls(text);
        const PtxMachine before(text);
        const PtxMachine after(polled);
        for (std::size_t i = 0; i < std::size(edges); ++i) {
          const PtxMachine::Registers start{{"%r1", edges[i]},
                                            {"%r3", edges[(i + 2) % std::size(edges)]}};
          const PtxMachine::Run run = after.run(start, kMostIterations);
          ASSERT_EQ(run.stores, before.run(start, kMostIterations).stores) << polled << i;
          ASSERT_LE(run.most_between_calls, 1024) << polled << i;
        }
      }
    }
  }
}

TEST(LoopPolls, AssembleInEveryShape) {
  const std::string refusal = message_of([] { inline_program("").build("sm_90"); });
  if (refusal.find("NVRTC, which compiles") != std::string::npos) GTEST_SKIP() << refusal;
  EXPECT_EQ(test_program("loops", 12, 2).build("sm_90").task("finite").parameters.size(), 3);
  const reside::Program idle = inline_program(
      "#include <reside/program.hpp>\nRESIDE_TASK(t)(reside::Node&) { for (;;) {} }");
  EXPECT_NE(reside::detail::build(idle, {"sm_90"}, {}).image.find("reside_file_"),
            std::string::npos);
  EXPECT_NO_THROW(inline_program(R"(#include <reside/program.hpp>
volatile int x;
__attribute__((noinline)) void begin() { x = 0; }
__attribute__((noinline)) void step() { x = x + 1; }
__attribute__((noinline)) void with_no_registers() { begin(); for (;;) step(); }
RESIDE_TASK(t)(reside::Node&) { with_no_registers(); })")
                      .build("sm_90"));
  EXPECT_EQ(inline_program(R"(#include <reside/program.hpp>
RESIDE_TASK(spin)(reside::Node&, unsigned n) {
  asm volatile("{ .reg .pred p; W: setp.ne.u32 p, %0, 0; @p bra W; }" ::"r"(n));
})")
                .build("sm_90")
                .tasks.size(),
            1);
}

}  // namespace
