// A mesh beside a caller's own CUDA code.
#include "driver/cuda.hpp"
#include "neighbour_kernels.hpp"
#include "task_support.hpp"

namespace {

#define EXPECT_CUDA(call) EXPECT_EQ(call, cudaSuccess)

using reside::detail::Internals;

constexpr unsigned kWords = 1000;

class Neighbours : public OnTasks {
 protected:
  void SetUp() override {
    OnTasks::SetUp();
    if (IsSkipped()) return;
    EXPECT_CUDA(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    EXPECT_CUDA(cudaMalloc(reinterpret_cast<void**>(&words_), kWords * sizeof(unsigned)));
    EXPECT_CUDA(cudaMemsetAsync(words_, 0, kWords * sizeof(unsigned), stream_));
    double_slowly(stream_, words_, kWords, 0);
    EXPECT_CUDA(cudaStreamSynchronize(stream_));
  }

  void TearDown() override {
    if (IsSkipped()) return;
    EXPECT_CUDA(cudaFree(words_));
    EXPECT_CUDA(cudaStreamDestroy(stream_));
  }

  /// It leaves no room for another kernel.
  static reside::Mesh load_full() { return load(program(2 * device().info().multiprocessors, 32)); }

  reside::Buffer<unsigned> words() const { return device().borrow(words_, kWords); }
  reside::Stream stream() const { return reside::Stream(stream_); }

  unsigned last_word() const {
    unsigned word = 0;
    EXPECT_CUDA(
        cudaMemcpyAsync(&word, words_ + kWords - 1, sizeof(word), cudaMemcpyDeviceToHost, stream_));
    EXPECT_CUDA(cudaStreamSynchronize(stream_));
    return word;
  }

  /// Only the result keeps the graph.
  template <class Launch>
  cudaGraphExec_t capture(const Launch& launch) const {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t runnable = nullptr;
    EXPECT_CUDA(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeGlobal));
    launch();
    EXPECT_CUDA(cudaStreamEndCapture(stream_, &graph));
    EXPECT_CUDA(cudaGraphInstantiate(&runnable, graph, 0));
    EXPECT_CUDA(cudaGraphDestroy(graph));
    return runnable;
  }

  void replay(cudaGraphExec_t runnable) const {
    EXPECT_CUDA(cudaGraphLaunch(runnable, stream_));
    EXPECT_CUDA(cudaStreamSynchronize(stream_));
  }

  /// The driver lets go of a graph's objects on a thread of its own.
  template <class T>
  static bool expires(const std::weak_ptr<T>& kept) {
    for (int i = 0; i < 1000 && !kept.expired(); ++i) {
      std::this_thread::sleep_for(Seconds(0.01));
      device().allocate<int>(1);
    }
    return kept.expired();
  }

