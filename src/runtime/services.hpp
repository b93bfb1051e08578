// The thread that keeps a mesh's services going, a round of slices at a time.
#pragma once

#include <thread>

#include "runtime/running_service.hpp"

namespace reside::detail {

class MeshVersions;

class Services {
 public:
  explicit Services(MeshVersions& mesh) : mesh_(mesh) {}

  /// As RunningService's constructor.
  Service start(std::string_view task, std::span<const Argument> arguments,
                std::optional<double> hz);

  /// Throws Error unless all can go on in that version.
  void require_fit(const Engine& engine);

  /// No round starts after the first. The second waits for the present one, and ends all services.
  void ask_to_end();
  void await_end();

 private:
  using Shared = std::shared_ptr<RunningService>;

  void run();
  void show_all();
  void run_round(const std::vector<Shared>& round);
  void remove(const Shared& service, std::exception_ptr error = nullptr);

  MeshVersions& mesh_;
  Engine::Clock::time_point parked_at_ = Engine::Clock::now();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Shared> all_;
  bool is_ending_ = false;
  std::mutex join_mutex_;
  std::thread thread_;  ///< Starts with the first service.
};

}  // namespace reside::detail
