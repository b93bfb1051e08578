#include <chrono>

#include "peer_support.cuh"
#include "peers.hpp"
#include "program/small_work.hpp"

namespace bench {
namespace {

__global__ void store_kernel(unsigned* output, unsigned input) {
  if (blockIdx.x == 0 && threadIdx.x == 0) *output = answer_to(input);
}

class Launches final : public LaunchPeer {
 public:
  Launches() {
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    check(cudaHostAlloc(&answer_, sizeof(unsigned), cudaHostAllocMapped));
  }
  ~Launches() override {
    cudaFreeHost(answer_);
    cudaStreamDestroy(stream_);
  }

  unsigned round_trip(unsigned blocks, unsigned input) override {
    store_kernel<<<blocks, kSmallThreads, 0, stream_>>>(answer_, input);
    check(cudaStreamSynchronize(stream_));
    return *answer_;
  }

  Run store_each(const std::vector<unsigned>& inputs) override {
    const auto output = zeros(inputs.size());
    check(cudaDeviceSynchronize());
    const auto start = std::chrono::steady_clock::now();
    for (std::size_t i = 0; i < inputs.size(); ++i)
      store_kernel<<<1, kSmallThreads, 0, stream_>>>(output.get() + i, inputs[i]);
    check(cudaStreamSynchronize(stream_));
    Run run{std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(),
            std::vector<std::uint32_t>(inputs.size())};
    check(cudaMemcpy(run.output.data(), output.get(), inputs.size() * sizeof(unsigned),
                     cudaMemcpyDeviceToHost));
    return run;
  }

 private:
  cudaStream_t stream_ = nullptr;
  unsigned* answer_ = nullptr;
};

}  // namespace

std::unique_ptr<LaunchPeer> make_launch_peer() { return std::make_unique<Launches>(); }

}  // namespace bench
