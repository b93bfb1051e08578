// The host's side of the AMD back end, against a mock of HIP, and against the real one with no GPU.
#include <dlfcn.h>

#include <reside/detail/fault_text.hpp>

#include "compile/build.hpp"
#include "hip_support.hpp"
#include "mock_hip.hpp"
#include "runtime/engine.hpp"

namespace {

constexpr const char* kSource = R"(
RESIDE_TASK(total)(reside::Grid& grid, reside::Span<float> x) {
  return grid.sum_over(x.size(), [&](auto i) { return x[i] *= 2; });
}
RESIDE_TASK(hold)(reside::Node& node) {
  if (node.leader()) node.wait_until([&] { return node.view().get<uint32_t>(0) != 0; });
}
RESIDE_TASK(run_away)(reside::Node& node) {
  reside::detail::arch::pass<reside::detail::Landmark::task_ends>();  // So the CPU lets it loop.
  const volatile uint8_t* released = reside::detail::node_resources().view;
  const uint64_t end = reside::detail::arch::now_ns() + 60'000'000'000;
  while (node.leader() && *released == 0 && reside::detail::arch::now_ns() < end) {}
})";

class MockedHip : public WithHiprtc {
 protected:
  void SetUp() override {
    Dl_info mock{};
    dladdr(dlsym(RTLD_DEFAULT, "hipInit"), &mock);
    setenv("RESIDE_HIP_RUNTIME", mock.dli_fname, 1);
    WithHiprtc::SetUp();
  }

  void TearDown() override {
    EXPECT_THAT(std::exchange(mock_hip().misuses, {}), testing::IsEmpty());
    EXPECT_THAT(mock_hip().device_blocks, testing::IsEmpty());
    EXPECT_EQ(mock_hip().open_handles, 0);
  }

  static reside::Mesh load(const char* device, unsigned warps = 2, const std::string& more = "") {
    const reside::Program program =
        inline_program(kSource, fmt::format("view_bytes = 4\nwarps = {}\n{}", warps, more));
    mock_hip().stand_in = [program, warps] {
      return reside::detail::cpu_backend().load(reside::detail::build(program, {"cpu"}, {}).image,
                                                warps, nullptr);
    };
    return reside::Device::open(device).load(program);
  }
};

TEST_F(MockedHip, ListsItsGpusAndSaysThatNoneHasBeenRun) {
  const reside::DeviceInfo info = reside::Device::open("hip").info();
  EXPECT_EQ(fmt::format("{} {} {} {} {} {}", info.id, info.name, info.target, info.multiprocessors,
                        info.memory_bytes, info.shared_bytes),
            "hip:0 Mock gfx942 3 1073741824 55296");
  EXPECT_THAT(message_of([] { reside::Device::open("hip:4"); }),
              HasSubstr("The AMD GPUs here are hip:0 to hip:3."));
  EXPECT_THAT(run_command({"CUDA_VISIBLE_DEVICES=", "reside", "devices"}).out,
              AllOf(HasSubstr("target gfx942 (auto takes this one)"), HasSubstr("target gfx1100\n"),
                    HasSubstr("hip:2: Reside can't compile for gfx906"),
                    HasSubstr("compiled, not run on AMD hardware")));
}

TEST_F(MockedHip, RunsAMeshAndLeavesTheCallerItsOwnGpu) {
  hipSetDevice(2);
  reside::Mesh mesh = load("hip:1");
  const auto x = reside::Device::open("hip:1").upload(std::vector<float>{1, 2, 3});
  EXPECT_EQ(mesh.submit("total", x).wait().as<float>(), 12);
  EXPECT_THAT(x.download(), testing::ElementsAre(2, 4, 6));
  EXPECT_EQ(mesh.nodes(), 3);
  EXPECT_EQ(mock_hip().machine, "224:65");  // EM_AMDGPU, and EF_AMDGPU_MACH_AMDGCN_GFX1100.
  EXPECT_EQ(mock_hip().block_threads, 64);
  EXPECT_EQ(mock_hip().tick_length, 10ULL << 32);
  int device = 0;
  hipGetDevice(&device);
  EXPECT_EQ(device, 2);
}

TEST_F(MockedHip, GivesEachWarpAWaveWhileThatFits) {
  for (const auto& [warps, threads] : {std::pair{16, 1024}, {17, 544}}) {
    load("hip:0", warps).submit("total", reside::Device::open("hip").allocate<float>(1)).wait();
    EXPECT_EQ(mock_hip().block_threads, threads);
    EXPECT_EQ(mock_hip().tick_length, 40ULL << 32);
  }
}

TEST_F(MockedHip, FreesNothingWhileAMeshRuns) {
  const reside::Device device = reside::Device::open("hip:1");
  reside::Mesh mesh = load("hip:1");
  const reside::Ticket held = mesh.submit("hold");
  const void* address = device.upload(std::vector<int>(100, 7)).address();
  const auto next = device.allocate<int>(100);
  EXPECT_EQ(next.address(), address);
  EXPECT_THAT(next.download(), testing::Each(0));
  device.allocate<int>(5);
  mesh.view().set<std::uint32_t>(0, 1);
  held.wait();
}

