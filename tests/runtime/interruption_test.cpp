// InterruptibleWaits, and the calls that wait without throwing.
#include "task_support.hpp"

namespace {
namespace interruption_test {

struct Interrupted {};

class Interruptions : public OnTasks {
 protected:
  static reside::InterruptibleWaits interrupt() {
    return reside::InterruptibleWaits([] { throw Interrupted(); });
  }
};

TEST_P(Interruptions, EndEachKindOfWaitAndLeaveTheTasks) {
  reside::Mesh mesh = load();
  reside::Mesh other = load();
  auto words = device().allocate<std::uint64_t>(2);
  const Ticket held = hold(mesh, "hold");
  const Ticket behind = mesh.submit({.after = {held}}, "stir", words, 0, 1);
  {
    const auto scope = interrupt();
    EXPECT_THROW(behind.wait(), Interrupted);
    EXPECT_THROW(mesh.drain(), Interrupted);
    EXPECT_THROW(mesh.upgrade(reside::Constants()), Interrupted);
    EXPECT_THROW(words.download(), Interrupted);
    EXPECT_THROW(other.submit("stir", words, 0, 1), Interrupted);
    const reside::InterruptibleWaits off(nullptr);
    EXPECT_EQ(behind.status(Seconds(0.08)), Ticket::Status::pending);
  }
  release(mesh);
  EXPECT_EQ(behind.status(Seconds::max()), Ticket::Status::done);
  EXPECT_EQ(other.submit("stir", words, 1, 0).number(), 1);
}

TEST_P(Interruptions, LetTheCheckUseTheMesh) {
  reside::Mesh mesh = load();
  const Ticket held = hold(mesh, "hold");
  const reside::InterruptibleWaits scope([&] { mesh.close(); });
  EXPECT_THAT(message_of([&] { mesh.upgrade(reside::Constants()); }), HasSubstr("closed"));
  EXPECT_EQ(held.status(), Ticket::Status::cancelled);
}

TEST_P(Interruptions, CancelTheTasksOfAMeshThatIsDestroyed) {
  std::optional<reside::Mesh> mesh = load();
  const Ticket held = hold(*mesh, "hold");
  const reside::MeshView view = mesh->view();
  const auto scope = interrupt();
  mesh.reset();
  EXPECT_EQ(end_of(held), "cancelled");
  EXPECT_NE(view.get<std::uint32_t>(4), 0);
}

TEST_P(Interruptions, StatusLeavesAFaultForFinish) {
  reside::Mesh mesh = load();
  EXPECT_EQ(mesh.submit("fail", 1, 0).status(Seconds::max()), Ticket::Status::faulted);
  EXPECT_THROW(mesh.finish(), reside::Fault);
  EXPECT_NO_THROW(mesh.finish());
  EXPECT_THROW(mesh.drain(), reside::Fault);
}

DEVICE_SUITE(Interruptions);

}  // namespace interruption_test
}  // namespace
