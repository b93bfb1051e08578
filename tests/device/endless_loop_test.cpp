#include <unistd.h>

#include <atomic>
#include <csignal>
#include <reside/check.hpp>
#include <thread>

#include "programs/finite_loops.hpp"
#include "support.hpp"
#include "support/text.hpp"

namespace {

class EndlessLoops : public OnEachDevice {
 protected:
  static constexpr reside::Seconds kSoon{0.2};
  static constexpr reside::Seconds kNever{1000};

  void SetUp() override {
    OnEachDevice::SetUp();
    if (on_amd()) GTEST_SKIP() << "AMD's compiler gives no code that polls could be added to";
    alarm(600);  // A loop that did not end would otherwise hang the tests.
  }
  void TearDown() override { alarm(0); }

  static reside::Program program(unsigned nodes = 12) {
    return test_program("loops", nodes, 2, "view_bytes = 8");
  }

  static void await_start(reside::Mesh& mesh) {
    while (mesh.view().get<int>(0) == 0) std::this_thread::sleep_for(reside::Seconds(1e-3));
  }

  static void expect_usable(reside::Mesh& mesh) {
    mesh.set_deadline(reside::kDefaultDeadline);
    mesh.reset();
    EXPECT_EQ(mesh.submit("fine").wait().as<unsigned>(), mesh.nodes() * 64);
  }

  template <class Action>
  static reside::Fault fault_from(const Action& action) {
    try {
      action();
    } catch (const reside::Fault& fault) {
      return fault;
    }
    throw std::logic_error("there was no fault");
  }

  static void expect_loop(const reside::Fault& fault, const std::string& mark) {
    const unsigned line = marked_line("loops.cpp", mark);
    EXPECT_EQ(fault.kind(), reside::Fault::Kind::deadline) << fault.what();
    EXPECT_EQ(fault.node(), 1) << fault.what();
    EXPECT_EQ(fault.line(), line) << fault.what();
    EXPECT_THAT(fault.what(), AllOf(HasSubstr(fmt::format("in the loop at loops.cpp:{}\n", line)),
                                    HasSubstr("of node 1 was still running")));
  }

