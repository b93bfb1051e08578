// Through the command, so that each run is a new process, and with a compiler that counts its runs.
#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <thread>

#include "support.hpp"

namespace {

using reside::detail::read_file;
using reside::detail::write_file;

class Cache : public testing::Test {
 protected:
  void SetUp() override {
    fs::create_directories(path("a program/parts"));
    write_file(path("a program/program.toml"), "nodes = 1\nwarps = 1\nname = 'p'");
    write_file(path("a program/program.cpp"), R"(#define HEADER "parts/near.hpp"
#include HEADER
RESIDE_CONSTANT(int, a, 0);
RESIDE_CONSTANT(int, b, 0);
RESIDE_TASK(get)(reside::Node&) { return kFar + 10 * a + 100 * b; })");
    write_file(path("a program/parts/near.hpp"), "#include \"../../far.hpp\"");
    write_file(path("far.hpp"), "constexpr int kFar = 1;");
    install_compiler("");
  }

  fs::path path(const std::string& name) const { return folder_.path() / name; }

  void install_compiler(const std::string& version) {
    write_file(path("cxx"), fmt::format("#!/bin/sh\n# {}\nprintf x >> '{}'\nexec c++ \"$@\"\n",
                                        version, path("runs").string()));
    fs::permissions(path("cxx"), fs::perms::owner_all);
  }

  std::size_t compiles() const {
    return fs::exists(path("runs")) ? fs::file_size(path("runs")) : 0;
  }

  int result(std::vector<std::string> options = {},
             const std::string& program = "a program") const {
    options.insert(
        options.begin(),
        {"CXX=" + path("cxx").string(), "RESIDE_CACHE_DIR=" + path("cache").string(), limit_,
         "reside", "run", path(program), "--device", "cpu", "--task", "get", "--json"});
    const Finished finished = run_command(options);
    EXPECT_EQ(finished.status, 0) << finished.err;
    return nlohmann::json::parse(finished.out)["tasks"][0]["result"];
  }

  std::vector<fs::path> entries() const { return {fs::directory_iterator(path("cache")), {}}; }

  TemporaryFolder folder_;
  std::string limit_ = "RESIDE_CACHE_BYTES=";
};

TEST_F(Cache, HitsWithoutACompilerHoweverTheInputsAreSpelled) {
  EXPECT_EQ(result({"--set", "a=2", "--set", "b=16"}), 1621);
  EXPECT_EQ(result({"--set", "b=0x10", "--set", "a=2", "--nodes", "3"}), 1621);
  fs::copy(path("a program"), path("moved"), fs::copy_options::recursive);
  write_file(path("moved/unrelated.hpp"), "#error");
  EXPECT_EQ(result({"--set", "a=2", "--set", "b=16"}, "moved"), 1621);
  EXPECT_EQ(compiles(), 1);
}

TEST_F(Cache, MissesWhenAnyInputChanges) {
  EXPECT_EQ(result(), 1);
  const auto time = fs::last_write_time(path("far.hpp"));
  write_file(path("far.hpp"), "constexpr int kFar = 2;");
  fs::last_write_time(path("far.hpp"), time);
  EXPECT_EQ(result(), 2);
  EXPECT_EQ(result({"--set", "a=1"}), 12);
  EXPECT_EQ(result({"--warps", "2"}), 2);
  install_compiler("a newer version");
  EXPECT_EQ(result(), 2);
  EXPECT_EQ(compiles(), 5);
}

TEST_F(Cache, RebuildsADamagedEntry) {
  result();
  const fs::path entry = entries().at(0);
  std::string flipped = read_file(entry, 1 << 24);
  flipped[flipped.size() / 2] ^= 1;
  for (const std::string& damaged : {flipped, flipped.substr(0, 1000), std::string()}) {
    write_file(entry, damaged);
    EXPECT_EQ(result(), 1);
  }
  EXPECT_EQ(result(), 1);
  EXPECT_EQ(compiles(), 4);
}

TEST_F(Cache, DropsTheLeastRecentlyUsedAndNothingElse) {
  result();
  limit_ += std::to_string(fs::file_size(entries().at(0)) * 5 / 2);
  write_file(path("cache/notes.txt"), std::string(1 << 20, 'x'));
  result({"--set", "a=1"});
  result();
  result({"--set", "a=2"});
  EXPECT_EQ(entries().size(), 3);
  EXPECT_TRUE(fs::exists(path("cache/notes.txt")));
  result();
  EXPECT_EQ(compiles(), 3);
}

TEST_F(Cache, ServesManyProcessesAtOnce) {
  std::vector<std::jthread> threads;
  while (threads.size() < 6) threads.emplace_back([this] { EXPECT_EQ(result(), 1); });
  threads.clear();
  EXPECT_EQ(entries().size(), 1);
}

TEST_F(Cache, IsOptional) {
  write_file(path("cache"), "a file where the folder should be");
  EXPECT_EQ(result(), 1);
}

TEST_F(Cache, KeepsProgramsInMemoryToo) {
  const reside::Program program = inline_program("// " + folder_.path().string());
  const std::string usual = std::getenv("RESIDE_CACHE_DIR");
  setenv("RESIDE_CACHE_DIR", path("cache").c_str(), 1);
  EXPECT_FALSE(program.build("cpu").cached);
  fs::remove_all(path("cache"));
  EXPECT_TRUE(program.build("cpu").cached);
  setenv("RESIDE_CACHE_DIR", usual.c_str(), 1);
}

}  // namespace