TEST_F(MockedHip, RefusesWhatTheGpuCannotDo) {
  const reside::Device device = reside::Device::open("hip:1");
  EXPECT_THAT(message_of([&] { device.allocate<char>(600'000'000); }),
              HasSubstr("600000000 bytes on hip:1, which has 536870912 free"));
  EXPECT_THAT(message_of([] { load("hip:1", 2, "shared_bytes = 65536"); }),
              HasSubstr("a node on hip:1 can have at most 61536"));
  EXPECT_THAT(message_of([] { reside::Device::open("hip:3").allocate<int>(1); }),
              HasSubstr("doesn't tell the rate of its clock"));

  const auto owned = device.allocate<int>(4);
  EXPECT_EQ(device.borrow(static_cast<int*>(owned.address()), 4).size(), 4);
  EXPECT_THAT(message_of([&] { device.borrow(static_cast<int*>(owned.address()), 5); }),
              HasSubstr("hip:1 can't reach the 20 bytes"));

  mock_hip().launch_error = 720;
  EXPECT_THAT(message_of([&] { load("hip:1").submit("hold").wait(); }),
              HasSubstr("HIP could not launch the mesh: a mock's error (hipErrorMock)"));
  mock_hip().launch_error = 0;
  EXPECT_EQ(load("hip:1").nodes(), 3);
}

TEST_F(MockedHip, GetsNoCallFromTheSupervisorOfAResidentMesh) {
  reside::Mesh stuck = load("hip:1");
  reside::Mesh behind = load("hip:1");
  const reside::TaskOptions soon{.deadline = reside::Seconds(0.01)};
  EXPECT_THROW(stuck.submit(soon, "run_away").wait(), reside::Fault);

  int calls = 0;
  std::unique_lock lock(mock_hip().mutex);
  mock_hip().on_query = [&calls, own = std::this_thread::get_id(),
                         engine = reside::detail::Internals::engine(behind)] {
    if (std::this_thread::get_id() != own && engine->state().resident()) ++calls;
  };
  lock.unlock();
  EXPECT_THAT(message_of([&] { behind.submit(soon, "hold").wait(); }),
              HasSubstr("could not start"));
  lock.lock();
  const auto hook = std::exchange(mock_hip().on_query, nullptr);
  lock.unlock();
  EXPECT_EQ(calls, 0);

  stuck.view().set<std::uint32_t>(0, 1);
  for (int i = 0; i < 2000 && message_of([&] { stuck.reset(); }).starts_with("the mesh"); ++i)
    std::this_thread::sleep_for(reside::Seconds(0.01));
}

TEST_F(MockedHip, LeavesOutTheUnitsThatACooperativeLaunchMayNotGet) {
  EXPECT_EQ(reside::Device::open("hip:3").info().multiprocessors, 96);
}

TEST_F(MockedHip, TakesItsOwnErrorsAndLeavesTheCallers) {
  const reside::Device device = reside::Device::open("hip:1");
  int on_host = 0;
  EXPECT_THROW(device.allocate<char>(600'000'000), reside::Error);
  EXPECT_THROW(device.borrow(&on_host, 1), reside::Error);
  EXPECT_EQ(hipGetLastError(), 0);
  const int callers = hipInit(1);
  device.allocate<int>(1);
  EXPECT_EQ(hipGetLastError(), callers);
}

TEST_F(MockedHip, LetsAGraphKeepALaunchFromRocm7On) {
  const reside::Device device = reside::Device::open("hip:1");
  const reside::Stream stream(mock_hip().capturing_stream = &mock_hip());
  {
    reside::Mesh mesh = load("hip:1");
    const auto x = device.allocate<float>(77);
    mock_hip().version = 60'342'134;
    EXPECT_THAT(message_of([&] { mesh.launch(stream, "total", x); }), HasSubstr("before ROCm 7"));
    mock_hip().version = 70'051'831;
    mesh.launch(stream, "total", x);
  }
  EXPECT_EQ(mock_hip().captured_launches, 1);
  load("hip:1");
  EXPECT_THAT(mock_hip().device_blocks, testing::Contains(testing::Pair(testing::_, 77 * 4)));
  for (const auto& destroy : std::exchange(mock_hip().graph_objects, {})) destroy();
  load("hip:1");
}

TEST(AmdFaults, SayWhatToDoAboutLockstep) {
  using reside::detail::Cause;
  const auto fault_of = [](Cause cause, unsigned other_thread) {
    const auto signals = std::make_unique<reside::detail::Signals>();
    signals->fault = {cause, 1, 2, 3, 1, 0, {other_thread}, {{}, 9, "a.cpp"}, {}};
    return recorded_fault(*signals, reside::detail::FaultSetting{"the task", 2, false});
  };
  EXPECT_EQ(fault_of(Cause::split_wave, 4).kind(), reside::Fault::Kind::divergence);
  EXPECT_THAT(fault_of(Cause::split_wave, 4).what(),
              AllOf(HasSubstr("a.cpp:9"), HasSubstr("thread 4 of the same wave"),
                    testing::Not(HasSubstr("16 warps"))));
  EXPECT_THAT(fault_of(Cause::split_wave, 32).what(), HasSubstr("With at most 16 warps"));
  EXPECT_THAT(fault_of(Cause::wave_at_lock, 4).what(), HasSubstr("Use reside::with_lock"));
}

using RealHip = WithHiprtc;

/// The whole table is looked up before hipInit, whose answer here depends on the machine.
TEST_F(RealHip, HasEveryFunctionThatWeCall) {
  const fs::path runtime = installed_rocm() / "libamdhip64.so.6";
  if (!fs::exists(runtime)) return lack("scripts/install-hiprtc has not been run");
  EXPECT_THAT(run_command({"LD_LIBRARY_PATH=" + installed_rocm().string(),
                           "RESIDE_HIP_RUNTIME=" + runtime.string(), "reside", "devices"})
                  .out,
              testing::ContainsRegex("HIP could not find a GPU: .*\\(hipError|\nhip:0|^hip:0"));
}

}  // namespace
