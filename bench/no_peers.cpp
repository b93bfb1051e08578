// Takes the place of the .cu files in a build without nvcc.
#include <reside/error.hpp>

#include "graph_peers.hpp"
#include "peers.hpp"
#include "probe_peers.hpp"

namespace {

[[noreturn]] void refuse() {
  throw reside::Error(
      "this reside-bench was built without nvcc, so it has no peers to compare with. Put nvcc on "
      "PATH, remove build/ and build again.");
}

}  // namespace

bench::Run bench::run_peer(Peer /*peer*/, const Problem& /*problem*/) { refuse(); }
std::unique_ptr<bench::LaunchPeer> bench::make_launch_peer() { refuse(); }
bench::GraphRun<unsigned> bench::launch_loop(const LoopRun& /*run*/) { refuse(); }
bench::GraphRun<unsigned> bench::reduce_with_cub(const unsigned* /*words*/, std::size_t /*count*/,
                                                 unsigned /*passes*/) {
  refuse();
}

namespace bench {

GraphRun<double> library_cg(const SparseSystem& /*system*/, unsigned /*iterations*/) { refuse(); }
GraphRun<double> fused_cg(const SparseSystem& /*system*/, unsigned /*iterations*/) { refuse(); }
GraphRun<float> stencil_graph(const std::vector<float>& /*cells*/, unsigned /*side*/,
                              unsigned /*steps*/) {
  refuse();
}
GraphRun<float> chain_graph(const void* /*weights*/, unsigned /*layers*/,
                            const std::vector<float>& /*x*/, unsigned /*steps*/) {
  refuse();
}

}  // namespace bench
