#include <nlohmann/json.hpp>
#include <thread>

#include "support.hpp"
#include "support/text.hpp"

namespace {

/// For tests/programs/c_served.c.
class CServed : public OnEachDevice {
 protected:
  enum Offset : std::size_t { kHeld = 8, kWrong = 12, kRuns = 64 };

  static constexpr const char* kWindows =
      "view_bytes = 4096\nrequest = '0x100:200,0x200:200'\njob_out = '1024:8'\njob_payload = "
      "'2048:4'\n";

  static reside::Mesh load(const std::string& more) {
    return device().load(test_program("c_served.c", 2, 2, kWindows + more), {},
                         reside::Seconds(100));
  }

  static unsigned runs(const reside::Mesh& mesh, std::size_t index) {
    return mesh.view().get<unsigned>(kRuns + 4 * index);
  }

  static void await_runs(const reside::Mesh& mesh, const reside::Service& service,
                         std::size_t index, unsigned count) {
    for (int i = 0; i < 20'000 && runs(mesh, index) < count; ++i)
      service.wait_for(reside::Seconds(5e-3));
    EXPECT_GE(runs(mesh, index), count);
  }
};

TEST_P(CServed, ABatchHasATaskForEachIndex) {
  for (const auto& [fanout, more] : {std::pair{1U, "policy = 'continuous'"},
                                     {5, "policy = 'periodic'\nhz = 2000"},
                                     {5, "policy = 'continuous'\nin_flight = 'free'"}}) {
    reside::Mesh mesh = load(fmt::format("fanout = {0}\nparam = {0}\n{1}", fanout, more));
    const reside::Service service = mesh.repeat();
    for (unsigned index = 0; index < fanout; ++index) await_runs(mesh, service, index, 60);
    EXPECT_THAT(
        message_of([&] {
          mesh.upgrade(test_program("c_served.c", 1, 2, "policy = 'continuous'\nfanout = 2"));
        }),
        HasSubstr("can't change while"));
    service.stop();
    unsigned least = ~0U;
    for (unsigned index = 0; index < fanout; ++index) least = std::min(least, runs(mesh, index));
    EXPECT_EQ(service.counts().runs, least) << more;
    EXPECT_EQ(runs(mesh, fanout), 0);
    EXPECT_EQ(mesh.view().get<unsigned>(kWrong), 0) << more;
  }
}

TEST_P(CServed, OnlyAFreeBatchGoesOnBesideASlowTask) {
  for (const bool is_free : {false, true}) {
    reside::Mesh mesh =
        load(fmt::format("fanout = 2\nparam = 2\npolicy = 'continuous'\nin_flight = '{}'",
                         is_free ? "free" : "batch"));
    mesh.view().set(kHeld, 1U);
    const reside::Service service = mesh.repeat();
    await_runs(mesh, service, 0, is_free ? 20 : 1);
    service.wait_for(reside::Seconds(0.05));
    EXPECT_EQ(runs(mesh, 0) == 1, !is_free);
    EXPECT_EQ(service.counts().runs, 0);
    mesh.view().set(kHeld, 0U);
    await_runs(mesh, service, 1, 3);
  }
}

TEST_P(CServed, EachRequestGetsItsOwnResponse) {
  reside::Mesh mesh = load("");
  EXPECT_EQ(mesh.request(""), "");
  EXPECT_EQ(mesh.request(std::string("a\0\xff", 3)), std::string("\xff\0a", 3));
  EXPECT_THAT(message_of([&] { mesh.request("?"); }), HasSubstr("returned 42"));
  EXPECT_THAT(message_of([&] { mesh.request(std::string(201, 'x')); }),
              HasSubstr("at most 200 bytes"));
  {
    const auto ask = [&](char letter) {
      for (std::size_t length = 0; length < 200; length += 7)
        EXPECT_EQ(mesh.request("<" + std::string(length, letter)),
                  std::string(length, letter) + "<");
    };
    const std::array<std::jthread, 2> callers{std::jthread(ask, 'a'), std::jthread(ask, 'b')};
    for (int i = 0; i < 3; ++i) mesh.upgrade(reside::Constants{});
  }
  EXPECT_THAT(message_of<reside::Fault>([&] { mesh.request("!"); }),
              HasSubstr(fmt::format("c_served.c:{}", marked_line("c_served.c", "respond"))));
  mesh.upgrade(test_program("c_served.c", 2, 2));
  EXPECT_THAT(message_of([&] { mesh.request("a"); }), HasSubstr("takes no requests"));
  EXPECT_THAT(message_of([&] { mesh.run_jobs(0, 1); }), HasSubstr("runs no jobs"));
}

TEST_P(CServed, EachItemOfAJobGetsThreeAttemptsAndItsRecord) {
  reside::Mesh mesh = load("policy = 'job'\nfanout = 64\njob_base = 0");
  for (const std::uint64_t first : {std::uint64_t{0}, (std::uint64_t{7} << 32) - 70}) {
    const std::vector<reside::JobResult> results = mesh.run_jobs(first, 200);
    ASSERT_EQ(results.size(), 200);
    for (std::uint64_t item = first; const reside::JobResult& job : results) {
      const unsigned failures = item < 16 ? item % 4 : 0;
      EXPECT_EQ(std::tuple(job.item, job.attempts, job.failed),
                std::tuple(item, std::min(failures + 1, 3U), failures == 3));
      EXPECT_EQ(job.result, job.failed ? ~0U : item % 1000);
      EXPECT_EQ(job.record + job.payload,
                job.failed ? "" : std::string(reinterpret_cast<const char*>(&item), 8) + "abcd");
      ++item;
    }
  }
  EXPECT_THAT(mesh.run_jobs(5, 0), testing::IsEmpty());
  EXPECT_THAT(message_of([&] { mesh.run_jobs(~0ULL, 2); }), HasSubstr("below 2^64"));
  EXPECT_THAT(message_of([&] { mesh.run_jobs(0, ~0ULL); }), HasSubstr("at most"));
  EXPECT_THAT(message_of([&] { mesh.repeat(); }), HasSubstr("run_jobs"));
  EXPECT_THAT(message_of([] { load("policy = 'job'").run_jobs(~0U, 2); }),
              HasSubstr("needs job_base"));
}

TEST_P(CServed, TheCommandSendsRequestsAndItems) {
  const TemporaryFolder folder;
  fs::copy(repository() / "tests/programs/c_served.c", folder.path());
  reside::detail::write_file(folder.path() / "program.toml",
                             std::string(kWindows) + "policy = 'job'\nnodes = 2\nwarps = 2");
  const auto run = [&](std::vector<std::string> words) {
    words.insert(words.begin(), {"reside", "run", folder.path(), "--device", GetParam()});
    return run_command(words);
  };
  const Finished good = run({"--request", "live", "--items", "0x20-33"});
  EXPECT_EQ(good.status, 0) << good.err;
  EXPECT_THAT(good.out,
              HasSubstr("response: evil\nitem 32 = 32, record 2000000000000000\nitem 33 = 33"));
  const Finished failed = run({"--items", "2-3", "--json"});
  EXPECT_EQ(failed.status, 1);
  EXPECT_THAT(failed.err, HasSubstr("item 3 of"));
  EXPECT_EQ(nlohmann::json::parse(failed.out)["items"][0]["payload"], "61626364");
  EXPECT_GT(nlohmann::json::parse(run({"--seconds", "0.1", "--json"}).out)["runs"], 0);
  for (const char* items : {"3-2", "-1", "1-", "x"})
    EXPECT_EQ(run({"--items=" + std::string(items)}).status, 2) << items;
}

DEVICE_SUITE(CServed);

}  // namespace
