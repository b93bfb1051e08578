// The Outcomes of a mesh's tickets.
#pragma once

#include <deque>
#include <reside/ticket.hpp>

namespace reside::detail {

/// A ring of Outcomes, each of which is reused once its task has ended and no Ticket refers to it.
/// If one pass round the ring finds more than half in use, the ring doubles.
class OutcomePool {
 public:
  /// One that is free.
  Outcome& take() {
    for (;; ++passed_over_) {
      if (next_ == all_.size()) begin_round();
      Outcome& outcome = all_[next_++];
      if (outcome.state != Outcome::State::pending &&
          outcome.holders.load(std::memory_order_acquire) == 0) {
        return outcome;
      }
    }
  }

 private:
  static constexpr std::size_t kFirstSize = 8192;

  void begin_round() {
    if (std::exchange(passed_over_, 0) > all_.size() / 2) {
      all_.resize(2 * all_.size());
    } else {
      next_ = 0;
    }
  }

  std::deque<Outcome> all_ = std::deque<Outcome>(kFirstSize);
  std::size_t next_ = 0;
  std::size_t passed_over_ = 0;
};

}  // namespace reside::detail
