// A fixture for tests/programs/tasks.cpp.
#pragma once

#include <thread>

#include "runtime/internals.hpp"
#include "support.hpp"

using reside::Seconds;
using reside::Ticket;
using reside::detail::MeshMode;

constexpr std::size_t kInits = 8;

class OnTasks : public OnEachDevice {
 protected:
  static unsigned nodes() { return pick(5, 20); }

  static reside::Program program(unsigned count = nodes(), unsigned warps = 1) {
    return test_program("tasks", count, warps,
                        "view_bytes = 16\nscratch_bytes = 4\ncounters = ['tasks', 'squares']");
  }

  static reside::Mesh load(const reside::Program& chosen = program(), const MeshMode& mode = {}) {
    return reside::detail::Internals::load(device(), chosen, {}, Seconds(30), mode);
  }

  /// Submits a task that runs until `release`, and waits until it has started.
  static Ticket hold(reside::Mesh& mesh, const char* task,
                     const reside::TaskOptions& options = {}) {
    mesh.view().set<std::uint64_t>(0, 0);
    return started(mesh, mesh.submit(options, task));
  }

  static Ticket started(reside::Mesh& mesh, const Ticket& ticket) {
    while (mesh.view().get<std::uint32_t>(4) == 0 && !ticket.wait_for(Seconds(1e-3))) {
    }
    return ticket;
  }

  static void release(reside::Mesh& mesh) { mesh.view().set<std::uint32_t>(0, 1); }

  static std::string end_of(const Ticket& ticket) {
    try {
      ticket.wait();
      return "result";
    } catch (const reside::Cancelled&) {
      return "cancelled";
    } catch (const reside::Fault&) {
      return "fault";
    }
  }

  /// Keeps a mesh from ever being idle, until it is destroyed.
  static std::jthread keep_busy(reside::Mesh& mesh) {
    mesh.set_park_delay(Seconds(30));
    mesh.submit("where").wait();
    return std::jthread([&](const std::stop_token& stop) {
      const auto end = std::chrono::steady_clock::now() + Seconds(30);
      while (!stop.stop_requested()) {
        ASSERT_LT(std::chrono::steady_clock::now(), end) << "something waited for the busy mesh";
        const Ticket ticket = mesh.submit("echo", 5);
        ASSERT_EQ(ticket.wait().as<std::uint64_t>(), 5 ^ ticket.number());
      }
    });
  }
};
