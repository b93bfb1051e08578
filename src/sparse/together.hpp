// What the solver's ranks agree on.
#pragma once

#include <reside/communicator.hpp>
#include <reside/sparse_matrix.hpp>

namespace reside::sparse {

/// One that all ranks throw at the same point, so they can go on together.
class SharedError : public Error {
 public:
  using Error::Error;
};

/// Calls `act`, which may make collectives. If it fails on this rank alone, as for want of memory,
/// the others get a RankError.
template <class Act>
auto telling_others(const Communicator& ranks, const Act& act) {
  try {
    return act();
  } catch (const SharedError&) {
    throw;
  } catch (const Unsolved&) {
    throw;
  } catch (const std::exception& error) {
    ranks.give_up(error.what());
    throw;
  }
}

/// Calls `act`, which makes no collective. If it throws on any rank, all throw the first such
/// rank's Error or Unsolved.
void together(const Communicator& ranks, const std::function<void()>& act);

/// Where each rank's `count` things begin, and then their total.
std::vector<std::uint64_t> bounds_of(const Communicator& ranks, std::uint64_t count);

/// The rank whose things include that one.
inline unsigned owner_in(const std::vector<std::uint64_t>& bounds, std::uint64_t index) {
  return std::ranges::upper_bound(bounds, index) - bounds.begin() - 1;
}

}  // namespace reside::sparse
