// Headers-only use. This program links no part of the Reside library.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <reside/device/random.hpp>
#include <reside/kernel.cuh>

#include "programs/barrier_stress.hpp"

namespace {

using testing::HasSubstr;

struct Results {
  unsigned stale;
  unsigned scan_errors;
  unsigned received_errors;
  unsigned locked;
  float sum;
  double tiny_sum;
};

constexpr unsigned kMaxThreads = 1 << 19;
__device__ Results results;
__device__ unsigned words[2 * kMaxThreads];
__device__ unsigned long long channel_words[2 * kMaxThreads];
__device__ reside::AtomicTreeBarrier::State tree_state;
__device__ reside::Mutex<> mutex;
__device__ reside::Event started;
__device__ unsigned counted;

__global__ void everything(reside::GridHandle handle, unsigned first_phase) {
  reside::KernelGrid grid(handle);
  reside::Node& node = grid.node();
  const reside::NodeSet all{0, grid.nodes()};
  reside::AtomicTreeBarrier tree(grid, tree_state);
  unsigned stale = count_stale(node, all, words, first_phase, 51,
                               [&](unsigned phase) { pass(grid, node, phase); });
  stale += count_stale(node, all, words, first_phase + 51, 20,
                       [&](unsigned phase) { pass(tree, node, phase); });

  stale +=
      count_stale(node, all, words, first_phase + 71, 21, [&](unsigned phase) { grid.sum(phase); });

  reside::Channel<unsigned> channel(grid, reside::Span(channel_words, size_t{2} * kMaxThreads),
                                    node.threads());
  channel.send(node.thread(), grid.thread());
  const unsigned next = channel.receive((node.index() + 1) % grid.nodes(), node.thread());

  const unsigned linear = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  const bool scans_wrong =
      node.exclusive_sum(1U) != linear || grid.inclusive_sum(1U) != grid.thread() + 1;
  if (grid.leader()) results.locked = 0;
  grid.sync();
  if (node.leader()) {
    const reside::Guard guard(node, mutex);
    ++results.locked;
  }
  const auto errors =
      grid.sum(reside::Array{stale, scans_wrong ? 1U : 0U,
                             next != (grid.thread() + node.threads()) % grid.threads() ? 1U : 0U});
  const float sum = grid.sum(reside::relaxed, 0.5F);
  const double tiny_sum = grid.sum_over(1000, [](int i) { return i * 0x1p-900; });
  grid.sync();
  if (grid.leader()) results = {errors[0], errors[1], errors[2], results.locked, sum, tiny_sum};
}

/// Two launches of it wait for each other, so that they run side by side.
__global__ void count_under_lock(reside::GridHandle handle, unsigned rounds) {
  reside::KernelGrid grid(handle);
  started.signal(grid.node());
  started.wait(grid.node(), 2);
  for (unsigned round = 0; grid.leader() && round < rounds; ++round) {
    reside::with_lock(grid.node(), mutex, [] { ++counted; });
    dawdle();
  }
}

__global__ void skip_barrier(reside::GridHandle handle, unsigned skipper) {
  reside::KernelGrid grid(handle);
  if (grid.node().index() == skipper) return;
  grid.sync();
}

__device__ unsigned began;

__global__ void begin_and_sync(reside::GridHandle handle) {
  reside::KernelGrid grid(handle);
  atomicAdd(&began, 1);
  grid.sync();
}

constexpr unsigned kItems = 100'000;
__device__ reside::AtomicSum<float> atomic_sum;
__device__ unsigned long long answers[6];

__global__ void algorithms(reside::GridHandle handle) {
  reside::KernelGrid grid(handle);
  unsigned long long normals = 0;
  for (const unsigned i : grid.range(1000U)) {
    reside::Random random(7, i);
    normals += reside::bit_cast<unsigned>(random.normal());
    normals += reside::bit_cast<unsigned long long>(random.normal<double>());
  }
  reside::AtomicRef(answers[0]).fetch_add(normals);
  const reside::Span<unsigned> items(words, kItems);
  for (const unsigned i : grid.range(kItems)) {
    items[i] = 1;
    atomic_sum.add(i % 3 == 0 ? 0x1p60F : i % 3 == 1 ? 1 : -0x1p60F);
  }
  const unsigned total = reside::exclusive_sum(grid, items, items);
  const auto kept =
      reside::compact(grid, items, items, [](unsigned i) { return reside::popcount(i) == 1; });
  const unsigned votes = grid.node().warp().ballot(grid.thread() % 2 == 0);
  if (!grid.leader()) return;
  atomic_sum.add(-0x1p60F);
  answers[1] = total;
  answers[2] = kept;
  answers[3] = items[16];
  answers[4] = static_cast<unsigned>(atomic_sum.value());
  answers[5] = votes;
}

class OwnKernel : public testing::Test {
 protected:
  void SetUp() override {
    int gpus = 0;
    if (cudaGetDeviceCount(&gpus) != cudaSuccess || gpus == 0) GTEST_SKIP() << "there is no GPU";
  }

  template <class Action>
  static std::string message_of(Action action) {
    try {
      action();
    } catch (const reside::Error& error) {
      return error.what();
    }
    return "(nothing was thrown)";
  }

