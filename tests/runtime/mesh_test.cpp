#include <cfenv>
#include <thread>

#include "reference.hpp"

namespace {

using reside::Seconds;

class Meshes : public OnEachDevice {
 protected:
  static reside::Program program() {
    return test_program("mesh", pick(5, 20), 2,
                        "view_bytes = 16\nscratch_bytes = 64\nshared_bytes = 200256\nparam = "
                        "7\ncounters = ['tasks', '', 'pairs']");
  }
  static reside::Mesh load() { return device().load(program()); }
  static void let_it_park() { std::this_thread::sleep_for(std::chrono::milliseconds(20)); }
};

TEST_P(Meshes, RunInitFirstAndNumberTicketsFromOne) {
  reside::Mesh mesh = load();
  EXPECT_EQ(mesh.view().get<std::uint64_t>(0), 1000);
  EXPECT_EQ(mesh.view().get<std::uint64_t>(8), 0);
  for (std::uint64_t number = 1; number < 4; ++number) {
    const reside::Ticket ticket = mesh.submit("ticket");
    EXPECT_EQ(ticket.number(), number);
    EXPECT_EQ(ticket.wait().as<std::uint64_t>(), number);
  }
  EXPECT_EQ(mesh.counters(),
            (std::map<std::string, std::uint64_t>{{"tasks", 3}, {"pairs", 3 * 64 * 2}}));
  EXPECT_EQ(mesh.submit("shape").wait().as<unsigned>(), 7'000'000 + mesh.nodes() * 64);
}

TEST_P(Meshes, FitTheDeviceByDefault) {
  reside::Program fitted = program();
  fitted.manifest().nodes.reset();
  fitted.manifest().shared_bytes = 0;
  EXPECT_EQ(device().load(fitted).nodes(), device().info().multiprocessors);
}

TEST_P(Meshes, PassArgumentsOfEveryType) {
  EXPECT_EQ(
      load().submit("mix", true, -128, 65535, -70000, 1ULL << 40, 0.5F, 0.25).wait().as<double>(),
      -128 + 65535 - 70000 + 0x1p40 + 0.75);
}

TEST_P(Meshes, RefuseArgumentsThatDoNotMatch) {
  reside::Mesh mesh = load();
  const auto words = device().allocate<std::uint32_t>(1);
  EXPECT_THAT(message_of([&] { mesh.submit("tciket"); }),
              AllOf(HasSubstr("no task \"tciket\""), HasSubstr("ticket(Node&) -> u64")));
  EXPECT_THAT(message_of([&] { mesh.submit("add_one", words); }),
              HasSubstr("add_one(Node&, Span<u32>, u32) takes 2 arguments, and got 1"));
  EXPECT_THAT(message_of([&] { mesh.submit("add_one", words, -1); }), HasSubstr("argument 2"));
  EXPECT_THAT(message_of([&] { mesh.submit("add_one", words, 1ULL << 32); }),
              HasSubstr("argument 2"));
  EXPECT_THAT(message_of([&] { mesh.submit("mix", true, 128, 0, 0, 0, 0, 0); }),
              HasSubstr("must fit i8"));
  EXPECT_THAT(message_of([&] { mesh.submit("add_one", words, 0.5); }),
              HasSubstr("must fit u32, and got 0.5"));
  EXPECT_THAT(message_of([&] { mesh.submit("add_one", words, words); }),
              HasSubstr("got a buffer of u32"));
  EXPECT_THAT(message_of([&] { mesh.submit("add_one", 1, 0); }), HasSubstr("must fit Span<u32>"));
  EXPECT_THAT(message_of([&] { mesh.submit("total", words); }),
              HasSubstr("must fit Span<const f32>, and got a buffer of u32"));
  if (on_gpu()) {
    EXPECT_THAT(
        message_of([&] { mesh.submit("total", reside::Device::open("cpu").allocate<float>(1)); }),
        HasSubstr("a buffer on cpu"));
  }
  EXPECT_EQ(mesh.submit("ticket").number(), 1);
}

TEST_P(Meshes, OrderGridTasksAgainstAllOthers) {
  reside::Mesh mesh = load();
  const auto words = device().allocate<std::uint32_t>(50);
  std::vector<reside::Ticket> totals;
  for (unsigned round = 0; round < 100; ++round) {
    for (unsigned at = 0; at < round % 50; ++at) mesh.submit("add_one", words, at);
    totals.push_back(mesh.submit("drain_words", words));
  }
  for (unsigned round = 0; round < 100; ++round)
    EXPECT_EQ(totals[round].wait().as<unsigned>(), round % 50);
}

TEST_P(Meshes, LoseNoTaskFromManyThreadsAroundParking) {
  reside::Mesh mesh = load();
  const unsigned each = pick(1500, 50'000);
  std::vector<std::jthread> threads;
  for (unsigned seed = 0; seed < 4; ++seed) {
    threads.emplace_back([&, seed] {
      std::mt19937 random(seed);
      for (unsigned done = 0; done < each; done += each / 50) {
        std::vector<reside::Ticket> tickets;
        while (tickets.size() < each / 50) tickets.push_back(mesh.submit("ticket"));
        for (const reside::Ticket& ticket : tickets)
          ASSERT_EQ(ticket.wait().as<std::uint64_t>(), ticket.number());
        std::this_thread::sleep_for(std::chrono::microseconds(random() % 12'000));
      }
    });
  }
  threads.clear();
  EXPECT_EQ(mesh.counters().at("tasks"), 4 * each);
}

TEST_P(Meshes, KeepTheirStateThroughParkingAndApartFromEachOther) {
  reside::Mesh first = load();
  reside::Mesh second = load();
  for (unsigned round = 1; round < 4; ++round, let_it_park()) {
    EXPECT_EQ(first.submit("accumulate", 5).wait().as<unsigned>(), 5 * round);
    EXPECT_EQ(second.submit("accumulate", 3).wait().as<unsigned>(), 3 * round);
    EXPECT_EQ(first.submit("variable").wait().as<unsigned>(), round);
    EXPECT_EQ(second.submit("variable").wait().as<unsigned>(), round);
  }
}

TEST_P(Meshes, TakeTurnsWhenEachFillsTheDevice) {
  reside::Program full = program();
  full.manifest().nodes = pick(3U, device().info().multiprocessors);
  std::vector<reside::Mesh> meshes;
  for (int i = 0; i < 2; ++i) meshes.push_back(device().load(full));
  std::vector<reside::Ticket> tickets;
  for (int i = 0; i < 40; ++i) tickets.push_back(meshes[i % 2].submit("shape"));
  for (const reside::Ticket& ticket : tickets)
    EXPECT_EQ(ticket.wait().as<unsigned>(), 7'000'000 + meshes[0].nodes() * 64);
}

TEST_P(Meshes, SeeWhatTheHostWroteBetweenTasks) {
  reside::Mesh mesh = load();
  auto x = device().allocate<float>(1000);
  for (int round = 1; round < 50; ++round) {
    x.upload(std::vector<float>(1000, static_cast<float>(round)));
    mesh.view().set<std::uint64_t>(0, round);
    EXPECT_EQ(mesh.submit("total", x).wait().as<float>(), 1000 * round);
    EXPECT_EQ(mesh.submit("read_view", 0).wait().as<int>(), round);
  }
}

TEST_P(Meshes, ServeBuffersWhileBusyAndKeepThemAlive) {
  reside::Mesh mesh = load();
  const reside::Ticket held = mesh.submit("hold");
  EXPECT_FALSE(held.wait_for(Seconds(0.01)));
  const reside::Ticket total =
      mesh.submit("total", device().upload(std::vector<float>(1 << 16, 2)));
  EXPECT_EQ(device().upload(std::vector<float>(1 << 16, 5)).download().back(), 5);
  EXPECT_FALSE(total.wait_for(Seconds(0)));
  mesh.view().set<std::uint32_t>(8, 1);
  EXPECT_EQ(total.wait().as<float>(), 1 << 17);
  EXPECT_TRUE(held.wait_for(Seconds(0)));
}

TEST_P(Meshes, StopTheirTasksWhenClosed) {
  std::optional<reside::Mesh> mesh = load();
  mesh->set_deadline(Seconds(60));
  const reside::Ticket ended = mesh->submit("ticket");
  const reside::Ticket held = mesh->submit("hold");
  mesh->submit("shape");
  ended.wait();
  mesh->close();
  mesh.reset();
  EXPECT_EQ(ended.wait().as<int>(), 1);
  EXPECT_THAT(message_of([&] { held.wait(); }), HasSubstr("closed before the task ended"));
}

TEST_P(Meshes, ComputeIeeeBits) {
  reside::Mesh mesh = load();
  std::mt19937_64 random(4);
  for (const auto mix : {reference::Mix::ordinary, reference::Mix::subnormal}) {
    const auto in = reference::draw_many<float>(mix, 1002, random);
    std::vector<float> expected;
    for (std::size_t i = 0; i < 1000; ++i) {
      expected.insert(expected.end(),
                      {in[i] * in[i + 1] + in[i + 2], in[i] / in[i + 1], std::sqrt(std::abs(in[i])),
                       std::fma(in[i], in[i + 1], in[i + 2])});
    }
    const auto out = device().allocate<float>(expected.size());
    const auto input = device().upload(in);
    // The caller's floating-point mode must not reach the nodes that its submit wakes.
    let_it_park();
    std::fesetround(FE_UPWARD);
    const reside::Ticket ticket = mesh.submit("arithmetic", input, out);
    std::fesetround(FE_TONEAREST);
    ticket.wait();
    EXPECT_EQ(bits_of(out.download()), bits_of(expected));
  }
}

TEST_P(Meshes, GiveTheLimitWhenTheyDoNotFit) {
  const auto refusal = [](auto change) {
    reside::Program changed = program();
    change(changed.manifest());
    return message_of([&] { device().load(changed); });
  };
  EXPECT_THAT(refusal([](auto& m) { m.nodes = 4000, m.warps = 32; }),
              testing::ContainsRegex("4000 nodes don't fit on .*at most [0-9]+ resident"));
  EXPECT_THAT(refusal([](auto& m) { m.nodes = 5000; }), HasSubstr("from 1 to 4096"));
  EXPECT_THAT(refusal([](auto& m) { m.warps = 0; }), HasSubstr("from 1 to 32"));
  EXPECT_THAT(refusal([](auto& m) { m.shared_bytes = 1 << 20; }),
              testing::ContainsRegex("shared_bytes is 1048576.*at most [0-9]+"));
  EXPECT_THAT(refusal([](auto& m) { m.scratch_bytes = 1ULL << 50; }),
              HasSubstr("scratch_bytes needs"));
  EXPECT_THAT(message_of([] { device().allocate<double>(~0ULL / 4); }), HasSubstr("can't have"));
}

TEST_P(Meshes, CheckTheHostsAccesses) {
  reside::Mesh mesh = load();
  EXPECT_THAT(message_of([&] { mesh.view().get<std::uint64_t>(16); }),
              HasSubstr("outside the view"));
  EXPECT_THAT(message_of([&] { mesh.view().set<std::uint32_t>(2, 1); }),
              HasSubstr("multiple of 4"));
  EXPECT_THAT(message_of([&] { device().allocate<int>(2).upload(std::vector<int>(3)); }),
              HasSubstr("outside a buffer"));
  EXPECT_THAT(message_of([&] { mesh.set_deadline(Seconds(0)); }), HasSubstr("above 0"));
}

DEVICE_SUITE(Meshes);

}  // namespace
