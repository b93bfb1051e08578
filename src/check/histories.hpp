// The accesses to a place that a later one could race with.
//
// Neighbouring places mostly have the same history, so each is a pair of numbers into tables that
// all places share, and is never changed.
#pragma once

#include "check/memory_model.hpp"

namespace reside::detail {

enum class AccessKind : u8 {
  read,
  write,
  same_write,  ///< To the view, of the value that it held already.
  atomic_read,
  atomic_write,
  node_atomic_read,  ///< With Scope::node, like the next.
  node_atomic_write
};

constexpr bool is_atomic(AccessKind kind) { return kind >= AccessKind::atomic_read; }
constexpr bool changes_memory(AccessKind kind) {
  return kind == AccessKind::write || kind == AccessKind::atomic_write ||
         kind == AccessKind::node_atomic_write;
}

struct PastAccess {
  Epoch epoch() const { return {thread, since}; }

  Time since;
  ThreadId thread;
  u32 calls;      ///< The number of its Backtrace.
  u32 sums_sent;  ///< By its thread.
  AccessKind kind;
};

/// Both are 0 for a place that nothing has touched.
struct History {
  bool operator==(const History&) const = default;

  u32 write;  ///< The latest plain one.
  u32 later;  ///< A list of the accesses since.
};

class Histories {
 public:
  /// A longer list is cut to half, spread over nodes and warps.
  static constexpr unsigned kLongestList = 64;

  u32 add(const PastAccess& access);
  const PastAccess& operator[](u32 access) const { return accesses_[access]; }
  std::size_t size() const { return accesses_.size() + links_.size(); }

  /// An access in `history` that conflicts with `next`, and for which `unordered` holds, or 0.
  template <class Unordered>
  u32 find_conflict(History history, const PastAccess& next, Unordered unordered) const {
    if (history.write != 0 && next.kind != AccessKind::same_write &&
        unordered(accesses_[history.write])) {
      return history.write;
    }
    for (u32 link = history.later; may_conflict(links_[link], next); link = links_[link].next) {
      const PastAccess& past = accesses_[links_[link].access];
      const bool same_node = node_of(past.thread) == node_of(next.thread);
      if ((rivals(next.kind, same_node) & bit(past.kind)) != 0 && unordered(past))
        return links_[link].access;
    }
    return 0;
  }

  /// The history after `thread` has made `access`.
  History extend(History history, u32 access, const ModelThread& thread);

  /// Keeps only the histories that `each` passes to its argument, and renumbers them there.
  /// `kept` is only room to work in, which is cheaper to reuse than to allocate.
  template <class Each>
  void collect(Histories& kept, Each each) {
    kept.clear();
    Numbers numbers{std::vector<u32>(accesses_.size()), std::vector<u32>(links_.size())};
    each([&](History& history) {
      history = {copy_access(history.write, kept, numbers),
                 copy_list(history.later, kept, numbers)};
    });
    std::swap(*this, kept);
  }

  void clear() {
    accesses_.resize(1);
    links_.resize(1);
  }

 private:
  /// Its last three members sum up the list from here on.
  struct Link {
    u32 access;
    u32 next;
    u8 length;
    u8 kinds;
    bool one_node;
  };

  struct Numbers {
    std::vector<u32> accesses;
    std::vector<u32> links;
  };

  static constexpr unsigned bit(AccessKind kind) { return 1U << static_cast<unsigned>(kind); }

  /// The kinds that conflict with `kind`. Two atomics don't if each one's scope has both threads.
  static constexpr unsigned rivals(AccessKind kind, bool same_node) {
    using enum AccessKind;
    constexpr unsigned kWide = bit(atomic_read) | bit(atomic_write);
    constexpr unsigned kNarrow = bit(node_atomic_read) | bit(node_atomic_write);
    constexpr unsigned kWrites = bit(atomic_write) | bit(node_atomic_write);
    const unsigned compatible = !is_atomic(kind)           ? 0
                                : same_node                ? kWide | kNarrow
                                : (bit(kind) & kWide) != 0 ? kWide
                                                           : 0;
    return (changes_memory(kind) ? ~0U : kWrites) & ~compatible;
  }

  bool may_conflict(const Link& list, const PastAccess& next) const {
    const bool same_node =
        list.one_node && node_of(accesses_[list.access].thread) == node_of(next.thread);
    return (list.kinds & rivals(next.kind, same_node)) != 0;
  }

  u32 push(u32 access, u32 list);
  u32 thin(u32 list, const ModelThread& thread);
  u32 copy_access(u32 access, Histories& to, Numbers& numbers) const;
  u32 copy_list(u32 list, Histories& to, Numbers& numbers) const;

  std::vector<PastAccess> accesses_ = std::vector<PastAccess>(1);
  std::vector<Link> links_ = std::vector<Link>(1);
};

}  // namespace reside::detail
