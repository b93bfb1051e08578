#include "check/histories.hpp"

#include <algorithm>

namespace reside::detail {

u32 Histories::add(const PastAccess& access) {
  accesses_.push_back(access);
  return accesses_.size() - 1;
}

u32 Histories::push(u32 access, u32 list) {
  const PastAccess& own = accesses_[access];
  const Link rest = links_[list];
  const bool one_node =
      list == 0 || (rest.one_node && node_of(accesses_[rest.access].thread) == node_of(own.thread));
  links_.push_back({access, list, static_cast<u8>(rest.length + 1),
                    static_cast<u8>(rest.kinds | bit(own.kind)), one_node});
  return links_.size() - 1;
}

History Histories::extend(History history, u32 access, const ModelThread& thread) {
  const AccessKind kind = accesses_[access].kind;
  if (kind == AccessKind::write) return {access, 0};
  u32 list = history.later;
  if (links_[list].access == access) return history;
  // Whatever races with an earlier access of the same kind also races with this one.
  for (; list != 0; list = links_[list].next) {
    const PastAccess& past = accesses_[links_[list].access];
    const bool stands_for_it = past.kind == kind && (kind < AccessKind::node_atomic_read ||
                                                     node_of(past.thread) == node_of(thread.id));
    if (!stands_for_it || !thread.surely_follows(past.epoch())) break;
  }
  if (links_[list].length == kLongestList) list = thin(list, thread);
  return {history.write, push(access, list)};
}

/// Prefers each kind's latest access by each node, and then by each warp. Those that are ordered
/// before `thread` are likely to be ordered before a later access too, so they come last.
u32 Histories::thin(u32 list, const ModelThread& thread) {
  std::array<std::array<u32, kLongestList>, 4> ranks{};
  std::array<unsigned, 4> counts{};
  std::array<u32, kLongestList> warps{};
  unsigned seen = 0;
  for (; list != 0; list = links_[list].next) {
    const PastAccess& past = accesses_[links_[list].access];
    const u32 warp = static_cast<u32>(past.kind) << 29 | warp_of(past.thread);
    unsigned rank = 0;
    for (unsigned i = 0; i < seen; ++i)
      rank =
          std::max(rank, (warps[i] == warp ? 1U : 0U) + ((warps[i] ^ warp) < kMaxWarps ? 1U : 0U));
    if (rank < 2) warps[seen++] = warp;
    if (rank != 0 && thread.surely_follows(past.epoch())) rank = 3;
    ranks[rank][counts[rank]++] = links_[list].access;
  }
  for (unsigned rank = 0; rank < ranks.size(); ++rank) {
    const unsigned room = kLongestList / 2 - links_[list].length;
    for (unsigned i = std::min(counts[rank], room); i-- > 0;) list = push(ranks[rank][i], list);
  }
  return list;
}

u32 Histories::copy_access(u32 access, Histories& to, Numbers& numbers) const {
  if (access != 0 && numbers.accesses[access] == 0)
    numbers.accesses[access] = to.add(accesses_[access]);
  return numbers.accesses[access];
}

u32 Histories::copy_list(u32 list, Histories& to, Numbers& numbers) const {
  if (list != 0 && numbers.links[list] == 0) {
    const u32 rest = copy_list(links_[list].next, to, numbers);
    numbers.links[list] = to.push(copy_access(links_[list].access, to, numbers), rest);
  }
  return numbers.links[list];
}

}  // namespace reside::detail
