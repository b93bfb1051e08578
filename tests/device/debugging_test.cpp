#include <nlohmann/json.hpp>

#include "support.hpp"

namespace {

using reside::detail::write_file;

constexpr const char* kCSource = R"(#include <assert.h>
#include <mesh/rt.h>
#include <stdio.h>
static void init(const mesh_ctx* c) { (void)c; }
static uint32_t task(const mesh_ctx* c, uint32_t op, uint32_t arg) {
  uint32_t small[4] = {1, 2, 3, 4};
  const uint32_t* pointer = small;
  if (op == 2 && mesh_ctx_thread(c) == 33) printf("thread %u has %.1f\n", mesh_ctx_thread(c), arg / 2.0);
  assert(op != 3 || arg < 10);
  if (op == 4) return pointer[arg];
  if (op == 5) return 1U << arg;
  return mesh_ctx_block_sum_u32(c, small[0]);
}
MESH_PROGRAM(init, task);
)";

constexpr const char* kCppSource = R"(#include <cassert>
#include <cstdio>
RESIDE_TASK(task)(reside::Node& node, uint32_t op, uint32_t arg) {
  uint32_t small[4] = {1, 2, 3, 4};
  const uint32_t* pointer = small;
  const uint32_t thread = node.thread();

  if (op == 2 && thread == 33) printf("thread %u has %.1f\n", thread, arg / 2.0);
  assert(op != 3 || arg < 10);
  if (op == 4) return pointer[arg];
  if (op == 5) return 1U << arg;
  return node.sum(small[0]);
}
RESIDE_TASK(raw)(reside::Node&, reside::Span<float> x) { return x.data()[x.size()]; }
RESIDE_TASK(wild)(reside::Node&, uint64_t address) { return *reinterpret_cast<int*>(address); }
)";

/// A folder with one of the two sources, which have the same statements on the same lines.
struct Sample {
  explicit Sample(const std::string& name) : file(name) {
    write_file(folder.path() / "program.toml", "nodes = 2\nwarps = 2");
    write_file(folder.path() / name, name.ends_with(".c") ? kCSource : kCppSource);
  }

  Finished run(std::vector<std::string> options, const std::string& command = "run") const {
    options.insert(options.begin(), {"reside", command, folder.path()});
    return run_command(options);
  }

  TemporaryFolder folder;
  std::string file;
};

constexpr std::array kFiles{"program.c", "program.cpp"};

class DeviceCode : public OnEachDevice {};

TEST_P(DeviceCode, PrintsInOrderWithTheResults) {
  for (const char* file : kFiles) {
    const Sample sample(file);
    EXPECT_THAT(sample.run({"--device", GetParam(), "--task", "2:5", "--task", "2:6"}).out,
                HasSubstr("thread 33 has 2.5\nticket 1: 2 = 64\nthread 33 has 3.0\nticket 2"));
    const Finished finished = sample.run({"--device", GetParam(), "--task", "2:5", "--json"});
    EXPECT_EQ(nlohmann::json::parse(finished.out)["tasks"][0]["result"], 64);
    EXPECT_EQ(finished.err, "thread 33 has 2.5\n");
  }
}

TEST_P(DeviceCode, FaultsAtAFailedAssert) {
  for (const char* file : kFiles) {
    const Finished finished =
        Sample(file).run({"--device", GetParam(), "--task", "3:9", "--task", "3:10"});
    EXPECT_EQ(finished.status, 1);
    EXPECT_THAT(finished.err,
                AllOf(HasSubstr("(ticket 2) failed an assertion at " + std::string(file) + ":9"),
                      HasSubstr("op != 3 || arg < 10")));
  }
}

DEVICE_SUITE(DeviceCode);

TEST(Sanitizing, NamesTheLineOfUndefinedBehaviour) {
  for (const char* file : kFiles) {
    const Sample sample(file);
    for (const char* command : {"run", "check"}) {
      const Finished clean =
          sample.run({"--sanitize", "--task", "0", "--task", "4:3", "--json"}, command);
      EXPECT_EQ(clean.status, 0);
      EXPECT_EQ(clean.err, "");
      EXPECT_EQ(nlohmann::json::parse(clean.out)["tasks"][1]["result"], 4);
    }
    for (const auto& [task, line] : {std::pair{"4:4", ":10"}, {"5:32", ":11"}}) {
      const Finished finished = sample.run({"--sanitize", "--task", task});
      EXPECT_EQ(finished.status, 1);
      EXPECT_THAT(finished.err, HasSubstr(sample.file + line));
    }
  }
}

TEST(Sanitizing, GuardsTheEndOfABuffer) {
  const Finished finished = Sample("program.cpp").run({"--sanitize", "--task", "raw:[1,2,3]"});
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(finished.err, AllOf(HasSubstr("AddressSanitizer"), HasSubstr("program.cpp:14")));
}

TEST(Crashes, AreFaultsOnTheCpu) {
  const reside::Device cpu = reside::Device::open("cpu");
  const reside::Program program = inline_program(kCppSource, "nodes = 3");
  EXPECT_THAT(message_of<reside::Fault>([&] { cpu.load(program).submit("wild", 16).wait(); }),
              HasSubstr("used the bad address 0x10"));
  EXPECT_EQ(cpu.load(program).submit("task", 0, 0).wait().as<int>(), 256);
}

TEST(Crashes, LeaveNoStreamLocked) {
  const reside::Program program = inline_c_program(R"(#include <mesh/rt.h>
#include <stdio.h>
static void init(const mesh_ctx* c) {}
static uint32_t task(const mesh_ctx* c, uint32_t op, uint32_t arg) {
  const char* wild = (const char*)(uintptr_t)arg;
  return op == 2 ? printf("%s.", wild) : fprintf(op == 3 ? stdout : stderr, "%s.", wild);
}
MESH_PROGRAM(init, task);
)");
  for (const int op : {2, 3, 4}) {
    reside::Mesh mesh = reside::Device::open("cpu").load(program);
    EXPECT_THAT(message_of<reside::Fault>([&] { mesh.submit("task", op, 16).wait(); }),
                HasSubstr("used the bad address"));
    for (FILE* stream : {stdout, stderr}) {
      ASSERT_EQ(ftrylockfile(stream), 0) << op;
      funlockfile(stream);
    }
  }
}

TEST(Gdb, StopsInTheUsersSource) {
  const auto gdb = reside::detail::find_executable("gdb");
  if (!gdb) GTEST_SKIP() << "gdb is not installed";
  for (const char* file : kFiles) {
    const Sample sample(file);
    const Finished finished =
        reside::detail::run_process({*gdb,
                                     "-batch",
                                     "-nx",
                                     "-ex",
                                     "set breakpoint pending on",
                                     "-ex",
                                     "break " + sample.file + ":12",
                                     "-ex",
                                     "run",
                                     "-ex",
                                     "print small",
                                     "-ex",
                                     "delete",
                                     "-ex",
                                     "continue",
                                     "--args",
                                     fs::read_symlink("/proc/self/exe").replace_filename("reside"),
                                     "run",
                                     sample.folder.path(),
                                     "--debug",
                                     "--task",
                                     "0:7"},
                                    ".");
    if (finished.err.find("ptrace") != std::string::npos) GTEST_SKIP() << finished.err;
    EXPECT_THAT(finished.out, AllOf(HasSubstr("op=0, arg=7"), HasSubstr("small[0]);"),
                                    HasSubstr("$1 = {1, 2, 3, 4}"), HasSubstr("ticket 1: 0 = 64")))
        << finished.err;
  }
}

}  // namespace
