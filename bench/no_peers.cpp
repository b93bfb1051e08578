// Takes the place of peers.cu in a build without nvcc.
#include <reside/error.hpp>

#include "peers.hpp"

bench::Run bench::run_peer(Peer /*peer*/, const Problem& /*problem*/) {
  throw reside::Error(
      "this reside-bench was built without nvcc, so it has no peers to compare with. Put nvcc on "
      "PATH, remove build/ and build again.");
}
