// How an idle node gets its next task. queue.hpp states the protocol.
#pragma once

#include <reside/device/detail/loop/extra_words.hpp>

namespace reside::detail {

enum class Step : u32 {
  run_own,
  join_grid,
  leave,
  look_again,
  await_change,
};

struct Claim {
  enum class State : u32 {
    unread,
    cleared,  ///< It is to be read again, and all that it comes after has ended.
    read,
    offered,
    beyond,  ///< It is not for this launch.
  };

  u64 ticket;
  u64 read_ns;
  State state;
  u32 skips;  ///< The high half of `ended`, as seen before the Call was read.
  u32 delay;  ///< In ticks, before the first poll of the host.
};

/// The loop's state is in shared memory, so that it takes no registers from the tasks.
struct LoopLocal {
  Slot own;
  Call joined;
  Claim claim;
  u64 posts;        ///< How many grid tasks this node has seen.
  u64 unpublished;  ///< What to make `visible` after the running task, or 0.
  Step step;
};

template <u32 Extra>
struct LoopLocalWith : LoopLocal, ExtraWords<Extra> {};

template <class T>
RESIDE_DEVICE u64& word_at(T& words, u32 index) {
  return reinterpret_cast<u64*>(&words)[index];
}

/// Callers: the polling lanes, which all keep the same state. The wait has no deadline, because an
/// idle mesh is no mistake.
template <u32 Extra>
class Fetcher {
 public:
  RESIDE_DEVICE Fetcher(const Launch& launch, LoopLocalWith<Extra>& loop, u32 lane)
      : launch_(launch),
        queue_(*launch.device),
        loop_(loop),
        lane_(lane),
        claim_(loop.claim),
        next_lap_((loop.posts + 1) % 2 * kLapBit) {}

  RESIDE_DEVICE Step fetch() {
    Step step = Step::look_again;
    while (step == Step::look_again) {
      const bool reads = looked_ && claim_.state <= State::cleared && claim_.ticket <= visible_;
      const bool polls_host = reads && claim_.ticket == visible_;
      if (polls_host) arch::delay(claim_.delay);
      sync_pollers();
      const bool unblocked = claim_.state == State::read && followed_have_ended();
      if (reads) claim_.read_ns = now_ns();
      Sample sample(lane_, [&](u32 word) { return place_of(word, reads); });
      u32 looks = 1;
      while ((step = react(sample, reads, unblocked)) == Step::await_change)
        looks += sample.await_change(!polls_host);
      if (polls_host) adapt_delay(looks);
    }
    sync_pollers();
    if (lane_ == 0) loop_.claim = claim_;
    return step;
  }

 private:
  using State = Claim::State;

  static RESIDE_DEVICE u64 now_ns() { return from_poller(arch::now_ns(), 0); }
  RESIDE_DEVICE Slot& slot() const { return launch_.host->slots[claim_.ticket % kQueueSlots]; }
  RESIDE_DEVICE Route route() const { return bit_cast<Route>(loop_.own.call.route); }
  RESIDE_DEVICE u64* own_offer() const { return &queue_.offers[arch::node_index()]; }
  RESIDE_DEVICE u64* made_offer() const { return &queue_.offers[route().node]; }

  /// A poll that just misses a task costs a whole trip to the host. A caller that answers each
  /// result with a new task has a steady rhythm, so the first poll learns to wait for it, as Pace
  /// does.
  RESIDE_DEVICE void adapt_delay(u32 looks) {
    constexpr u32 kShorter = 8;
    constexpr u32 kLonger = 128;
    constexpr u32 kLongest = 2560;
    const u32 delay = claim_.delay;
    claim_.delay = looks == 2 ? lesser(delay + kLonger, kLongest) : delay - lesser(delay, kShorter);
  }

  /// A word that is of no use now is read from `over`, since polls on a line slow writes to it.
  RESIDE_DEVICE const u64* place_of(u32 word, bool reads) const {
    const bool holds = claim_.state > State::cleared;
    const u64* place = &queue_.over;
    if (word < kHeadWords) place = &word_at(reads ? slot().call : queue_.post, word);
    if (word == kSubmittedWord && reads && claim_.ticket == visible_)
      place = &launch_.host->submitted;
    if (word == kVisibleWord && !reads && !holds) place = &queue_.counts.visible;
    if (word == kEndedWord && holds) place = &queue_.counts.ended;
    if (word == kHaltWord) place = &queue_.grid.alarm.halt;
    if (word == kPostWord) place = &queue_.post.header;
    if (word == kOwnOfferWord) place = own_offer();
    if (word == kMadeOfferWord && claim_.state == State::offered) place = made_offer();
    return place;
  }

