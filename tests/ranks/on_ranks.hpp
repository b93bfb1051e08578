// Tests that four processes run together. They use EXPECT alone, since a rank that returned early
// would leave the others waiting.
#pragma once

#include <random>
#include <reside/mpi.hpp>

#include "support.hpp"

/// Rank 0 has the test's device, and the others the CPU.
class OnRanks : public OnEachDevice {
 protected:
  static reside::Communicator everyone(double patience = 120) {
    return reside::mpi::communicator(MPI_COMM_WORLD, reside::Seconds(patience));
  }

  static reside::Device device_of(const reside::Communicator& ranks) {
    return ranks.device(ranks.rank() == 0 ? GetParam() : "cpu");
  }

  /// One rank goes first, so the others find its programs compiled.
  static void on_one_to_four(const std::function<void(const reside::Communicator&)>& test) {
    const reside::Communicator all = everyone();
    for (unsigned size = 1; size <= all.size(); ++size) {
      SCOPED_TRACE(testing::Message() << "rank " << all.rank() << " of " << size);
      MPI_Comm some = MPI_COMM_NULL;
      MPI_Comm_split(MPI_COMM_WORLD, all.rank() < size ? 0 : 1, 0, &some);
      if (all.rank() < size) test(reside::mpi::communicator(some, reside::Seconds(120)));
      MPI_Comm_free(&some);
      all.gather(0);
    }
  }

  /// The ranks' parts are as often empty or tiny as they are large.
  static reside::Share random_share(const reside::Communicator& ranks, std::size_t total,
                                    unsigned seed) {
    std::mt19937 random(seed);
    std::vector<std::size_t> bounds{0, total};
    while (bounds.size() <= ranks.size()) {
      const std::size_t near = std::min<std::size_t>(bounds.back() + random() % 3, total);
      bounds.push_back(random() % 3 == 0 ? near : random() % 8 == 0 ? 0 : random() % (total + 1));
    }
    std::ranges::sort(bounds);
    return {bounds[ranks.rank()], bounds[ranks.rank() + 1] - bounds[ranks.rank()], total};
  }

  template <class T>
  static std::vector<T> part_of(const std::vector<T>& all, reside::Share share,
                                std::size_t each = 1) {
    const auto part = std::span(all).subspan(share.first * each, share.count * each);
    return {part.begin(), part.end()};
  }
};
