// Breadth-first search as a kernel for each level, in a graph's conditional loop.
#include "graph_support.cuh"

namespace bench {

#if CUDART_VERSION >= 12040
namespace {

constexpr unsigned kLanesPerVertex = 4;
constexpr unsigned kLineWords = 32;

/// An entry of a frontier has its vertex's edges and distance, which saves each level a trip to L2.
struct Search {
  __device__ unsigned& size(unsigned level) const { return sizes[level % 3 * kLineWords]; }

  const unsigned* starts;
  const unsigned* targets;
  unsigned* distances;
  uint4* frontiers;
  unsigned* sizes;
  unsigned vertices;
  unsigned room;  ///< Of each frontier: for every vertex, and for every thread's first guess.
};

__global__ void begin_search(Search search, unsigned source) {
  const unsigned v = blockIdx.x * blockDim.x + threadIdx.x;
  if (v < search.vertices) search.distances[v] = v == source ? 0 : ~0U;
  if (v != 0) return;
  search.frontiers[0] = {search.starts[source], search.starts[source + 1], 0, 0};
  search.size(0) = 1;
  search.size(1) = 0;
}

/// The last level of the loop's body decides whether it runs again.
template <bool Last>
__global__ void expand(Search search, unsigned level, bool early,
                       cudaGraphConditionalHandle again) {
  if (early) let_next_start();
  const uint4* frontier = search.frontiers + level % 2 * search.room;
  uint4* next = search.frontiers + (level + 1) % 2 * search.room;
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned i = thread / kLanesPerVertex;
  await_previous();
  if (!early) let_next_start();
  uint4 from;  // In the same trip as the size. The compiler would put a plain load behind the test.
  asm volatile("ld.global.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(from.x), "=r"(from.y), "=r"(from.z), "=r"(from.w)
               : "l"(__cvta_generic_to_global(frontier + i))
               : "memory");
  const unsigned size = search.size(level);
  // With no test of its own, the loop below needs both loads at once.
  if (i >= size) from.y = 0;
  for (;;) {
    for (unsigned edge = from.x + thread % kLanesPerVertex; edge < from.y;
         edge += kLanesPerVertex) {
      const unsigned v = search.targets[edge];
      const uint4 to{search.starts[v], search.starts[v + 1], from.z + 1, 0};
      if (atomicMin(&search.distances[v], to.z) > to.z)
        next[atomicAdd(&search.size(level + 1), 1)] = to;
    }
    i += gridDim.x * blockDim.x / kLanesPerVertex;
    if (i >= size) break;
    from = frontier[i];
  }
  if (thread != 0) return;
  search.size(level + 2) = 0;
  if constexpr (Last) cudaGraphSetConditional(again, size != 0 ? 1 : 0);
}

/// Adds a loop to the graph that cudaStreamPerThread is capturing.
template <class Body>
void enqueue_while(Body body) {
  cudaStreamCaptureStatus status{};
  cudaGraph_t graph = nullptr;
  const cudaGraphNode_t* before = nullptr;
  std::size_t count = 0;
  cudaGraphNodeParams loop{};
  loop.type = cudaGraphNodeTypeConditional;
  loop.conditional.type = cudaGraphCondTypeWhile;
  loop.conditional.size = 1;
#if CUDART_VERSION >= 13000
#define BENCH_EDGES(nodes, size) nodes, nullptr, size
#else
#define BENCH_EDGES(nodes, size) nodes, size
#endif
  check(cudaStreamGetCaptureInfo(cudaStreamPerThread, &status, nullptr, &graph,
                                 BENCH_EDGES(&before, &count)));
  check(cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph, 1,
                                         cudaGraphCondAssignDefault));
  cudaGraphNode_t node = nullptr;
  check(cudaGraphAddNode(&node, graph, BENCH_EDGES(before, count), &loop));

  // The stream turns to the loop's body, and then back.
  check(cudaStreamEndCapture(cudaStreamPerThread, &graph));
  check(cudaStreamBeginCaptureToGraph(cudaStreamPerThread, loop.conditional.phGraph_out[0], nullptr,
                                      nullptr, 0, cudaStreamCaptureModeThreadLocal));
  body(loop.conditional.handle);
  cudaGraph_t captured = nullptr;
  check(cudaStreamEndCapture(cudaStreamPerThread, &captured));
  check(cudaStreamBeginCaptureToGraph(cudaStreamPerThread, graph, &node, nullptr, 1,
                                      cudaStreamCaptureModeThreadLocal));
}

}  // namespace

GraphRun<unsigned> bfs_graph(const std::vector<unsigned>& starts,
                             const std::vector<unsigned>& targets, unsigned source) {
  constexpr unsigned kMostThreads = 16384;
  const auto vertices = static_cast<unsigned>(starts.size() - 1);
  const unsigned room = std::max(vertices, kMostThreads);
  const DeviceArray<unsigned> device_starts(starts);
  const DeviceArray<unsigned> device_targets(targets);
  const DeviceArray<unsigned> distances(vertices);
  const DeviceArray<uint4> frontiers(std::size_t{2} * room);
  const DeviceArray<unsigned> sizes(3 * kLineWords);
  const Search search{device_starts.get(),
                      device_targets.get(),
                      distances.get(),
                      frontiers.get(),
                      sizes.get(),
                      vertices,
                      room};

  // A turn of the loop costs much more than a launch with PDL, so the body has many levels. Their
  // number is a multiple of 6, after which the frontiers and the sizes are back in their places.
  GraphRun<unsigned> best;
  for (const unsigned levels : {48, 258, 1026}) {
    for (const unsigned threads : {4096U, 8192U, kMostThreads}) {
      for (const unsigned block : {32, 64, 128}) {
        for (const bool early : {false, true}) {
          const auto enqueue = [&] {
            begin_search<<<(vertices + 255) / 256, 256, 0, cudaStreamPerThread>>>(search, source);
            enqueue_while([&](cudaGraphConditionalHandle again) {
              for (unsigned level = 0; level < levels; ++level)
                launch_overlapped(level + 1 < levels ? expand<false> : expand<true>,
                                  threads / block, block, search, level, early, again);
            });
          };
          try_graph(
              best, [&] { distances.clear(); }, enqueue, [&] { return distances.download(); });
        }
      }
    }
  }
  return best;
}
#else
GraphRun<unsigned> bfs_graph(const std::vector<unsigned>& /*starts*/,
                             const std::vector<unsigned>& /*targets*/, unsigned /*source*/) {
  throw reside::Error("its peer has a conditional graph node, which needs CUDA 12.4 or later");
}
#endif

}  // namespace bench
