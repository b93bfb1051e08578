// A mesh among a caller's own CUDA work: ordered through a stream, and then inside a graph.
#include <cuda_runtime_api.h>

#include <iostream>
#include <reside/reside.hpp>

namespace {

void check(cudaError_t result) {
  if (result != cudaSuccess) throw reside::Error(cudaGetErrorString(result));
}

}  // namespace

int main() try {
  constexpr int kSkipped = 77;
  auto device = reside::Device::open("auto");
  if (device.info().id == "cpu") return kSkipped;
  auto mesh = device.load("examples/normalize", {{"epsilon", 0.0f}});
  std::array<float, 2> values{3, 4};
  cudaStream_t cuda_stream = nullptr;
  void* memory = nullptr;
  check(cudaStreamCreate(&cuda_stream));
  check(cudaMalloc(&memory, sizeof(values)));
  const auto copy = [&](void* to, const void* from) {
    check(cudaMemcpyAsync(to, from, sizeof(values), cudaMemcpyDefault, cuda_stream));
  };

  const reside::Stream stream(cuda_stream);
  const auto x = device.borrow(static_cast<float*>(memory), values.size());
  copy(memory, values.data());
  stream.wait(mesh.submit({.after_stream = stream}, "normalize", x));
  copy(values.data(), memory);

  check(cudaStreamSynchronize(cuda_stream));
  const float submitted = values[0];
  values = {8, 6};
  copy(memory, values.data());

  cudaGraph_t graph = nullptr;
  check(cudaStreamBeginCapture(cuda_stream, cudaStreamCaptureModeGlobal));
  mesh.launch(stream, "normalize", x);
  check(cudaStreamEndCapture(cuda_stream, &graph));

  cudaGraphExec_t runnable = nullptr;
  check(cudaGraphInstantiate(&runnable, graph, 0));
  check(cudaGraphLaunch(runnable, cuda_stream));
  copy(values.data(), memory);
  check(cudaStreamSynchronize(cuda_stream));
  std::cout << submitted << ' ' << values[0] << '\n';
  return submitted == 0.6F && values[0] == 0.8F ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
