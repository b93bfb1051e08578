// A forked child, which has its parent's locks and none of its threads.
#include <sys/wait.h>

#include "task_support.hpp"

namespace {

class Forks : public OnTasks {
 protected:
  /// The child's wait status, which is 0 if `succeeds` returned true in time.
  template <class Child>
  static int in_child(const Child& succeeds) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(30);
      bool good = false;
      message_of([&] { good = succeeds(); });
      _exit(good ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    return status;
  }
};

TEST_P(Forks, LoadInTheChildWhileAnotherThreadLoadsAndCloses) {
  load();
  const std::jthread loader([](const std::stop_token& stop) {
    while (!stop.stop_requested()) load().submit("increment", device().allocate<unsigned>(1));
  });
  const auto child = [] {
    if (on_gpu()) return message_of([] { load(); }).find("after a fork") != std::string::npos;
    const auto words = device().allocate<unsigned>(1);
    load().submit("increment", words);
    return words.download()[0] == 1;
  };
  for (int round = 0; round < pick(40, 5); ++round) ASSERT_EQ(in_child(child), 0);
}

TEST_P(Forks, RefuseTheParentsMeshInTheChild) {
  std::optional mesh = load();
  const auto ready = device().allocate<unsigned>(1);
  const auto pending = device().allocate<unsigned>(1);
  mesh->submit("increment", ready).wait();
  const Ticket held = started(*mesh, mesh->submit("hold_and_increment", pending));
  const auto refused = [](const auto& action) {
    return message_of(action).find("after a fork") != std::string::npos;
  };
  EXPECT_EQ(in_child([&] {
              const bool good = refused([&] { mesh->submit("where"); }) &&
                                refused([&] { mesh->reset(); }) && refused([&] { held.wait(); }) &&
                                refused([&] { pending.download(); }) &&
                                (on_gpu() || ready.download()[0] == 1);
              mesh.reset();
              return good;
            }),
            0);
  release(*mesh);
  EXPECT_EQ(pending.download()[0], 1);
}

DEVICE_SUITE(Forks);

}  // namespace
