// The memory behind a buffer, and the record of which tasks use it.
//
// Buffers may share memory, as slices of one array do, so the record is kept by address. Each
// distinct footprint is a Region, which knows the regions that overlap it. A submit then
// looks only at its own buffers, however many other tasks are pending. All devices of a process
// share one address space, so there is one table of regions, under one lock.
#pragma once

#include <mutex>
#include <set>

#include "backend/backend.hpp"
#include "runtime/strides.hpp"
#include "support/fork.hpp"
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

  /// Set on a thread of Reside's own, whose catching a fault shows it to no caller.
  static inline thread_local bool in_background = false;

  [[noreturn]] void raise() {
    if (!in_background) raised_ = true;
    throw Fault(fault_);
  }
  const char* message() const { return fault_.what(); }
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

struct AddressRange {
  auto operator<=>(const AddressRange&) const = default;
  bool overlaps(const AddressRange& other) const { return begin < other.end && other.begin < end; }

  std::uintptr_t begin;
  std::uintptr_t end;
};

/// A fault, and memory that was given to a task which it ended.
struct Damage {
  bool operator==(const Damage&) const = default;

  AddressRange range;
  std::shared_ptr<SharedFault> fault;
};

/// The place in line of a MemoryWait.
struct Reservation {
  u64 number;
  Usage usage;
  OwningProcess process{};
};

/// `region_lock()` guards every region.
struct Region {
  template <class Visit>
  void with_overlaps(const Visit& visit) {
    visit(*this);
    if (overlaps.empty()) return;
    for (Region* other : overlaps) visit(*other);
  }

  /// The usual case, in which no other mesh has a part.
  bool concerns_only(const Engine* engine) const {
    return uses.size() == 1 && uses[0].key == engine && overlaps.empty() && damages.empty() &&
           reservations.empty();
  }

  MeshUse* find_use(const Engine* engine) {
    for (MeshUse& use : uses) {
      if (use.key == engine) return &use;
    }
    return nullptr;
  }

  MeshUse& use_by(Engine& engine) {
    MeshUse* found = find_use(&engine);
    return found != nullptr ? *found : add_use(engine);
  }

  MeshUse& add_use(Engine& engine);
  void add_damage(const Damage& damage);
  void drop_forgotten_damages();

  std::vector<MeshUse> uses;
  std::vector<Damage> damages;  ///< Each overlaps the region.
  std::vector<Reservation> reservations;
  std::set<Region*> overlaps;
  AddressRange range{};
  unsigned storages = 0;
};

/// Makes copies from the region's memory raise the fault. It takes the lock.
void add_damage(Region& region, const std::shared_ptr<SharedFault>& fault);

/// It comes after every other lock.
SpinLock& region_lock();

/// What the copies of a buffer share. A slice has its own, with the same `memory`.
class Storage {
 public:
  /// Memory that is not known to be the device's takes a slower fence at a task's end.
  Storage(Backend& backend, void* address, Axes axes, const Geometry& geometry,
          BorrowOptions memory);
  ~Storage();
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;

  Backend& backend() const { return backend_; }
  void* address() const { return address_; }
  Axes axes() const { return axes_; }
  const Geometry& geometry() const { return geometry_; }
  const BorrowOptions& memory() const { return memory_; }

  std::span<std::byte> footprint() const {
    return {static_cast<std::byte*>(address_) + geometry_.lowest, geometry_.footprint};
  }

  /// Null if it has no bytes.
  Region* region() const { return region_; }

 private:
  Backend& backend_;
  void* address_;
  Region* region_ = nullptr;
  Geometry geometry_;
  BorrowOptions memory_;
  Axes axes_;  ///< In one of the next two.
  std::array<Axis, 5> few_axes_;
  std::vector<Axis> many_axes_;
};

}  // namespace reside::detail