  void check(reside::Launcher& launcher, dim3 blocks, dim3 threads) {
    launcher.launch(everything, {blocks, threads}, phase_ += 100);
    launcher.wait();
    Results got{};
    ASSERT_EQ(cudaMemcpyFromSymbol(&got, results, sizeof(got)), cudaSuccess);
    const unsigned nodes = blocks.x * blocks.y * blocks.z;
    EXPECT_EQ(std::tuple(got.stale, got.scan_errors, got.received_errors, got.locked),
              std::tuple(0U, 0U, 0U, nodes));
    EXPECT_EQ(got.sum, 0.5F * static_cast<float>(nodes * threads.x * threads.y * threads.z));
    EXPECT_EQ(got.tiny_sum, 499500 * 0x1p-900);
  }

  unsigned phase_ = 0;
};

TEST_F(OwnKernel, ServesShapeAfterShapeWithNoReset) {
  reside::Launcher launcher(nullptr, std::chrono::seconds(100));
  check(launcher, 13, 64);
  check(launcher, {2, 3}, {8, 4});
  check(launcher, {3, 2, 2}, {4, 4, 18});
  check(launcher, 1, 96);
  check(launcher, {1, 2, 2}, {48, 2});
}

TEST_F(OwnKernel, FillsTheDevice) {
  reside::Launcher launcher;
  for (const unsigned threads : {32, 256, 32})
    check(launcher, reside::Launcher::max_blocks(everything, threads), threads);
}

TEST_F(OwnKernel, TwoGridsShareAMutex) {
  constexpr unsigned kRounds = 20'000;
  cudaStream_t streams[2] = {};
  for (cudaStream_t& stream : streams)
    ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
  {
    reside::Launcher launchers[2] = {reside::Launcher(streams[0]), reside::Launcher(streams[1])};
    for (reside::Launcher& launcher : launchers)
      launcher.launch(count_under_lock, {1, 32}, kRounds);
    for (reside::Launcher& launcher : launchers) launcher.wait();
  }
  for (cudaStream_t stream : streams) EXPECT_EQ(cudaStreamDestroy(stream), cudaSuccess);
  unsigned count = 0;
  ASSERT_EQ(cudaMemcpyFromSymbol(&count, counted, sizeof(count)), cudaSuccess);
  EXPECT_EQ(count, 2 * kRounds);
}

TEST_F(OwnKernel, FaultNamesTheMissingBlockAndLeavesTheLauncherUsable) {
  reside::Launcher launcher(nullptr, std::chrono::milliseconds(300));
  for (const unsigned blocks : {4, 20}) {
    launcher.launch(skip_barrier, {blocks, 64}, 2);
    EXPECT_THAT(message_of([&] { launcher.wait(); }),
                testing::AllOf(HasSubstr("in the grid barrier at own_kernel_test.cu:"),
                               HasSubstr("node 2 had already returned")));
    launcher.launch(skip_barrier, {blocks, 64}, blocks);
    EXPECT_NO_THROW(launcher.wait());
  }
}

TEST_F(OwnKernel, HasTheAlgorithmsOfAProgram) {
  constexpr unsigned long long kNormalsOnTheCpu = 504497679072789379;
  reside::Launcher launcher;
  launcher.launch(algorithms, {20, {16, 6}});
  launcher.wait();
  unsigned long long found[6];
  ASSERT_EQ(cudaMemcpyFromSymbol(found, answers, sizeof(found)), cudaSuccess);
  EXPECT_THAT(found, testing::ElementsAre(kNormalsOnTheCpu, kItems, 17, 65536, 33333, 0x55555555));
}

TEST_F(OwnKernel, FaultStopsTheLaunchesBehindIt) {
  reside::Launcher launcher(nullptr, std::chrono::milliseconds(300));
  unsigned expected = 0;
  for (const unsigned blocks : {4, 20}) {
    launcher.launch(skip_barrier, {blocks, 64}, 2);
    launcher.launch(begin_and_sync, {blocks, 64});
    EXPECT_THAT(message_of([&] { launcher.wait(); }), HasSubstr("node 2 had already returned"));
    launcher.launch(begin_and_sync, {blocks, 64});
    launcher.wait();
    unsigned count = 0;
    ASSERT_EQ(cudaMemcpyFromSymbol(&count, began, sizeof(count)), cudaSuccess);
    EXPECT_EQ(count, expected += blocks * 64);
  }
}

TEST_F(OwnKernel, FaultOrErrorRefusesABadShape) {
  reside::Launcher launcher;
  EXPECT_THAT(message_of([&] { launcher.launch(skip_barrier, {2, 40}, 9); }),
              HasSubstr("whole warps"));
  EXPECT_THAT(message_of([&] { launcher.launch(skip_barrier, {100'000, 64}, 9); }),
              HasSubstr("100000 blocks don't fit"));
  skip_barrier<<<2, 40>>>(launcher.handle(), 9);
  EXPECT_THAT(message_of([&] { launcher.wait(); }), HasSubstr("2 blocks of 40 threads"));
}

}  // namespace