  RESIDE_DEVICE Step react(const Sample& sample, bool reads, bool unblocked) {
    if (reads && sample.head_is_of(lap_of(claim_.ticket))) return take(sample);
    if (sample[kHaltWord] != 0) return Step::leave;
    if ((sample[kPostWord] & kLapBit) == next_lap_) return join(sample, reads);
    if (claim_.state == State::offered) return settle_offer(sample);
    if (sample[kOverWord] == launch_.number) return Step::leave;
    if (const u64 offer = sample[kOwnOfferWord]; (offer & kOffer) != 0) return accept(offer);
    if (claim_.state == State::read) return await_turn(sample[kEndedWord], unblocked);
    if (claim_.state == State::beyond) {
      if (static_cast<u32>(sample[kEndedWord]) == static_cast<u32>(claim_.ticket) && lane_ == 0)
        atomic<kStore, kDataflow, Scope::device>(&queue_.over, launch_.number);
      return linger();
    }
    if (!reads) {
      looked_ = true;
      visible_ = sample[kVisibleWord];
      return claim_.ticket <= visible_ ? Step::look_again : Step::await_change;
    }
    // A launch has one task at least, so a mark at its first ticket closed the launch before.
    if (claim_.ticket != visible_ || sample[kSubmittedWord] != 2 * claim_.ticket + 1 ||
        claim_.ticket == launch_.first_ticket) {
      return Step::await_change;
    }
    claim_.state = State::beyond;
    return Step::look_again;
  }

  /// Gives a word its own top bit back.
  static RESIDE_DEVICE void keep(Call& call, u64 header, u32 index, u64 word) {
    word_at(call, index) = with_lap(word, header >> index << 63);
  }

  RESIDE_DEVICE Step take(const Sample& sample) {
    const u64 header = sample[0];
    const bool ours = static_cast<unsigned short>(sample[2] ^ launch_.number) == 0;
    const bool ready =
        claim_.state == State::cleared || (header & (kWaitsCall | kFollowsCall)) == 0;
    if (claim_.ticket == visible_) {
      const u64 submitted = sample[kSubmittedWord] / 2;
      visible_ = submitted > visible_ ? submitted : visible_ + 1;
      // The next node to poll the host would be a whole trip late for a grid task.
      const bool later = ours && ready && (header & kGridCall) != 0;
      if (lane_ == 0 && later) loop_.unpublished = visible_;
      if (lane_ == 0 && !later)
        atomic<kStore, kDataflow, Scope::device>(&queue_.counts.visible, visible_);
    }
    claim_.state = ours ? State::read : State::beyond;
    if (!ours) return Step::look_again;
    sample.for_head([&](u32 index, u64 word) { keep(loop_.own.call, header, index, word); });
    if (RESIDE_UNLIKELY((header & (kLongCall | kFollowsCall)) != 0)) read_tail(header);
    sync_pollers();
    return ready ? begin() : Step::look_again;
  }

  RESIDE_DEVICE void read_tail(u64 header) {
    RESIDE_NO_UNROLL
    for (u32 index = kHeadWords + lane_; index < sizeof(Slot) / 8; index += arch::kPollingLanes) {
      const u64 word = atomic<kLoad, kRelaxed, Scope::system>(&word_at(slot(), index));
      word_at(loop_.own, index) = index < kCallWords ? with_lap(word, header >> index << 63) : word;
    }
  }

  RESIDE_DEVICE bool followed_have_ended() {
    if ((loop_.own.call.header & kFollowsCall) == 0) return true;
    bool blocked = false;
    RESIDE_NO_UNROLL
    for (u32 index = lane_; index < kQueueSlots / 64; index += arch::kPollingLanes) {
      u64& bits = loop_.own.follows[index];
      for (; bits != 0; bits &= bits - 1) {
        const u32 at = 64 * index + arch::trailing_zeros(bits);
        const u64 ticket = claim_.ticket - (claim_.ticket - at) % kQueueSlots;
        if (atomic<kLoad, kAcquire, Scope::device>(&queue_.done[at]) <= ticket) break;
      }
      blocked |= bits != 0;
    }
    return !any_poller(blocked);
  }

  RESIDE_DEVICE Step await_turn(u64 ended, bool unblocked) {
    const auto behind = static_cast<i32>(claim_.ticket - route().after - ended);
    const bool ready = unblocked && ((loop_.own.call.header & kWaitsCall) == 0 || behind <= 0);
    const auto skips = static_cast<u32>(ended / kOneSkipped);
    // A copy is also renewed during the wait, so that it is seldom old when the turn comes.
    if (now_ns() - claim_.read_ns > (ready ? kFreshNs : kFreshNs * 3 / 4) ||
        (ready && skips != claim_.skips)) {
      claim_.state = ready ? State::cleared : State::unread;
      claim_.skips = skips;
      looked_ = false;
      return linger();
    }
    return ready ? begin() : linger();
  }

