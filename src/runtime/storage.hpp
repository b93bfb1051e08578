// The memory behind a buffer, and the record of which tasks use it.
//
// Buffers may share memory, as slices of one array do, so the record is kept by address. Each
// distinct range of addresses is a Region, which knows the regions that overlap it. A submit then
// looks only at its own buffers, however many other tasks are pending. All devices of a process
// share one address space, so there is one table of regions, under one lock.
#pragma once

#include <mutex>
#include <set>

#include "backend/backend.hpp"
#include "support/spin_lock.hpp"

namespace reside::detail {

class Engine;

/// How a task uses a buffer, as a number below kUsages.
using Usage = unsigned;
constexpr Usage kWrites = 1;
constexpr Usage kConcurrent = 2;  ///< TaskOptions::concurrent.
constexpr Usage kUsages = 4;

/// Whether two tasks that share memory must run in the order of their calls.
constexpr bool conflict(Usage a, Usage b) {
  return ((a | b) & kWrites) != 0 && (a & b & kConcurrent) == 0;
}

/// A mesh's fault, which the buffers of the tasks that it ended also refer to.
class SharedFault {
 public:
  explicit SharedFault(Fault fault) : fault_(std::move(fault)) {}

  [[noreturn]] void raise() {
    raised_ = true;
    throw fault_;
  }
  bool raised() const { return raised_; }

  /// Its mesh is gone, so it is raised only if nobody has had it yet.
  void detach() { detached_ = true; }
  void forget() { detached_ = raised_ = true; }
  bool forgotten() const { return detached_ && raised_; }

 private:
  const Fault fault_;
  std::atomic<bool> raised_ = false;
  std::atomic<bool> detached_ = false;
};

/// One mesh's latest work on a region, for each Usage. 0 stands for none.
struct MeshUse {
  bool empty() const { return tasks == decltype(tasks){} && launches == decltype(launches){}; }
  bool operator==(const MeshUse& other) const {
    return key == other.key && tasks == other.tasks && launches == other.launches;
  }

  const Engine* key;  ///< The same as `engine`, and quicker to compare.
  std::weak_ptr<Engine> engine;
  std::array<u64, kUsages> tasks{};     ///< The ends of TaskQueue's chains of uses.
  std::array<u64, kUsages> launches{};  ///< The numbers of lone launches.
};

/// `region_lock()` guards every region.
struct Region {
  template <class Visit>
  void with_overlaps(const Visit& visit) {
    visit(*this);
    for (Region* other : overlaps) visit(*other);
  }

  MeshUse& use_by(Engine& engine);

  unsigned storages = 0;
  std::set<Region*> overlaps;
  std::vector<MeshUse> uses;
  std::shared_ptr<SharedFault> fault;  ///< Of a task that was given some of this memory.
};

/// It comes after every other lock.
SpinLock& region_lock();

/// What the copies of a buffer share.
class Storage {
 public:
  Storage(std::unique_ptr<Memory> memory, std::size_t bytes);
  ~Storage();
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;

  Memory& memory() const { return *memory_; }

  /// Null if it has no bytes.
  Region* region() const { return region_; }

 private:
  std::unique_ptr<Memory> memory_;
  std::size_t bytes_;
  Region* region_ = nullptr;
};

}  // namespace reside::detail
