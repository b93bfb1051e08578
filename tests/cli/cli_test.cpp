#include <nlohmann/json.hpp>

#include "support.hpp"

namespace {

using nlohmann::json;

class Commands : public OnEachDevice {
 protected:
  static Finished run(std::vector<std::string> words) {
    words.insert(words.end(), {"--device", GetParam(), "--json"});
    return run_command(words);
  }

  TemporaryFolder folder_;
};

TEST_P(Commands, RepeatAProgramAsItsPolicySays) {
  reside::detail::write_file(folder_.path() / "program.c", R"(#include <mesh/rt.h>
      static void init(const mesh_ctx* c) { (void)c; }
      static uint32_t task(const mesh_ctx* c, uint32_t op, uint32_t arg) {
        if (mesh_ctx_leader(c)) mesh_ctx_count(c, 0, 1 + op + arg);
        return 0;
      }
      MESH_PROGRAM(init, task);)");
  const auto run_with = [&](const std::string& manifest) {
    reside::detail::write_file(folder_.path() / "program.toml", "counters = ['runs']\n" + manifest);
    return run({"reside", "run", folder_.path(), "--seconds", "0.3"});
  };
  const json report = json::parse(run_with("policy = 'periodic'\nhz = 100").out);
  EXPECT_GT(report["runs"], 0);
  EXPECT_EQ(report["runs"], report["counters"]["runs"]);
  EXPECT_THAT(run_with("policy = 'periodic'").err, HasSubstr("needs hz"));
  EXPECT_THAT(run_with("hz = -1").err, HasSubstr("above 0"));
}

TEST_P(Commands, RunANewProgram) {
  const std::string program = folder_.path() / "my program";
  const fs::path view = folder_.path() / "view.bin";
  ASSERT_EQ(run_command({"reside", "new", program}).status, 0);
  EXPECT_THAT(run_command({"reside", "new", program}).err, HasSubstr("exists already"));
  const Finished finished = run({"reside", "run", "--task", "add:-2,0x10", program, "--task",
                                 "sum_of_squares:4", "--set", "scale=0.5", "--save-view", view});
  ASSERT_EQ(finished.status, 0) << finished.err;
  const json report = json::parse(finished.out);
  EXPECT_EQ(report["device"], device().info().id);
  EXPECT_EQ(
      report["tasks"],
      json::parse(
          R"([{"ticket": 1, "task": "add", "result": 14}, {"ticket": 2, "task": "sum_of_squares", "result": 7.0}])"));
  EXPECT_EQ(report["counters"], json::parse(R"({"additions": 1})"));
  EXPECT_EQ(report["fields"], json::parse(R"({"last_sum": 7.0})"));
  EXPECT_EQ(reside::detail::read_file(view, 8), std::string("\0\0\0\0\0\0\x1c\x40", 8));
}

TEST_P(Commands, PassListsAsBuffers) {
  const json task = json::parse(run({"reside", "run", "examples/normalize", "--set", "epsilon=0",
                                     "--task", "normalize:[3,4,0*2]"})
                                    .out)["tasks"][0];
  EXPECT_EQ(task["result"], 5);
  EXPECT_EQ(task["buffers"], json::parse("[[0.6, 0.8, 0, 0]]"));
}

TEST_P(Commands, RunTheRingExample) {
  const json report = json::parse(run({"reside", "run", "examples/ring", "--nodes", "5", "--task",
                                       "spread:2", "--task", "deposit"})
                                      .out);
  EXPECT_EQ(report["tasks"][0]["result"], 6.0 / 16);
  EXPECT_EQ(report["tasks"][1]["result"], 0 + 1 + 2 + 3 + 4);
}

TEST_P(Commands, ReportAFaultWithStatus1) {
  reside::detail::write_file(folder_.path() / "program.toml", "nodes = 3");
  reside::detail::write_file(
      folder_.path() / "program.cpp",
      "RESIDE_TASK(skip)(reside::Grid& grid) {\n  if (grid.node().index() != 2) grid.sync();\n}");
  const Finished finished =
      run({"reside", "run", folder_.path(), "--task", "skip", "--deadline", "0.5"});
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(finished.err,
              HasSubstr("error: task \"skip\" (ticket 1) passed its 0.5 s deadline in the grid "
                        "barrier at program.cpp:2\n"
                        "  2 of 3 nodes arrived; node 2 had already returned from the task."));
  EXPECT_EQ(json::parse(finished.out)["fault"]["line"], 2);
}

DEVICE_SUITE(Commands);

TEST(Command, RefusesBadInputWithStatus2) {
  const auto hello = [](std::vector<std::string> options) {
    options.insert(options.begin(), {"reside", "run", "examples/hello", "--device", "cpu"});
    return options;
  };
  for (auto [words, cause] : std::vector<std::pair<std::vector<std::string>, std::string>>{
           {{"reside"}, "a command is needed"},
           {{"reside", "run"}, "DIR is required"},
           {{"reside", "run", "nowhere"}, "does not exist"},
           {{"reside", "run", "examples/hello", "--device", "tpu"}, "unknown device"},
           {{"CUDA_VISIBLE_DEVICES=", "reside", "run", "examples/hello", "--device", "cuda"},
            "GPU"},
           {{"reside", "build", "examples/hello", "--target", "x86"}, "unknown target"},
           {{"RESIDE_NVRTC=/nowhere", "reside", "build", "examples/hello", "--target", "sm_90"},
            "Install the CUDA toolkit"},
           {{"PATH=/nowhere", "CXX=", "reside", "build", "examples/hello", "--target", "cpu"},
            "Install g++"},
           {{"CXX=no-such-compiler", "reside", "build", "examples/hello", "--target", "cpu"},
            "no-such-compiler"},
           {hello({"--nodes", "-1"}), "--nodes takes"},
           {hello({"--nodes", "100000"}), "from 1 to 4096"},
           {hello({"--set", "scale"}), "NAME=VALUE"},
           {hello({"--set", "scale=big"}), "f64 scale = 1.0"},
           {hello({"--task", "sub"}), "add(Node&, i64, i64)"},
           {hello({"--task", "add:[1],2"}), "takes no span"},
           {hello({"--deadline", "0"}), "above 0"},
           {hello({"--save-view", "/nowhere/view"}), "cannot write"}}) {
    words.emplace_back("--json");
    const Finished finished = run_command(words);
    EXPECT_EQ(finished.status, 2) << cause;
    EXPECT_THAT(finished.err, HasSubstr(cause));
    EXPECT_THAT(json::parse(finished.out)["error"].get<std::string>(), HasSubstr(cause));
  }
}

TEST(Command, ListsDevicesAndBuilds) {
  const json devices = json::parse(run_command({"reside", "devices", "--json"}).out);
  EXPECT_EQ(devices["devices"].back()["id"], "cpu");
  EXPECT_EQ(devices["auto"], reside::Device::open().info().id);
  EXPECT_THAT(
      run_command({"reside", "build", "examples/hello", "--target", "cpu", "--set", "scale=2"}).out,
      HasSubstr("constant f64 scale = 2.0"));
  EXPECT_THAT(run_command({"reside", "run", "--help"}).out, HasSubstr("--save-view"));
}

TEST(Examples, NormalizeFromCpp) {
  EXPECT_THAT(run_command({"example-normalize"}).out, HasSubstr("norm 5, x[0] 0.6 on "));
}

TEST(Examples, Calling) { EXPECT_EQ(run_command({"example-calling"}).out, "7 198 10\n"); }

TEST(Examples, Solve) { EXPECT_EQ(run_command({"example-solve"}).out, "1 true\n"); }

TEST(Examples, CheckFromCpp) { EXPECT_EQ(run_command({"example-check"}).out, "passed\n"); }

std::string without_spaces(std::string text) {
  std::erase_if(text, [](char letter) { return letter == ' ' || letter == '\n'; });
  return text;
}

TEST(Docs, ShowOnlyCodeThatIsCompiled) {
  std::string examples;
  for (const auto& entry : fs::recursive_directory_iterator(repository() / "examples")) {
    if (entry.is_regular_file())
      examples += without_spaces(reside::detail::read_file(entry.path(), 1 << 20));
  }
  std::vector<fs::path> pages{repository() / "README.md"};
  for (const auto& entry : fs::recursive_directory_iterator(repository() / "docs")) {
    if (entry.path().extension() == ".md") pages.push_back(entry.path());
  }
  int blocks = 0;
  for (const fs::path& page : pages) {
    const std::string text = reside::detail::read_file(page, 1 << 20);
    for (std::size_t at = text.find("```cpp\n"); at != std::string::npos;
         at = text.find("```cpp\n", at), ++blocks) {
      at += 7;
      const std::string code = text.substr(at, text.find("```", at) - at);
      EXPECT_NE(examples.find(without_spaces(code)), std::string::npos)
          << page << " shows code that no example has:\n"
          << code;
    }
  }
  EXPECT_GT(blocks, 5);
}

}  // namespace