  /// Between two looks of a node that waits for other nodes, which may never end.
  RESIDE_DEVICE Step linger() const {
    arch::pause();
    if (lane_ == 0) look_for_stop(static_cast<u32>(arch::now_ns() >> kLookShift));
    return Step::look_again;
  }

  RESIDE_DEVICE Step begin() {
    Call& call = loop_.own.call;
    if (RESIDE_UNLIKELY((call.header & (kPinnedCall | kCancelledCall)) == kPinnedCall) &&
        route().node != arch::node_index()) {
      if (swap_offer(made_offer(), 0, kOffer | claim_.ticket)) claim_.state = State::offered;
      return linger();
    }
    if constexpr (Extra != 0) {
      if ((call.header & kExtraCall) != 0) {
        const u64* words = extra_words(*launch_.host, claim_.ticket);
        loop_.template fetch_extra<Scope::system>(words, lane_);
        if ((call.header & kGridCall) != 0) loop_.post_extra(queue_.post_extra, lane_);
      }
    }
    if ((call.header & kGridCall) != 0) {
      for (u32 index = lane_; index < kCallWords; index += arch::kPollingLanes) {
        const u64 word = index == 2 ? claim_.ticket : word_at(call, index);
        atomic<kStore, kDataflow, Scope::device>(&word_at(queue_.post, index),
                                                 with_lap(word, next_lap_));
      }
    }
    return Step::run_own;
  }

  RESIDE_DEVICE Step join(const Sample& sample, bool reads) {
    const u64 header = sample[kPostWord];
    if (!reads && (header & kLongCall) == 0 && sample.head_is_of(next_lap_)) {
      sample.for_head([&](u32 index, u64 word) { keep(loop_.joined, header, index, word); });
      return Step::join_grid;
    }
    for (u32 index = lane_; index < kCallWords; index += arch::kPollingLanes) {
      u64 word = 0;
      while (((word = atomic<kLoad, kAcquire, Scope::device>(&word_at(queue_.post, index))) &
              kLapBit) != next_lap_)
        arch::pause();
      keep(loop_.joined, header, index, word);
    }
    if constexpr (Extra != 0) {
      if ((header & kExtraCall) != 0)
        loop_.template fetch_extra<Scope::device>(queue_.post_extra, lane_);
    }
    return Step::join_grid;
  }

  RESIDE_DEVICE bool swap_offer(u64* at, u64 expected, u64 value) const {
    u64 found = 0;
    if (lane_ == 0) found = atomic<kCompareExchange, kAcqRel, Scope::device>(at, expected, value);
    return from_poller(found, 0) == expected;
  }

  RESIDE_DEVICE Step change_claim(u64 offer_word) {
    claim_.ticket = offer_word % kOffer;
    claim_.state = State::unread;
    looked_ = false;
    return Step::look_again;
  }

  RESIDE_DEVICE Step accept(u64 offer) {
    return swap_offer(own_offer(), offer, kReply | claim_.ticket) ? change_claim(offer)
                                                                  : Step::look_again;
  }

  RESIDE_DEVICE Step settle_offer(const Sample& sample) {
    const u64 made = sample[kMadeOfferWord];
    if ((made & kReply) != 0) {
      if (lane_ == 0) atomic<kStore, kDataflow, Scope::device>(made_offer(), 0);
      return change_claim(made);
    }
    // To accept an offer, a node must take back its own. It does so at once for an earlier ticket,
    // which breaks a cycle, and otherwise when its own seems to be for a busy node.
    constexpr u32 kPatience = 64;
    const u64 offer = sample[kOwnOfferWord];
    if ((offer & kOffer) == 0 || (offer > made && ++refusals_ % kPatience != 0) ||
        !swap_offer(made_offer(), made, 0)) {
      return linger();
    }
    claim_.state = State::read;
    return accept(offer);
  }

  const Launch& launch_;
  DeviceQueue& queue_;
  LoopLocalWith<Extra>& loop_;
  u32 lane_;
  Claim claim_;
  u64 next_lap_;  ///< Of the next post.
  u64 visible_ = 0;
  bool looked_ = false;  ///< `visible_` was read while this node held its claim.
  u32 refusals_ = 0;
};

}  // namespace reside::detail
