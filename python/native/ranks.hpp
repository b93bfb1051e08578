// A communicator as Python shares it among threads and solvers.
#pragma once

#include <mutex>
#include <reside/communicator.hpp>

#include "interpreter.hpp"
#include "support/fork.hpp"

namespace reside::python {

class OpenRanks {
 public:
  OpenRanks(nb::handle transport, double patience);

  const Communicator& get() const { return ranks_; }

  /// Calls it without the GIL. Two threads' calls would have no order that all ranks share.
  template <class Call>
  auto use(const Call& call) {
    if (process_.is_ancestor()) throw Error("a communicator can't be used after a fork");
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) throw Error("another thread is using this communicator");
    return while_waiting(call);
  }

 private:
  const detail::OwningProcess process_;
  std::mutex mutex_;
  Communicator ranks_;
};

}  // namespace reside::python
