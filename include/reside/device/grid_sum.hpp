// The exact sum over a grid, in one trip to L2. Warp 0 of each node runs everything here.
//
// Each word carries a digit above a count of arrivals, so a node that sees the full count has the
// digit's total too. The words are never reset: a node subtracts what it saw last time. Two sets
// alternate, as a fast node can be one trip ahead of a slow one but never two.
#pragma once

#include <reside/device/sum_window.hpp>

namespace reside::detail {

RESIDE_DEVICE void copy_history(SumHistory& to, const SumHistory& from, u32 lane) {
  for (u32 set = 0; set < 2; ++set) to.seen[set][lane] = from.seen[set][lane];
  if (lane == 0) {
    to.trips = from.trips;
    to.spills = from.spills;
  }
}

/// At the start of a launch.
RESIDE_DEVICE void open_sums(SumState& state, u32 lane) {
  SumLocal& local = sum_local();
  copy_history(local.history, state.history, lane);
  local.halves[0][lane] = local.halves[1][lane] = 0;
  if (lane < kMaxSums) local.windows[lane] = window_below(1074 / kDigitBits);
  if (lane == 0) {
    local.state = &state;
    local.pace = Pace{};
    local.used = false;
  }
}

/// At its end. A sum proves that every node has read the history, so it is safe to overwrite.
RESIDE_DEVICE void close_sums(u32 lane) {
  const SumLocal& local = sum_local();
  if (arch::node_index() == 0 && local.used)
    copy_history(local.state->history, local.history, lane);
}

/// Adds this lane's word to those of all nodes, and returns the total.
template <u32 N>
RESIDE_DEVICE i64 exchange_words(i64 word, u32 lane, Timer& timer, Doing doing, Site site) {
  SumLocal& local = sum_local();
  const u32 trips = local.history.trips;
  // Lanes without a sum poll along with those that have one, which keeps the warp together.
  const bool active = lane < N * kSumWords;
  const u32 slot = active ? lane : lane % kSumWords;
  u64* at = &arch::in_device_memory(local.state)->sectors[trips % 2][slot / 4].words[slot % 4];
  const u64 seen = local.history.seen[trips % 2][slot];
  Pace pace = local.pace;
  if (active) arch::Dataflow::add(at, (static_cast<u64>(word) << kCountBits) + 1);
  u64 now = 0;
  pace.wait(
      timer,
      [&] {
        now = arch::Dataflow::load(at);
        return arch::ballot(((now - seen) & kCountMask) != doing.count) == 0;
      },
      [&] { return doing; }, site);
  arch::sync_warp();
  if (active) local.history.seen[trips % 2][slot] = now;
  if (lane == 0) {
    local.history.trips = trips + 1;
    local.pace = pace;
    local.used = true;
  }
  return active ? static_cast<i64>(now - seen) >> kCountBits : 0;
}

/// Rounds each window's total. The result is in the window's last lane.
template <class T>
RESIDE_DEVICE T round_window(i64 total, u32 lane) {
  const u32 word = lane % kSumWords;
  const u32 first_lane = lane - word;
  const bool is_status = word == kWindowDigits;
  const i32 from_below = shuffle(carried_part(total), lane - 1);
  const i64 digit = i64{is_status ? 0 : kept_part(total)} + (word == 0 ? 0 : from_below);
  const u32 positive = (arch::ballot(digit > 0) >> first_lane) & 0xff;
  const u32 negative = (arch::ballot(digit < 0) >> first_lane) & 0xff;
  const u32 top = 31 - arch::leading_zeros(positive | negative | 1);
  const auto real = static_cast<double>(digit);
  const double high = shuffle(real, first_lane + top);
  const double middle = shuffle(real, first_lane + top - 1);
  const double low = shuffle(real, first_lane + top - 2);
  const u32 below = ((1U << top) - 1) >> 2;
  const i32 sign = ((positive & below) > (negative & below) ? 1 : 0) -
                   ((positive & below) < (negative & below) ? 1 : 0);
  const T rounded = round_digits<T>({high, top >= 1 ? middle : 0.0, top >= 2 ? low : 0.0, sign,
                                     sum_local().windows[lane / kSumWords] + top});
  return total >= kNotMinusZero ? rounded : Add::neutral<T>();
}

/// Waits until every node's spills are in memory. Two sets of spills alternate, and node 0 clears
/// the other: all nodes have finished reading that one, since they have joined the present sum.
RESIDE_DEVICE void await_spills(u32 lane, Doing doing, Site site) {
  const SumLocal& local = sum_local();
  if (arch::node_index() == 0) {
    u64* other = local.state->spills[(local.history.spills + 1) % 2][0].digits;
    for (u32 i = lane; i < kMaxSums * sizeof(SumSpill) / sizeof(u64); i += kLanes) other[i] = 0;
  }
  arch::sync_warp();
  if (lane == 0) {
    FlatCounter barrier;
    barrier.open(local.state->spill_barrier, arch::node_index(), doing.count);
    barrier.arrive();
    Timer timer;
    barrier.wait(timer, [&] { return doing; }, site);
  }
  arch::sync_warp();
}

/// Rounds sum `index` from its spills and its window, and moves the window to suit the result.
template <class T>
RESIDE_DEVICE void round_spills(u32 index, i64 total, u32 lane) {
  SumLocal& local = sum_local();
  const SumSpill& spills = local.state->spills[local.history.spills % 2][index];
  for (u32 i = lane; i < kSumDigits; i += kLanes)
    local.digits[i] = static_cast<i64>(spills.digits[i]);
  arch::sync_warp();
  if (lane - index * kSumWords < kWindowDigits)
    local.digits[local.windows[index] + lane % kSumWords] += total;
  arch::sync_warp();
  if (lane == 0) {
    const LeadingDigits leading = leading_digits(local.digits, kSumDigits);
    if (leading.high != 0) local.windows[index] = window_below(leading.index);
    T result = round_digits<T>(leading);
    const auto infinity = static_cast<T>(power_of_two(1024));
    if (spills.infinities[0] != 0) result = infinity;
    if (spills.infinities[1] != 0) result = -infinity;
    if (spills.nans != 0 || (spills.infinities[0] != 0 && spills.infinities[1] != 0))
      result = sum_nan<T>();
    local.results[index] = bit_cast<Bits<T>>(result);
  }
  arch::sync_warp();
}

template <class T>
RESIDE_COLD void finish_spilled_sums(u32 spilled_lanes, i64 total, u32 lane, Doing doing,
                                     Site site) {
  await_spills(lane, doing, site);
  for (u32 index = 0; index < kMaxSums; ++index) {
    if (((spilled_lanes >> (index * kSumWords)) & 0xff) != 0) round_spills<T>(index, total, lane);
  }
  if (lane == 0) ++sum_local().history.spills;
}

/// Takes this lane's word of the node's N sums, and leaves the grid's in sum_local().results.
template <class T, u32 N>
RESIDE_DEVICE void finish_sums(i64 word, u32 lane, Timer& timer, Doing doing, Site site) {
  const i64 total = exchange_words<N>(word, lane, timer, doing, site);
  u64& result = sum_local().results[lane / kSumWords];
  if constexpr (kFloat<T>) {
    const bool is_status = lane % kSumWords == kWindowDigits;
    const u32 spilled_lanes = arch::ballot(is_status && (total & kCountMask) != 0);
    const T rounded = round_window<T>(total, lane);
    if (is_status) result = bit_cast<Bits<T>>(rounded);
    if (spilled_lanes != 0) finish_spilled_sums<T>(spilled_lanes, total, lane, doing, site);
  } else {
    const auto upper = static_cast<u32>(shuffle(static_cast<u32>(total), lane + 1));
    if (lane % kSumWords == 0) result = static_cast<u64>(total) + (u64{upper} << kDigitBits);
  }
}

/// This lane's word of the node's N sums.
template <class T, u32 N>
RESIDE_DEVICE i64 word_of(Array<T, N> sums, u32 lane) {
  if constexpr (kFloat<T>) {
    Window<N> window(lane);
    window.add(sums);
    return window.word();
  } else {
    const auto own = static_cast<u64>(own_item(sums, lane));
    return static_cast<u32>(lane % 2 == 0 ? own : own >> kDigitBits);
  }
}

}  // namespace reside::detail
