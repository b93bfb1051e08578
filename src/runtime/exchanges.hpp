// A C program's requests and jobs, whose bytes pass through the view.
#pragma once

#include <mutex>
#include <reside/mesh.hpp>

namespace reside::detail {

class Engine;
class MeshVersions;

class Exchanges {
 public:
  explicit Exchanges(MeshVersions& mesh) : mesh_(mesh) {}

  /// As Mesh's. `mesh` is the handle of this one.
  std::string request(Mesh& mesh, std::string_view bytes);
  std::vector<JobResult> run_jobs(Mesh& mesh, std::uint64_t first, std::size_t count);

  /// Held for a request, a batch of jobs or an upgrade. It comes before the mesh's other locks.
  std::unique_lock<std::timed_mutex> lock();

 private:
  /// One attempt at each, as one batch. They have the same upper half.
  void attempt(Mesh& mesh, std::span<JobResult* const> jobs);

  struct Answers {
    std::shared_ptr<Engine> engine;
    std::vector<std::uint64_t> tickets;
    std::vector<std::uint32_t> results;
    std::unique_lock<std::mutex> no_change;  ///< So that no init task overwrites the view.
  };

  /// `prepare(engine)` writes to the view and adds tasks to `running_`, which this then runs.
  template <class Prepare>
  Answers run(Mesh& mesh, const Prepare& prepare);

  MeshVersions& mesh_;
  std::timed_mutex mutex_;
  Batch running_;
};

}  // namespace reside::detail
