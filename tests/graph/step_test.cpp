#include <reside/step.hpp>

#include "graph/step/images.hpp"
#include "support.hpp"

namespace {

using reside::graph::Network;

std::vector<std::byte> as_stored(const std::vector<float>& values) {
  const auto bytes = std::as_bytes(std::span(values));
  return {bytes.begin(), bytes.end()};
}

/// total += w * softmax(x), where row i of w is all i. So the output, a copy of total, grows by i.
Network running_total() {
  constexpr auto kFloat = reside::Scalar::f32;
  std::vector<float> w;
  for (int row = 0; row < 70; ++row) w.insert(w.end(), 4, row);
  return {{{"input", kFloat, {1, 1, 4}},
           {.op = "state",
            .shape = {1, 1, 70},
            .integers = {5},
            .bytes = as_stored(std::vector<float>(70))},
           {.op = "weight", .shape = {1, 70, 4}, .name = "w", .bytes = as_stored(w)},
           {"softmax", kFloat, {1, 1, 4}, {0}},
           {"product", kFloat, {1, 1, 70}, {3, 2}},
           {"add", kFloat, {1, 1, 70}, {1, 4}},
           {"neg", kFloat, {1, 1, 70}, {1}}},
          {5, 6}};
}

class Steps : public OnEachDevice {};

TEST_P(Steps, KeepTheirStateAcrossKindsOfCall) {
  reside::Step step(device(), running_total(), {.nodes = 3, .resident = true});
  const std::vector<float> x(8, 2);
  std::vector<float> y(70);
  std::vector<float> before(70);
  step({std::span(x).first(4)}, {y, before});
  EXPECT_EQ(y[69], 69);

  const auto both = device().allocate<float>(140);
  std::vector<float> earlier(140);
  step.run(2, std::array{reside::Step::Input(x)},
           std::array{reside::Step::Output(both), reside::Step::Output(earlier)});
  EXPECT_EQ(both.download()[139], 3 * 69);
  EXPECT_EQ(earlier[69], -69);
  for (int call = 4; call < pick(50, 50'000); ++call) {
    step({std::span(x).first(4)}, {y, before});
    ASSERT_EQ(y[69], call * 69);
  }
  EXPECT_THAT(message_of([&] { step({x}, {y, before}); }),
              HasSubstr("input 0 has 8 elements, and must have 4"));

  step.set_weights({{"w", std::vector<float>(280, 0.5F)}});
  step.reset();
  step({device().upload(std::span(x).first(4))}, {y, before});
  EXPECT_THAT(y, testing::Each(0.5F));
}

DEVICE_SUITE(Steps);

TEST(StepFiles, AreRefusedIfCutOrAltered) {
  const reside::Device cpu = reside::Device::open("cpu");
  const TemporaryFolder folder;
  const fs::path file = folder.path() / "total.reside";
  reside::Step(cpu, running_total()).save(file);
  const std::string whole = reside::detail::read_file(file, 1 << 20);
  EXPECT_EQ(whole, reside::detail::read_file(repository() / "tests/graph/total-1.reside", 1 << 20));
  const auto loading = [&](const std::string& bytes) {
    reside::detail::write_file(file, bytes);
    return message_of([&] { reside::Step::load(cpu, file); });
  };
  EXPECT_EQ(loading(whole), "(nothing was thrown)");
  for (std::size_t at = 0; at < whole.size(); at += 37) {
    EXPECT_THAT(loading(whole.substr(0, at)), HasSubstr("total.reside"));
    EXPECT_THAT(loading(std::string(whole).replace(at, 1, 1, whole[at] ^ 1)),
                HasSubstr("total.reside"));
  }
  EXPECT_THAT(loading(std::string(whole).replace(12, 1, "2")), HasSubstr("has version 2"));
}

TEST(Networks, AreRefusedIfInconsistent) {
  const auto refusal = [](const Network::Tensor& last) {
    Network network = running_total();
    network.tensors.back() = last;
    return message_of([&] { reside::Step(reside::Device::open("cpu"), network); });
  };
  EXPECT_THAT(refusal({.op = "x); abort(", .inputs = {1}}), HasSubstr("no such operation"));
  EXPECT_THAT(refusal({.op = "neg", .inputs = {6}}), HasSubstr("doesn't come before"));
  EXPECT_THAT(refusal({.op = "view", .shape = {36}, .inputs = {1}, .integers = {0, 2}}),
              HasSubstr("reaches outside"));
  EXPECT_THAT(refusal({.op = "add", .shape = {70}, .inputs = {0, 1}}), HasSubstr("another size"));
}

TEST(StepCheck, FindsNoRace) {
  namespace step = reside::graph::step;
  const Network network = running_total();
  const step::Fusion fusion(network);
  const auto placement =
      step::Placement::choose(fusion, {"gpu", "", "", 4, 1 << 30, 1 << 16}, {.nodes = 4});
  const step::Listing listing(fusion, placement);
  const auto tasks = [&](reside::Trial& trial) {
    const reside::Device& cpu = trial.device();
    const std::array ports{cpu.upload(std::vector<float>(12, 1)), cpu.allocate<float>(210),
                           cpu.allocate<float>(210)};
    for (unsigned i = 0; i < 3; ++i)
      trial.mesh().view().set(8 * (listing.addresses + i),
                              std::bit_cast<std::uint64_t>(ports[i].address()));
    trial.run("passes", step::Order{1, 0, 3, 0, 1},
              cpu.upload(step::pack_images(fusion, placement, listing)),
              cpu.upload(step::pack_memory(fusion)),
              cpu.allocate<std::uint64_t>(fusion.board_words));
    EXPECT_EQ(ports[1].download()[209], 3 * 69);
  };
  const reside::CheckReport report =
      reside::check(listing.program, tasks,
                    {.device = "cpu", .schedules = 3, .constants = {}, .any_order = {"view"}});
  EXPECT_TRUE(report.passed()) << report.finding->message;
}

}  // namespace
