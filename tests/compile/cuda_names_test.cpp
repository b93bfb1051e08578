// The guide to porting a kernel, and the errors that point to it.
#include "compile/cuda_names.hpp"

#include "compile/build.hpp"
#include "support.hpp"
#include "support/text.hpp"

namespace {

constexpr const char* kPortingGuide = "docs/guides/from-cuda.md";

std::string block_of_guide(const std::string& language) {
  const std::string guide = reside::detail::read_file(repository() / kPortingGuide, 1 << 20);
  const std::size_t start = guide.find('\n', guide.find("```" + language + "\n")) + 1;
  return guide.substr(start, guide.find("```", start) - start);
}

class PortingGuide : public OnEachDevice {};

TEST_P(PortingGuide, ItsTaskRuns) {
  std::vector<std::uint8_t> pixels(10'001);
  std::vector<unsigned> expected(256);
  double sum = 0;
  for (unsigned i = 0; i < pixels.size(); ++i) {
    ++expected[pixels[i] = i * i / 7];
    sum += pixels[i] / 255.0;
  }
  const reside::Device device = OnEachDevice::device();
  reside::Mesh mesh = device.load(inline_program(block_of_guide("cpp"), block_of_guide("toml")));
  const auto bins = device.allocate<unsigned>(256);
  const auto brightness = mesh.submit("histogram", device.upload(pixels), bins).wait().as<float>();
  EXPECT_EQ(bins.download(), expected);
  EXPECT_NEAR(brightness, sum, 1e-3);

  // The guide's lines for the host are those above.
  const std::string host = block_of_guide("c++");
  const std::string own =
      reside::detail::read_file(repository() / "tests/compile/cuda_names_test.cpp", 1 << 20);
  for (const std::string_view line : reside::detail::split(host, '\n'))
    EXPECT_NE(own.find(line), std::string::npos) << line;
}

DEVICE_SUITE(PortingGuide);

TEST(CudaNames, TheGuidesKernelGetsAReplacementForEachName) {
  const std::string error = message_of<reside::CompileError>(
      [] { inline_program("#define __global__\n" + block_of_guide("cuda")).build("cpu"); });
  for (const char* advice :
       {kPortingGuide, "threadIdx: use node.thread()", "__shared__: use node.shared<T>",
        "__syncthreads: use node.sync()", "atomicAdd: use reside::AtomicRef",
        "__shfl_xor_sync: use node.warp().broadcast"}) {
    EXPECT_THAT(error, HasSubstr(advice));
  }
}

TEST(CudaNames, NeitherAFilesNameNorAGuessCounts) {
  using reside::detail::cuda_names_note;
  EXPECT_EQ(cuda_names_note("cub.cpp:1:2: error: no 'thread'; did you mean 'threadIdx'?"), "");
  EXPECT_EQ(cuda_names_note("a.cpp:1:2: error: 'cube' and 'my_atomicAdd' are undeclared"), "");
}

/// These need a target's compiler, and no device.
class CudaNamesFor : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    const fs::path hiprtc = repository() / "build/hiprtc/lib/libhiprtc.so.6";
    if (fs::exists(hiprtc)) setenv("RESIDE_HIPRTC", hiprtc.c_str(), 0);
    try {
      reside::require_compiler(GetParam());
    } catch (const reside::Error& error) {
      GTEST_SKIP() << error.what();
    }
  }

  static std::string error_of(const std::string& body) {
    const std::string task = "RESIDE_TASK(task)(reside::Node&, reside::Span<int> x) {\n";
    return message_of([&] { inline_program(task + body + "\n}").build(GetParam()); });
  }
};

TEST_P(CudaNamesFor, AnErrorAboutOnePointsToTheGuide) {
  EXPECT_THAT(error_of("atomicAdd(x[0], 1);\ncub::WarpScan<int> scan;"),
              AllOf(HasSubstr(kPortingGuide), HasSubstr("atomicAdd: use"), HasSubstr("cub: use")));
  EXPECT_THAT(error_of("x[0] = unknown;"), testing::Not(HasSubstr(kPortingGuide)));
}

TEST_P(CudaNamesFor, AGpuKeepsItsOwn) {
  EXPECT_THAT(error_of("atomicAdd(&x[threadIdx.x], 1);"),
              HasSubstr(GetParam() == std::string("cpu") ? kPortingGuide : "nothing was thrown"));
}

INSTANTIATE_TEST_SUITE_P(Each, CudaNamesFor, testing::Values("cpu", "sm_90", "gfx942"),
                         [](const auto& target) { return target.param; });

}  // namespace
