// The exact sum over a grid, in one trip to L2. Warp 0 of each node runs everything here.
//
// Each word carries a digit above a count of arrivals, so a node that sees the full count has the
// digit's total too. The words are never reset: a node subtracts what it saw last time. Two sets
// alternate, as a fast node can be one trip ahead of a slow one but never two.
//
// The trip orders no memory. So the history and the spills, which node 0 overwrites once a trip has
// shown that all have read them, take atomic accesses.
#pragma once

#include <reside/device/detail/sum/sum_window.hpp>

namespace reside::detail {

RESIDE_DEVICE Array<arch::ClusterMail, 2>& cluster_mail() {
  return arch::node_local<Array<arch::ClusterMail, 2>, kClusterLocal>();
}

/// At the start of a launch.
RESIDE_DEVICE void open_sums(SumState& state, u32 lane) {
  SumLocal& local = sum_local();
  for (u32 set = 0; set < 2; ++set)
    local.history.seen[set][lane] =
        atomic<kLoad, kRelaxed, Scope::device>(&state.history.seen[set][lane]);
  local.halves[0][lane] = local.halves[1][lane] = 0;
  if (lane < kMaxSums) local.windows[lane] = window_below(1074 / kDigitBits);
  if (lane == 0) {
    local.history.trips = atomic<kLoad, kRelaxed, Scope::device>(&state.history.trips);
    local.history.spills = atomic<kLoad, kRelaxed, Scope::device>(&state.history.spills);
    local.state = &state;
    local.sets = state.sets.pages();
    local.cluster_trips = 0;
    local.used = false;
  }
  if constexpr (arch::kClusterMail) {
    // Not one by each of two lanes: synccheck makes room for as many as the code has instructions.
    if (lane == 0) {
      cluster_mail()[0].open();
      cluster_mail()[1].open();
    }
  }
}

/// At its end. A sum proves that every node has read the history, so it is safe to overwrite.
RESIDE_DEVICE void close_sums(u32 lane) {
  const SumLocal& local = sum_local();
  if (arch::node_index() != 0 || !local.used) return;
  SumHistory& kept = local.state->history;
  for (u32 set = 0; set < 2; ++set)
    atomic<kStore, kRelaxed, Scope::device>(&kept.seen[set][lane], local.history.seen[set][lane]);
  if (lane == 0) {
    atomic<kStore, kRelaxed, Scope::device>(&kept.trips, local.history.trips);
    atomic<kStore, kRelaxed, Scope::device>(&kept.spills, local.history.spills);
  }
}

/// One lane's part in a trip for N sums. It is made ahead, so that its loads are off the critical
/// path. A single node goes nowhere, and a cluster's nodes write to each other's shared memory.
template <u32 N>
class Trip {
 public:
  Trip() = default;

  // Lanes without a sum poll along with those that have one, which keeps the warp together.
  RESIDE_DEVICE Trip(SumLocal& local, u32 lane)
      : local_(&local),
        lane_(lane),
        slot_(active() ? lane : lane % kSumWords),
        number_(arch::kClusterMail ? local.cluster_trips : local.history.trips),
        word_(&local.sets[number_ % 2].sectors[slot_ / 4].words[slot_ % 4]) {}

  /// Adds this lane's word to those of the other nodes.
  RESIDE_DEVICE void send(i64 word) {
    own_ = word;
    if constexpr (arch::kClusterMail) {
      cluster_mail()[number_ % 2].send(word, lane_);
    } else if (active() && arch::node_count() > 1) {
      atomic<kAdd, kRelaxed, Scope::device>(word_, (static_cast<u64>(word) << kCountBits) + 1);
    }
  }

  /// The total, once all nodes have sent.
  RESIDE_DEVICE i64 receive(Pace& pace, Timer& timer, WaitInfo doing, Site site) const {
    const i64 total = arch::kClusterMail        ? from_cluster(timer, doing, site)
                      : arch::node_count() == 1 ? alone()
                                                : from_memory(pace, timer, doing, site);
    return active() ? total : 0;
  }

 private:
  RESIDE_DEVICE bool active() const { return lane_ < N * kSumWords; }

  RESIDE_DEVICE i64 alone() const {
    if (lane_ == 0) local_->used = true;
    return own_;
  }

