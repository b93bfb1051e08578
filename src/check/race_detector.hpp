// Finds two accesses to a place, one a write, that nothing orders under the PTX memory model.
//
// Node tasks that may run side by side count as different nodes of one grid, though a check runs
// them one after another.
#pragma once

#include <bit>
#include <optional>
#include <unordered_map>

#include "backend/cpu/code_range.hpp"
#include "backend/cpu/fiber_thread.hpp"
#include "check/histories.hpp"

namespace reside::detail {

struct Race {
  /// What came closest to ordering them.
  enum class Lack { nothing_between, relaxed_sum, relaxed_read, fence_for_host };

  const void* at;
  PastAccess first;
  PastAccess second;  ///< For the host, only the same as `first`.
  Lack lack;
};

class RaceDetector {
 public:
  /// All earlier accesses are ordered before all later ones.
  void restart(CodeRange code);

  /// Starts the next nodes. They come after the ends of the earlier nodes `after`, and have none of
  /// their `own` memory.
  void start_nodes(u32 count, u32 threads, std::span<const u32> after, std::span<const u8> own);
  u32 first_node() const { return first_node_; }

  void barrier(const FiberThread& last, CpuMeeting kind);
  void fence(const FiberThread& thread, MemoryOrder order, Scope scope);
  void atomic(const FiberThread& thread, const CpuAtomic& atomic, CpuCaller caller, bool in_view);

  /// A node tells the host, or the node that will, that its task has ended.
  void complete(const FiberThread& thread);

  [[gnu::always_inline]] void access(const FiberThread& thread, const void* at, usize bytes,
                                     AccessKind kind, CpuCaller caller) {
    const ModelThread& model = model_of(thread);
    const Source source{hash(caller), model.id << 3 | static_cast<u32>(kind),
                        thread.notes.sums_sent, model.since};
    Recent& recent =
        recent_[(source.calls + source.who * (kMixer / 3)) * kMixer >> (64 - kRecentBits)];
    if (recent.source != source) [[unlikely]]
      renew(recent, source, thread, kind, caller);
    const auto address = reinterpret_cast<usize>(at);
    History* const word = bytes == 4 ? shadow_.word(address) : nullptr;
    if (word != nullptr && *word == recent.before) {
      *word = recent.after;
    } else {
      apply(recent, thread, address, bytes);
    }
  }

  /// The first. Nothing is watched after it.
  const std::optional<Race>& race() const { return race_; }

  u32 number_of(CpuCaller caller);
  const Backtrace& backtrace(u32 number) const { return backtraces_[number]; }

 private:
  static constexpr u64 kMixer = 0x9e3779b97f4a7c15;
  static constexpr unsigned kRecentBits = 9;  ///< So that both tables stay in a core's cache.

  /// A thread's accesses from one place in the code are alike within an epoch.
  struct Source {
    bool operator==(const Source&) const = default;

    u64 calls;
    u32 who;  ///< The thread, and the kind of access.
    u32 sums_sent;
    Time since;
  };

  /// They also mostly find places with the same history.
  struct Recent {
    Source source{};
    u32 access = 0;
    History before{};
    History after{};
  };

  struct Step {
    u32 access = 0;
    History before{};
    History after{};
  };

  /// A node's latest writes, which its task's end must publish.
  struct Written {
    std::optional<PastAccess> any;
    std::optional<PastAccess> view;
  };

  template <class Visit>
  void walk(CpuCaller caller, Visit visit) const {
    for (unsigned depth = 0; depth < Backtrace().size() && code_.contains(caller.at); ++depth) {
      visit(depth, caller.at);
      caller = {caller.frame[1],
                reinterpret_cast<const usize*>(caller.frame[0])};  // NOLINT(*-to-ptr)
    }
  }

  u64 hash(CpuCaller caller) const {
    u64 mixed = 0;
    walk(caller, [&](unsigned /*depth*/, usize at) { mixed = std::rotl(mixed, 19) + at; });
    return mixed;
  }

  ModelThread& model_of(const FiberThread& thread) { return nodes_[thread.node][thread.thread]; }
  void renew(Recent& recent, Source source, const FiberThread& thread, AccessKind kind,
             CpuCaller caller);
  void apply(Recent& recent, const FiberThread& thread, usize address, usize bytes);
  void step(Recent& recent, History history, const FiberThread& thread, usize address);
  void forget_numbers();

  CodeRange code_;
  MemoryModel model_;
  Histories histories_;
  Histories spare_;
  ShadowMemory<History> shadow_;
  std::size_t collect_at_ = 0;
  std::vector<std::vector<ModelThread>> nodes_;  ///< Those that are running.
  std::vector<Written> written_;
  std::vector<Clock> ends_;  ///< Of the earlier ones.
  u32 first_node_ = 0;
  std::vector<Recent> recent_ = std::vector<Recent>(1 << kRecentBits);
  std::vector<Step> steps_ = std::vector<Step>(1 << kRecentBits);
  std::unordered_map<u64, u32> backtrace_numbers_;
  std::vector<Backtrace> backtraces_;
  std::optional<Race> race_;
};

}  // namespace reside::detail
