// A placed network as a program, and in words.
#pragma once

#include "graph/step/placement.hpp"

namespace reside::graph::step {

/// A request or a reply of more words than this goes through buffers.
constexpr unsigned kMostMailboxWords = 4200;

struct Listing {
  Listing(const Fusion& fusion, const Placement& placement);

  bool has_mailbox;
  unsigned confirmation = 0;    ///< The word that says that a pass has ended, if it is needed.
  unsigned addresses = 0;       ///< The first word of the ports' addresses, in the view.
  std::vector<unsigned> cases;  ///< For each phase. Those with the same text share one.
  Program program;

 private:
  Program write(const Fusion& fusion, const Placement& placement);
};

std::string explain(const Fusion& fusion, const Placement& placement, const DeviceInfo& device);

}  // namespace reside::graph::step
