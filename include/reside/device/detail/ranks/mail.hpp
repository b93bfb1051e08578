// A task's side of a RankMail.
#pragma once

#include <reside/detail/abi/rank_mail.hpp>
#include <reside/detail/abi/type_record.hpp>
#include <reside/device/grid.hpp>

namespace reside::detail {

/// Callers: every thread of the grid, except where a function says otherwise.
class Mail {
 public:
  RESIDE_DEVICE Mail(Grid& grid, const RankLink& link, Site site)
      : grid_(grid), mail_(*bit_cast<RankMail*>(link.mail)), site_(site) {}

  /// The grid's leader calls `visit(rank, value)` for each rank in turn.
  template <class T, class Visit>
  RESIDE_DEVICE void gather(T value, u32 ranks, Visit visit) const {
    static_assert(sizeof(T) <= kGatherWords * sizeof(u64),
                  "a collective's value has at most 32 bytes");
    if (grid_.leader()) store(mail_.data, value);
    ask(RankMail::gather, sizeof(T));
    for (u32 rank = 0; grid_.leader() && rank < ranks; ++rank)
      visit(rank, load<T>(mail_.data + usize{rank} * kGatherWords));
  }

  /// Callers: any thread, before `sum`.
  template <class T, unsigned N>
  RESIDE_DEVICE void put_stray(usize index, Array<T, N> terms) const {
    for (u32 item = 0; item < N; ++item) store<double>(&mail_.strays[index][item], terms[item]);
  }

  /// Callers: warp 0 of each node, with its lane's word of a sum that it has just received.
  RESIDE_DEVICE void put_digits(u32 items, u32 window, i64 word) const {
    if (grid_.node().index() != 0) return;
    const u32 lane = grid_.node().warp().lane();
    const u32 spilled = arch::ballot(lane % kSumWords == kWindowDigits && (word & kCountMask) != 0);
    arch::sync_warp();
    UnroundedSum& own = mail_.sums[lane / kSumWords];
    if (lane % kSumWords == 0) store<u64>(&own.window, window);
    store(&own.words[lane % kSumWords], word);
    // They stay until the next sum that spills.
    const SumLocal& local = sum_local();
    for (u32 item = 0; item < items; ++item) {
      if ((spilled >> (item * kSumWords) & 0xff) == 0) continue;
      const auto* from =
          reinterpret_cast<const u64*>(&local.state->spills[(local.history.spills + 1) % 2][item]);
      for (u32 k = lane; k < sizeof(SumSpill) / sizeof(u64); k += kLanes)
        store(reinterpret_cast<u64*>(&mail_.sums[item].spills) + k,
              atomic<kLoad, kRelaxed, Scope::device>(from + k));
    }
  }

  template <class T, unsigned N>
  RESIDE_DEVICE Array<T, N> sum(Array<T, N> totals, Share share) const {
    if (grid_.leader()) {
      store(&mail_.items, N);
      store(&mail_.share, share);
    }
    // The sum itself has ordered the strays, and its last node barrier the digits.
    ask(RankMail::sum, sizeof(T), false);
    for (u32 item = 0; grid_.leader() && item < N; ++item)
      totals[item] = static_cast<T>(load<double>(&mail_.totals[item]));
    return grid_.broadcast(totals, 0, site_);
  }

  template <class Get, class Put>
  RESIDE_DEVICE void exchange(u32 ranks, Span<const Transfer> to, Get get,
                              Span<const Transfer> from, Put put) const {
    using T = decltype(copy_of(get(usize{})));
    static_assert(__is_trivially_copyable(T) && sizeof(T) <= kMailBytes,
                  "elements travel as bytes");
    constexpr usize kPiece = kMailBytes / sizeof(T);
    T* const data = reinterpret_cast<T*>(mail_.data);
    grid_.sync(site_);
    const usize sent = post(ranks, to, mail_.to, mail_.sends);
    const usize received = post(ranks, from, mail_.from, mail_.receives);
    usize first = 0;
    do {
      if (first != 0) grid_.sync(site_);
      for (const usize i : grid_.range(lesser(sent - first, kPiece)))
        store<T>(data + i, get(first + i));
      ask(RankMail::exchange, sizeof(T));
    } while ((first += kPiece) < sent);
    for (first = 0; first < received; first += kPiece) {
      if (first != 0) ask(RankMail::exchange, sizeof(T));
      grid_.sync(site_);
      for (const usize i : grid_.range(lesser(received - first, kPiece)))
        put(first + i, load<T>(data + i));
    }
    grid_.sync(site_);
  }

 private:
  template <class T>
  using Word = Bits<Array<u8, lesser<usize>(alignof(T), 8)>>;

  template <class T>
  static constexpr u32 kWords = sizeof(T) / lesser<usize>(alignof(T), 8);

  template <class T>
  using Words = Array<Word<T>, kWords<T>>;

  template <class T>
  static RESIDE_DEVICE void store(void* at, T value) {
    Words<T> words;
    arch::copy_bytes(&words, &value, sizeof(T));
    for (u32 k = 0; k < kWords<T>; ++k)
      atomic<kStore, kRelaxed, Scope::system>(static_cast<Word<T>*>(at) + k, words[k]);
  }

  template <class T>
  static RESIDE_DEVICE T load(const void* at) {
    Words<T> words;
    for (u32 k = 0; k < kWords<T>; ++k)
      words[k] = atomic<kLoad, kRelaxed, Scope::system>(static_cast<const Word<T>*>(at) + k);
    Specimen<T> copy;
    arch::copy_bytes(&copy, &words, sizeof(T));
    return copy.object;
  }

  /// Returns the count of all their elements.
  RESIDE_DEVICE usize post(u32 ranks, Span<const Transfer> list, Transfer* places,
                           u32& count) const {
    if (list.size() > kMaxRanks) fail(Cause::bad_argument, site_, list.size(), kMaxRanks + 1);
    usize elements = 0;
    for (u32 k = 0; k < list.size(); ++k) {
      const Transfer each = list.data()[k];
      if (each.rank >= ranks) fail(Cause::bad_argument, site_, each.rank, ranks);
      if (grid_.leader()) store(places + k, each);
      elements += each.count;
    }
    if (grid_.leader()) store(&count, static_cast<u32>(list.size()));
    return elements;
  }

  /// Hands the host what all threads have stored. Only the leader waits for the answer.
  RESIDE_DEVICE void ask(RankMail::Request request, u32 bytes, bool syncs = true) const {
    if (syncs) grid_.sync(site_);
    if (!grid_.leader()) return;
    store(&mail_.request, request);
    store(&mail_.bytes, bytes);
    atomic<kStore, kRelease, Scope::system>(&mail_.turn, RankMail::of_host);
    const auto is_answered = [&] {
      if (atomic<kLoad, kAcquire, Scope::system>(&mail_.turn) != RankMail::of_host) return true;
      if (load<u32>(&mail_.failed) != 0) fail(Cause::other_rank, site_);
      return false;
    };
    poll(
        Access::timer(grid_.node()), is_answered, [] { return WaitInfo{Activity::other_ranks}; },
        site_);
  }

  Grid& grid_;
  RankMail& mail_;
  Site site_;
};

}  // namespace reside::detail