  cudaStream_t stream_ = nullptr;
  unsigned* words_ = nullptr;
};

TEST_P(Neighbours, GoAheadOnceTheMeshParks) {
  reside::Mesh mesh = load_full();
  void* memory = nullptr;
  EXPECT_CUDA(cudaMalloc(&memory, 1 << 22));
  const std::vector<std::function<void()>> calls{[&] { EXPECT_CUDA(cudaFree(memory)); },
                                                 [] { EXPECT_CUDA(cudaDeviceSynchronize()); },
                                                 [&] {
                                                   use_a_new_kernel(words_ + kWords - 1);
                                                   EXPECT_CUDA(cudaStreamSynchronize(nullptr));
                                                 },
                                                 [&] {
                                                   double_slowly(stream_, words_, kWords, 0);
                                                   EXPECT_EQ(last_word(), 18);
                                                 }};
  int expected = 1000;
  for (const auto& call : calls) {
    EXPECT_EQ(mesh.submit("describe").wait().as<int>(), ++expected);
    call();
  }
}

TEST_P(Neighbours, FreeMemoryWhileAnotherThreadSubmits) {
  reside::Mesh mesh = load_full();
  const std::jthread feeder([&] {
    for (int round = 1; round <= 200; ++round) {
      ASSERT_EQ(mesh.submit("describe").wait().as<int>(), 1000 + round);
      std::this_thread::sleep_for(std::chrono::microseconds(round * 7919 % 4000));
    }
  });
  for (int round = 0; round < 50; ++round) {
    void* memory = nullptr;
    EXPECT_CUDA(cudaMalloc(&memory, 1 << 22));
    EXPECT_CUDA(cudaFree(memory));
  }
}

TEST_P(Neighbours, AreOrderedThroughTheirStream) {
  for (const bool full : {false, true}) {
    reside::Mesh mesh = full ? load_full() : load();
    mesh.set_park_delay(Seconds(30));
    unsigned expected = last_word();
    for (unsigned round = 0; round < 100; ++round) {
      double_slowly(stream_, words_, kWords, round % 4 * 100'000);
      mesh.submit({.after_stream = stream()}, "work", round % 3 * 100'000);
      stream().wait(mesh.submit("add", words(), round));
      expected = 2 * expected + round;
    }
    EXPECT_EQ(last_word(), expected);
  }
}

TEST_P(Neighbours, AreSeenByAMeshThatStayedResident) {
  reside::Mesh mesh = load();
  mesh.set_park_delay(Seconds(30));
  mesh.submit("where").wait();
  const std::uint64_t launches = mesh.activity().launches;
  for (unsigned round = 0; round < 100; ++round) {
    const std::vector<unsigned> values(kWords, round);
    EXPECT_CUDA(cudaMemcpyAsync(words_, values.data(), kWords * sizeof(unsigned),
                                cudaMemcpyHostToDevice, stream_));
    EXPECT_CUDA(cudaStreamSynchronize(stream_));
    ASSERT_EQ(mesh.submit("add", words(), 0).wait().as<unsigned>(), kWords * round);
    double_slowly(stream_, words_, kWords, 0);
    EXPECT_CUDA(cudaStreamSynchronize(stream_));
    ASSERT_EQ(mesh.submit({.after_stream = stream()}, "add", words(), 1).wait().as<unsigned>(),
              kWords * (2 * round + 1));
    ASSERT_EQ(last_word(), 2 * round + 1);
  }
  EXPECT_EQ(mesh.activity().launches, launches);
}

TEST_P(Neighbours, AreReleasedByAFault) {
  reside::Mesh mesh = load();
  const Ticket failing = mesh.submit({.deadline = Seconds(0.05)}, "fail", 2, 0);
  stream().wait(failing);
  EXPECT_EQ(last_word(), 0);
  EXPECT_EQ(end_of(failing), "fault");
}

TEST_P(Neighbours, FreeMemoryAfterAnEndlessLoop) {
  reside::Mesh mesh = device().load(test_program("loops", 12, 2, "view_bytes = 8"));
  void* memory = nullptr;
  EXPECT_CUDA(cudaMalloc(&memory, 1 << 22));
  const Ticket looping = mesh.submit({.deadline = Seconds(0.2)}, "everyone");
  EXPECT_CUDA(cudaFree(memory));
  EXPECT_EQ(end_of(looping), "fault");
  mesh.reset();
  EXPECT_EQ(mesh.submit("fine").wait().as<int>(), 12 * 64);
}

TEST_P(Neighbours, CaptureALaunchInAGraph) {
  reside::Mesh mesh = load_full();
  const auto buffer = words();
  cudaGraphExec_t runnable = capture([&] {
    mesh.launch(stream(), "add", buffer, 1);
    double_slowly(stream_, words_, kWords, 0);
    mesh.launch(stream(), "add", buffer, 3);
    EXPECT_THAT(message_of([&] { mesh.submit({.after_stream = stream()}, "where"); }),
                HasSubstr("capturing a graph"));
  });
  EXPECT_EQ(last_word(), 0);
  unsigned expected = 0;
  for (int round = 1; round <= 20; ++round) {
    EXPECT_CUDA(cudaGraphLaunch(runnable, stream_));
    EXPECT_EQ(mesh.submit("describe").wait().as<int>(), 1000 + round);
    expected = 2 * (expected + 1) + 3;
  }
  EXPECT_EQ(last_word(), expected);
  EXPECT_CUDA(cudaGraphExecDestroy(runnable));
}

TEST_P(Neighbours, KeepTheMeshAndBuffersOfALaunchInTheirStream) {
  std::weak_ptr<void> storage;
  std::weak_ptr<void> engine;
  {
    reside::Mesh mesh = load();
    const auto buffer = words();
    storage = Internals::storage(buffer);
    engine = Internals::engine(mesh);
    double_slowly(stream_, words_, kWords, 300'000'000);
    mesh.launch(stream(), "add", buffer, 5);
    mesh.close();
  }
  EXPECT_FALSE(storage.expired());
  EXPECT_EQ(last_word(), 5);
  EXPECT_TRUE(expires(storage));
  EXPECT_TRUE(expires(engine));
}

TEST_P(Neighbours, KeepTheMeshAndBuffersOfALaunchInTheirGraph) {
  std::weak_ptr<void> storage;
  std::weak_ptr<void> engine;
  cudaGraphExec_t runnable = nullptr;
  {
    reside::Mesh mesh = load();
    const auto buffer = words();
    storage = Internals::storage(buffer);
    engine = Internals::engine(mesh);
    runnable = capture([&] {
      reside::Mesh brief = std::move(mesh);
      brief.launch(stream(), "work", 20'000'000);
      brief.launch(stream(), "add", buffer, 5);
    });
  }
  load().submit("describe").wait();
  for (int i = 0; i < 3; ++i) replay(runnable);
  EXPECT_EQ(last_word(), 15);
  EXPECT_FALSE(storage.expired());
  EXPECT_CUDA(cudaGraphExecDestroy(runnable));
  EXPECT_TRUE(expires(storage));
  EXPECT_TRUE(expires(engine));
}

TEST_P(Neighbours, LearnOfTheFaultOfALaunchThatOutlivesItsMesh) {
  const auto buffer = words();
  {
    reside::Mesh mesh = load();
    double_slowly(stream_, words_, kWords, 100'000'000);
    mesh.launch(stream(), "spoil", buffer);
    mesh.submit("where");
    mesh.close();
  }
  EXPECT_CUDA(cudaStreamSynchronize(stream_));
  load();
  EXPECT_THROW(buffer.download(), reside::Fault);
  EXPECT_EQ(buffer.download()[0], 99);
}

TEST_P(Neighbours, GiveALaunchItsWholeDeadlineBehindReplays) {
  reside::Mesh mesh = load();
  mesh.set_deadline(Seconds(0.2));
  cudaGraphExec_t runnable = capture([&] { mesh.launch(stream(), "work", 100'000'000); });
  for (int i = 0; i < 15; ++i) EXPECT_CUDA(cudaGraphLaunch(runnable, stream_));
  mesh.launch(stream(), "add", words(), 5);
  mesh.drain();
  EXPECT_EQ(last_word(), 5);
  EXPECT_CUDA(cudaGraphExecDestroy(runnable));
}

TEST_P(Neighbours, LearnOfAReplaysFaultAndOfAStaleGraph) {
  reside::Mesh mesh = load();
  const auto buffer = words();
  cudaGraphExec_t runnable = capture([&] { mesh.launch(stream(), "spoil", buffer); });
  replay(runnable);
  EXPECT_THAT(message_of<reside::Fault>([&] { buffer.download(); }), HasSubstr("\"spoil\""));
  mesh.reset();
  mesh.drain();
  replay(runnable);
  EXPECT_THAT(message_of<reside::Fault>([&] { mesh.drain(); }),
              HasSubstr("Capture the graph again"));
  replay(runnable);
  EXPECT_THAT(message_of<reside::Fault>([&] { buffer.download(); }),
              HasSubstr("Capture the graph again"));
  EXPECT_EQ(mesh.submit("first_of", buffer).wait().as<int>(), 99);
  EXPECT_CUDA(cudaGraphExecDestroy(runnable));
}

TEST_P(Neighbours, CancelALaunchThatHasNotStartedByAReset) {
  reside::Mesh mesh = load();
  double_slowly(stream_, words_, kWords, 500'000'000);
  mesh.launch(stream(), "add", words(), 5);
  mesh.reset();
  EXPECT_EQ(last_word(), 0);
  mesh.drain();
}

TEST_P(Neighbours, OrderLaunchesOnTwoStreamsWithTasks) {
  reside::Mesh mesh = load();
  const auto buffer = words();
  for (int round = 1; round <= 20; ++round) {
    mesh.launch(stream(), "work", 1'000'000);
    mesh.launch(stream(), "add", buffer, 1);
    mesh.launch(reside::Stream(), "add", buffer, 1);
    mesh.submit("increment", buffer);
    mesh.launch(stream(), "add", buffer, 1);
    if (round % 4 != 0) continue;
    ASSERT_THAT(buffer.download(), testing::Each(4 * round));
  }
}

TEST_P(Neighbours, OrderTwoMeshesThroughTheirStreamWithNoWaitOfTheHost) {
  reside::Mesh first = load();
  reside::Mesh second = load();
  const auto buffer = words();
  stream().wait(started(first, first.submit("hold_and_increment", buffer)));
  EXPECT_FALSE(second.try_submit("first_of", buffer));
  const auto read = second.try_submit({.after_stream = stream()}, "first_of", buffer);
  release(first);
  EXPECT_EQ(read.value().wait().as<int>(), 1);
}

TEST_P(Neighbours, LendPinnedButNotPlainHostMemory) {
  reside::Mesh mesh = load();
  unsigned* pinned = nullptr;
  EXPECT_CUDA(cudaHostAlloc(reinterpret_cast<void**>(&pinned), kWords * sizeof(unsigned),
                            cudaHostAllocMapped));
  std::fill_n(pinned, kWords, 0);
  for (int round = 1; round < 200; ++round) {
    mesh.submit("add", device().borrow(pinned, kWords), 1).wait();
    ASSERT_EQ(std::count(pinned, pinned + kWords, round), kWords);
  }
  EXPECT_CUDA(cudaFreeHost(pinned));
  unsigned plain = 0;
  EXPECT_THAT(message_of([&] { device().borrow(&plain, 1); }), HasSubstr("can't reach"));
}

TEST_P(Neighbours, SeeNoDriverCallFromSubmitOrWait) {
  namespace cuda = reside::detail::cuda;
  reside::Mesh mesh = load();
  mesh.set_park_delay(Seconds(30));
  const auto buffer = words();
  mesh.submit("where").wait();
  // Every use of the driver begins by pushing the context.
  auto& push = const_cast<cuda::Driver&>(cuda::driver()).push_context;
  static const auto real_push = push;
  static int calls = 0;
  push = [](cuda::Handle context) { return ++calls, real_push(context); };
  for (int i = 0; i < 1000; ++i) {
    mesh.submit({.node = 1}, "echo", i);
    mesh.submit("add", buffer, 1).wait();
  }
  const int during = calls;
  mesh.counters();
  push = real_push;
  EXPECT_EQ(during, 0);
  EXPECT_GT(calls, 0);
}

using VirtualGpu = OnTasks;

TEST_P(VirtualGpu, NeedsNoMemoryPool) {
  namespace cuda = reside::detail::cuda;
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // For a process that has no context yet.
  const auto run = [] {
    constexpr int kMemoryPoolsSupported = 115;
    constexpr int kNotSupported = 801;
    auto& driver = const_cast<cuda::Driver&>(cuda::driver());
    static const auto real_attribute = driver.device_attribute;
    driver.device_attribute = [](int* value, int which, int gpu) {
      return which == kMemoryPoolsSupported ? *value = 0 : real_attribute(value, which, gpu);
    };
    driver.allocate_async = [](cuda::Address*, std::size_t, cuda::Handle) { return kNotSupported; };
    reside::Mesh mesh = load();
    const Ticket held = hold(mesh, "hold");
    for (int i = 0; i < 3; ++i) mesh.submit("increment", device().allocate<unsigned>(1000)).wait();
    const int first = mesh.submit("first_of", device().allocate<unsigned>(1000)).wait().as<int>();
    release(mesh);
    std::exit(first == 0 && end_of(held) == "result" ? 0 : 1);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
}

INSTANTIATE_TEST_SUITE_P(On, VirtualGpu, testing::Values("cuda"),
                         [](const auto& device) { return device.param; });
INSTANTIATE_TEST_SUITE_P(On, Neighbours, testing::Values("cuda"),
                         [](const auto& device) { return device.param; });

}  // namespace
