// Reside's barriers, locks, channels and collectives in a kernel of one's own, with no library to
// link. It needs nvcc, C++17 and compute capability 7.0. See docs/guides/own-kernels.md.
#pragma once

#include <cuda_runtime.h>

#include <chrono>
#include <cstring>
#include <memory>
#include <reside/detail/cluster_size.hpp>
#include <reside/detail/fault_text.hpp>
#include <reside/device/kernel_grid.hpp>
#include <reside/device/library.hpp>

namespace reside {

struct LaunchShape {
  dim3 blocks;
  dim3 threads;
  std::size_t shared_bytes = 0;
};

/// Owns the state through which a kernel's blocks synchronise, on the current device. Its launches
/// go to one stream, so that they use that state one after another.
class Launcher {
 public:
  /// `deadline` is how long each launch may run.
  explicit Launcher(cudaStream_t stream = nullptr,
                    std::chrono::duration<double> deadline = std::chrono::seconds(10))
      : stream_(stream) {
    if (!(deadline.count() > 0 && deadline.count() <= 1e9))
      throw Error("a deadline must be above 0 and at most 1e9 seconds");
    handle_.deadline_ns = static_cast<detail::u64>(deadline.count() * 1e9);
    check(cudaMalloc(&handle_.state, sizeof(detail::GridState)), "allocate the grid's state");
    state_.reset(handle_.state);
    check(cudaHostAlloc(&handle_.signals, sizeof(detail::Signals), cudaHostAllocMapped),
          "allocate the grid's state");
    signals_.reset(handle_.signals);
    clear();
  }

  /// How many blocks of this kernel can be resident at once.
  template <class... Parameters>
  static unsigned max_blocks(void (*kernel)(GridHandle, Parameters...), dim3 threads,
                             std::size_t shared_bytes = 0) {
    int each = 0;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(
              &each, kernel, static_cast<int>(volume(threads)), shared_bytes),
          "query the kernel's occupancy");
    const unsigned blocks = each * attribute(cudaDevAttrMultiProcessorCount);
    return blocks < detail::kMaxNodes ? blocks : detail::kMaxNodes;
  }

  /// Launches `kernel(handle, arguments...)` with all blocks resident, and returns at once. Throws
  /// an Error that gives the limit if they don't fit.
  template <class... Parameters, class... Arguments>
  void launch(void (*kernel)(GridHandle, Parameters...), LaunchShape shape,
              Arguments&&... arguments) {
    const detail::u64 threads = volume(shape.threads);
    const detail::u64 blocks = volume(shape.blocks);
    if (threads == 0 || threads % detail::kLanes != 0 || threads > detail::kMaxThreads) {
      throw Error(
          detail::joined("a block must be 1 to 32 whole warps of 32 threads, and this one has ",
                         threads, " threads"));
    }
    const unsigned limit = max_blocks(kernel, shape.threads, shape.shared_bytes);
    if (blocks == 0 || blocks > limit) {
      throw Error(detail::joined(blocks, " blocks don't fit: this GPU can keep from 1 to ", limit,
                                 " resident, with ", threads, " threads and ", shape.shared_bytes,
                                 " shared bytes each. Use fewer blocks, and loop over the work."));
    }
    cudaLaunchAttribute attributes[2] = {};
    attributes[0].id = cudaLaunchAttributeCooperative;
    attributes[0].val.cooperative = 1;
    attributes[1].id = cudaLaunchAttributeClusterDimension;
    attributes[1].val.clusterDim = {shape.blocks.x, shape.blocks.y, shape.blocks.z};
    const bool cluster =
        blocks > 1 && blocks <= detail::largest_cluster(attribute(cudaDevAttrClusterLaunch) != 0,
                                                        attribute(cudaDevAttrMultiProcessorCount));
    const cudaLaunchConfig_t config{shape.blocks, shape.threads, shape.shared_bytes,
                                    stream_,      attributes,    cluster ? 2U : 1U};
    check(cudaLaunchKernelEx(&config, kernel, handle_, std::forward<Arguments>(arguments)...),
          "launch the kernel");
  }

  /// For a launch of one's own making, on this launcher's stream and with all blocks resident.
  GridHandle handle() const { return handle_; }

  /// Waits for the stream, and throws the first Fault since the last wait. The launcher is then
  /// ready for use again.
  void wait() {
    check(cudaStreamSynchronize(stream_), "run the kernel");
    if (signals_->faulted == 0) return;
    const Fault fault =
        detail::recorded_fault(*signals_, {"the kernel", signals_->fault.nodes, false});
    clear();
    throw Fault(fault);
  }

 private:
  static detail::u64 volume(dim3 shape) { return detail::u64{shape.x} * shape.y * shape.z; }

  static void check(cudaError_t result, const char* operation) {
    if (result != cudaSuccess)
      throw Error(detail::joined("CUDA could not ", operation, ": ", cudaGetErrorString(result)));
  }

  static unsigned attribute(cudaDeviceAttr which) {
    int device = 0;
    int value = 0;
    check(cudaGetDevice(&device), "find the current GPU");
    check(cudaDeviceGetAttribute(&value, which, device), "query the GPU");
    return value;
  }

  void clear() {
    std::memset(static_cast<void*>(signals_.get()), 0, sizeof(detail::Signals));
    check(cudaMemsetAsync(state_.get(), 0, sizeof(detail::GridState), stream_),
          "clear the grid's state");
  }

  cudaStream_t stream_;
  GridHandle handle_{};
  std::unique_ptr<detail::GridState, cudaError_t (*)(void*)> state_{nullptr, cudaFree};
  std::unique_ptr<detail::Signals, cudaError_t (*)(void*)> signals_{nullptr, cudaFreeHost};
};

}  // namespace reside
