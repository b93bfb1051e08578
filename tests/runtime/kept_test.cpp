#include "support.hpp"

namespace {

class Kept : public OnEachDevice {
 protected:
  static constexpr unsigned kCount = 1001;  // Neither size is a multiple of anything.

  static reside::Program program(const std::string& sizes = "kept_bytes = 4004\n") {
    return inline_program(R"(#include <reside/program.hpp>
RESIDE_TASK(step)(reside::Grid& grid, unsigned count) {
  reside::Node& node = grid.node();
  const auto kept = node.kept<unsigned>(count);
  const auto shared = node.shared<unsigned>(25);
  for (const unsigned i : node.range(25U)) shared[i] = ~0U;
  uint64_t before = 0;
  for (const unsigned i : node.range(count)) {
    before += kept[i];
    kept[i] += i * (node.index() + 1);
  }
  return grid.sum(before);
})",
                          "nodes = 3\nwarps = 2\nshared_bytes = 100\n" + sizes);
  }

  static std::uint64_t steps_before(reside::Mesh& mesh) {
    constexpr std::uint64_t kEachStep = std::uint64_t{kCount} * (kCount - 1) / 2 * (1 + 2 + 3);
    const auto sum = mesh.submit("step", kCount).wait().as<std::uint64_t>();
    EXPECT_EQ(sum % kEachStep, 0);
    return sum / kEachStep;
  }
};

TEST_P(Kept, StartsAsZerosAndLastsThroughParkingAndLaunches) {
  reside::Mesh mesh = device().load(program());
  reside::Mesh neighbour = device().load(program());
  EXPECT_EQ(steps_before(mesh), 0);
  EXPECT_EQ(steps_before(mesh), 1);
  mesh.park();
  EXPECT_EQ(steps_before(neighbour), 0);
  neighbour.park();
  EXPECT_EQ(steps_before(mesh), 2);
  mesh.launch(reside::Stream(), "step", kCount);
  EXPECT_EQ(steps_before(mesh), 4);
  mesh.reset();
  EXPECT_EQ(steps_before(mesh), 0);
}

TEST_P(Kept, IsBoundedByTheManifestAndTheChip) {
  reside::Mesh mesh = device().load(program());
  EXPECT_THAT(message_of([&] { mesh.submit("step", kCount + 1).wait(); }),
              AllOf(HasSubstr("kept_bytes"), HasSubstr(":4")));
  EXPECT_THAT(message_of([&] { device().load(program("kept_bytes = 262144")); }),
              HasSubstr("kept_bytes is 262144 and shared_bytes is 100"));
}

DEVICE_SUITE(Kept);

}  // namespace