  static void expect_ended(reside::Mesh& mesh, const std::string& task) {
    SCOPED_TRACE(task);
    const auto zeros = device().allocate<unsigned>(1 << 18);
    expect_loop(fault_from([&] { mesh.submit({.deadline = kSoon}, task, zeros).wait(); }), task);
    expect_usable(mesh);
  }
};

TEST_P(EndlessLoops, EndAtTheDeadlineWhateverTheirShape) {
  reside::Mesh mesh = device().load(program());
  for (const char* task :
       {"empty", "plain_word", "volatile_word", "no_step", "past_the_end", "absurd_bound",
        "tangled_gotos", "in_function", "warp_sums", "short_loops", "in_condition", "rare_barrier",
        "new_channels", "fills", "recursion"}) {
    expect_ended(mesh, task);
  }
}

TEST_P(EndlessLoops, EndInAClusterWithATrace) {
  reside::Program traced = program(3);
  traced.debugging().trace = true;
  reside::Mesh mesh = device().load(traced);
  for (const char* task : {"empty", "warp_sums", "in_condition"}) expect_ended(mesh, task);
}

TEST_P(EndlessLoops, DoNotBlameTheNodesThatWaited) {
  reside::Mesh mesh = device().load(program());
  const auto zeros = device().allocate<unsigned>(1);
  EXPECT_THAT(fault_from([&] { mesh.submit({.deadline = kSoon}, "empty", zeros).wait(); }).what(),
              AllOf(HasSubstr("Thread 5 of node 1 was still running"),
                    HasSubstr("nodes 0, 2, 3, 4, 5, 6 and 5 more waited in the grid barrier")));
}

TEST_P(EndlessLoops, EndInEveryThreadOfALargeMesh) {
  reside::Mesh mesh = device().load(program(pick(132U, device().info().multiprocessors)));
  const reside::Fault fault =
      fault_from([&] { mesh.submit({.deadline = kSoon}, "everyone").wait(); });
  EXPECT_EQ(fault.line(), marked_line("loops.cpp", "everyone")) << fault.what();
  expect_usable(mesh);
}

TEST_P(EndlessLoops, EndInTheInitTask) {
  expect_loop(fault_from([&] { device().load(program(), {{"endless_init", true}}, kSoon); }),
              "init");
  EXPECT_EQ(device().load(program()).submit("fine").wait().as<unsigned>(), 12 * 64);
}

TEST_P(EndlessLoops, EndInALaunch) {
  reside::Mesh mesh = device().load(program());
  mesh.set_deadline(kSoon);
  const auto zeros = device().allocate<unsigned>(1);
  const auto launch = [&] {
    mesh.launch(reside::Stream(), "empty", zeros);
    for (;; std::this_thread::sleep_for(kSoon)) mesh.drain();
  };
  expect_loop(fault_from(launch), "empty");
  expect_usable(mesh);
}

TEST_P(EndlessLoops, EndInC) {
  reside::Mesh mesh = device().load(inline_c_program(R"(#include <mesh/rt.h>
static void init(const mesh_ctx* c) {}
static uint32_t task(const mesh_ctx* c, uint32_t op, uint32_t arg) {
  if (op == 2) for (;;) {}
  return arg;
}
MESH_PROGRAM(init, task);
)"));
  const reside::Fault fault =
      fault_from([&] { mesh.submit({.deadline = kSoon}, "task", 2, 0).wait(); });
  EXPECT_EQ(fault.kind(), reside::Fault::Kind::deadline);
  EXPECT_EQ(fault.line(), 4) << fault.what();
  mesh.reset();
  EXPECT_EQ(mesh.submit("task", 0, 7).wait().as<unsigned>(), 7);
}

TEST_P(EndlessLoops, EndWithAReset) {
  for (const char* task : {"everyone", "alone"}) {
    reside::Mesh mesh = device().load(program());
    const reside::Ticket ticket = mesh.submit({.deadline = kNever}, task);
    await_start(mesh);
    expect_usable(mesh);
    EXPECT_THROW(ticket.wait(), reside::Cancelled);
  }
}

TEST_P(EndlessLoops, EndWithAnotherNodesFault) {
  reside::Mesh mesh = device().load(program());
  const auto zeros = device().allocate<unsigned>(1);
  const reside::Fault fault =
      fault_from([&] { mesh.submit({.deadline = kNever}, "beside_a_mistake", zeros).wait(); });
  EXPECT_EQ(fault.kind(), reside::Fault::Kind::access);
  EXPECT_EQ(fault.line(), marked_line("loops.cpp", "beside_a_mistake"));
  expect_usable(mesh);
}

TEST_P(EndlessLoops, LeaveOtherNodesTheirTurn) {
  // On the CPU, the first and the last of these share a thread.
  const unsigned nodes = pick(device().info().multiprocessors + 1, 12U);
  device().load(program(nodes)).submit("handshake", device().allocate<unsigned>(2)).wait();
}

TEST_P(EndlessLoops, DoNotChangeLoopsThatEnd) {
  reside::Mesh mesh = device().load(program());
  const auto out = device().allocate<double>(12);
  for (const auto& [count, step] : {std::pair{1U, 1U}, {4096U, 4U}, {1'000'001U, 7U}}) {
    mesh.submit({.deadline = kNever}, "finite", out, count, step).wait();
    for (unsigned i = 0; i < 12; i += count < 5000 ? 1 : 11)
      EXPECT_EQ(out.download()[i], finite_loops(count + 1021 * i, step)) << count;
  }
}

DEVICE_SUITE(EndlessLoops);

TEST(EndlessLoopsOnTheCpu, EndInACheck) {
  for (const std::string task : {"empty", "volatile_word", "warp_sums"}) {
    const auto tasks = [&](reside::Trial& trial) {
      trial.run(task, trial.device().allocate<unsigned>(1));
    };
    reside::CheckOptions options;
    options.device = "cpu";
    options.deadline = reside::Seconds(0.5);
    const reside::CheckReport report = reside::check(test_program("loops", 3, 2), tasks, options);
    ASSERT_TRUE(report.finding && report.finding->fault) << task;
    EXPECT_EQ(report.finding->fault->line(), marked_line("loops.cpp", task))
        << report.finding->message;
  }
}

TEST(EndlessLoopsOnTheCpu, EndInADebugAndASanitizedBuild) {
  const TemporaryFolder folder;
  reside::detail::write_file(folder.path() / "program.toml", "nodes = 1\nwarps = 1");
  reside::detail::write_file(folder.path() / "program.cpp", R"(#include <reside/program.hpp>
RESIDE_TASK(spin)(reside::Node& node) { while (node.leader()) {} })");
  for (const char* flag : {"--debug", "--sanitize"}) {
    const Finished finished =
        run_command({"reside", "run", folder.path(), flag, "--deadline", "0.5", "--task", "spin"});
    EXPECT_THAT(finished.err, HasSubstr("deadline in the loop at program.cpp:2")) << flag;
  }
}

TEST(EndlessLoopsOnTheCpu, LeaveAnInterruptedThreadItsRegistersAndItsStack) {
  reside::Mesh mesh = reside::Device::open("cpu").load(
      inline_program(R"(
RESIDE_TASK(extended)(reside::Grid& grid, uint32_t n) {
  long double a = 1, b = 2, c = 3;
  for (uint32_t i = 0; grid.node().leader() && i < n; ++i) {
    a = a * 0.5L + b, b = b * 0.25L + 1, c = c * 0.125L + a;
  }
  return grid.sum(double(a + b + c));
}
__attribute__((noinline)) unsigned near_the_limit(unsigned n) {
  volatile char bytes[250 << 10];
  bytes[0] = 1;
  unsigned sum = 0;
  for (unsigned i = 0; i < n; ++i) sum += bytes[0];
  return sum;
}
RESIDE_TASK(deep)(reside::Node& node, uint32_t n) { return node.leader() ? near_the_limit(n) : 0; }
)",
                     fmt::format("warps = 1\nnodes = {}",
                                 4 * reside::Device::open("cpu").info().multiprocessors)),
      {}, reside::Seconds(100));
  EXPECT_EQ(mesh.submit("extended", 20'000'000).wait().as<double>(),
            mesh.submit("extended", 1000).wait().as<double>());
  EXPECT_EQ(mesh.submit("deep", 300'000'000).wait().as<unsigned>(), 300'000'000);
}

TEST(EndlessLoopsOnTheCpu, LeaveTheHostItsOwnSignals) {
  static std::atomic<int> calls;
  const auto earlier = std::signal(SIGURG, [](int) { ++calls; });
  reside::Mesh mesh =
      reside::Device::open("cpu").load(test_program("loops", 12, 2, "view_bytes = 8"));
  EXPECT_THROW(mesh.submit({.deadline = reside::Seconds(0.2)}, "alone").wait(), reside::Fault);
  mesh.reset();
  EXPECT_EQ(calls, 0);
  raise(SIGURG);
  EXPECT_EQ(calls, 1);
  std::signal(SIGURG, earlier);
}

}  // namespace