  RESIDE_DEVICE i64 from_cluster(Timer& timer, WaitInfo doing, Site site) const {
    if (lane_ == 0) {
      local_->cluster_trips = number_ + 1;
      local_->used = true;
    }
    arch::ClusterMail& mail = cluster_mail()[number_ % 2];
    poll(timer, [&] { return mail.complete(number_ / 2 % 2); }, [&] { return doing; }, site);
    return mail.total(lane_);
  }

  RESIDE_DEVICE i64 from_memory(Pace& pace, Timer& timer, WaitInfo doing, Site site) const {
    u64& history = local_->history.seen[number_ % 2][slot_];
    const u64 seen = history;
    arch::sync_warp();
    if (lane_ == 0) {
      local_->history.trips = number_ + 1;
      local_->used = true;
    }
    u64 now = 0;
    const auto complete = [&] {
      now = atomic<kLoad, kRelaxed, Scope::device>(word_);
      return arch::ballot(((now - seen) & kCountMask) != doing.count) == 0;
    };
    pace.wait(timer, complete, [&] { return doing; }, site);
    if (active()) history = now;
    return static_cast<i64>(now - seen) >> kCountBits;
  }

  SumLocal* local_;
  u32 lane_;
  u32 slot_;
  u32 number_;
  u64* word_;
  i64 own_ = 0;
};

/// Rounds each window's total. The result is in the window's last lane.
template <class T>
RESIDE_DEVICE T round_window(u32 window, i64 total, u32 lane) {
  const u32 word = lane % kSumWords;
  const u32 first_lane = lane - word;
  const bool is_status = word == kWindowDigits;
  const i32 from_below = shuffle(carried_part(total), lane - 1);
  const i64 digit = i64{is_status ? 0 : kept_part(total)} + (word == 0 ? 0 : from_below);
  const u32 positive = (arch::ballot(digit > 0) >> first_lane) & 0xff;
  const u32 negative = (arch::ballot(digit < 0) >> first_lane) & 0xff;
  const u32 top = 31 - arch::leading_zeros(positive | negative | 1);
  LeadingDigits<T> leading{};
  const auto own = static_cast<typename LeadingDigits<T>::Digit>(digit);
  RESIDE_UNROLL
  for (u32 depth = 0; depth < leading.kUsed; ++depth) {
    const auto other = shuffle(own, first_lane + top - depth);
    leading.digits[depth] = top >= depth ? other : 0;
  }
  // Of two masks with no bit in common, the greater has the highest one.
  const u32 below = ((1U << top) - 1) >> (leading.kUsed - 1);
  leading.sign_below = ((positive & below) > (negative & below) ? 1 : 0) -
                       ((positive & below) < (negative & below) ? 1 : 0);
  leading.index = window + top;
  const T rounded = round_digits(leading);
  return only_minus_zeros(total) ? Add::neutral<T>() : rounded;
}

/// Waits until every node's spills are in memory. Two sets of spills alternate, and node 0 clears
/// the other: all nodes have finished reading that one, since they have joined the present sum.
RESIDE_DEVICE Trouble await_spills(u32 lane, WaitInfo doing, Site site) {
  const SumLocal& local = sum_local();
  if (arch::node_index() == 0) {
    u64* other = local.state->spills[(local.history.spills + 1) % 2][0].digits;
    RESIDE_NO_UNROLL
    for (u32 i = lane; i < kMaxSums * sizeof(SumSpill) / sizeof(u64); i += kLanes)
      atomic<kStore, kRelaxed, Scope::device>(other + i, u64{0});
  }
  arch::sync_warp();
  ColdTimer timer;
  if (lane == 0) {
    FlatCounter barrier;
    barrier.open(local.state->spill_barrier, arch::node_index(), doing.count);
    barrier.arrive(0);
    barrier.wait(0, timer, [&] { return doing; }, site);
  }
  arch::sync_warp();
  return {static_cast<Trouble::Kind>(shuffle(u32{timer.trouble.kind}, 0))};
}

/// Rounds sum `index` from its spills and its window, and moves the window to suit the result.
template <class T>
RESIDE_DEVICE void round_spills(u32 index, i64 total, u32 lane) {
  SumLocal& local = sum_local();
  const SumSpill& spills = local.state->spills[local.history.spills % 2][index];
  for (u32 i = lane; i < kSumDigits; i += kLanes)
    local.digits[i] = static_cast<i64>(atomic<kLoad, kRelaxed, Scope::device>(&spills.digits[i]));
  arch::sync_warp();
  if (lane - index * kSumWords < kWindowDigits)
    local.digits[local.windows[index] + lane % kSumWords] += total;
  arch::sync_warp();
  // One lane balances the digits, so it skips the zeros at either end. A carry needs two more.
  Array<u32, 2> ends{kSumDigits, kSumDigits};  // From the bottom, and from the top.
  for (u32 i = lane; i < kSumDigits; i += kLanes) {
    if (local.digits[i] != 0) ends = {lesser(ends[0], i), kSumDigits - 1 - i};
  }
  ends = butterfly(ends, Min{}, lane, kLanes / 2);
  if (lane == 0) {
    const u32 first = lesser(ends[0], kSumDigits - 1);
    const u32 end =
        ends[0] == kSumDigits ? kSumDigits : lesser(kSumDigits + 2 - ends[1], kSumDigits);
    auto leading = leading_digits<T>(local.digits + first, end - first);
    leading.index = leading.digits[0] != 0 ? leading.index + first : 0;
    if (leading.digits[0] != 0) local.windows[index] = window_below(leading.index);
    T result = round_digits(leading);
    const auto infinity = static_cast<T>(power_of_two(1024));
    const bool above = atomic<kLoad, kRelaxed, Scope::device>(&spills.infinities[0]) != 0;
    const bool below = atomic<kLoad, kRelaxed, Scope::device>(&spills.infinities[1]) != 0;
    if (above) result = infinity;
    if (below) result = -infinity;
    if (atomic<kLoad, kRelaxed, Scope::device>(&spills.nans) != 0 || (above && below))
      result = one_nan<T>();
    local.results[index * kSumWords + kWindowDigits] = bit_cast<Bits<T>>(result);
  }
  arch::sync_warp();
}

template <class T>
RESIDE_COLD Trouble finish_spilled_sums(u32 spilled_lanes, i64 total, u32 lane, WaitInfo doing,
                                        Site site) {
  const Trouble trouble = await_spills(lane, doing, site);
  if (trouble.kind != Trouble::none) return trouble;
  RESIDE_NO_UNROLL
  for (u32 index = 0; index < kMaxSums; ++index) {
    if (((spilled_lanes >> (index * kSumWords)) & 0xff) != 0) round_spills<T>(index, total, lane);
  }
  if (lane == 0) ++sum_local().history.spills;
  return {};
}

/// Takes this lane's total, and leaves the grid's sums in `results`.
template <class T>
RESIDE_DEVICE void finish_sums(SumLocal& local, u32 window, i64 total, u32 lane, WaitInfo doing,
                               Site site) {
  // Every lane stores, as a branch would cost more. The readers take each sum's last.
  u64& result = local.results[lane];
  if constexpr (kFloat<T>) {
    const bool is_status = lane % kSumWords == kWindowDigits;
    const u32 spilled_lanes = arch::ballot(is_status && (total & kCountMask) != 0);
    const T rounded = round_window<T>(window, total, lane);
    result = bit_cast<Bits<T>>(rounded);
    if (RESIDE_UNLIKELY(spilled_lanes != 0))
      leave_if(finish_spilled_sums<T>(spilled_lanes, total, lane, doing, site), doing, site);
  } else {
    const auto upper = static_cast<u32>(shuffle(static_cast<u32>(total), lane - 1));
    result = static_cast<u64>(total) + (u64{upper} << kDigitBits);
  }
}

/// This lane's word of the node's N sums.
template <class T, u32 N>
RESIDE_DEVICE i64 word_of(Window<N> window, Array<T, N> sums, u32 lane) {
  if constexpr (kFloat<T>) {
    window.add(sums);
    return window.word();
  } else {
    const auto own = static_cast<u64>(own_item(sums, lane));
    return static_cast<u32>(lane % 2 == 1 ? own : own >> kDigitBits);
  }
}

}  // namespace reside::detail
