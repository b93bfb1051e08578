// Compiling ahead of a load, and plain CUDA kernels.
#include <fmt/format.h>

#include <chrono>
#include <reside/image.hpp>

#include "support.hpp"

namespace {

class Images : public OnEachDevice {};

TEST_P(Images, AreWhatALoadThenFindsInTheCache) {
  const reside::Device device = Images::device();
  // No cache has seen this one.
  reside::Program program =
      inline_program(fmt::format("#include <reside/program.hpp>\nRESIDE_CONSTANT(int, k, 1);\n"
                                 "RESIDE_TASK(get)(reside::Node&) {{ return k; }}  // {}",
                                 std::chrono::system_clock::now().time_since_epoch().count()),
                     "nodes = 2\nwarps = 1");
  const reside::Constants seven{{"k", 7}};
  const std::string key = reside::image_key(device, program, seven);
  EXPECT_NE(reside::image_key(device, program), key);

  const reside::Image first = reside::compile_program(device, program, seven);
  EXPECT_FALSE(first.cached);
  reside::Mesh mesh = device.load(program, seven);
  EXPECT_TRUE(mesh.interface().cached);
  EXPECT_EQ(mesh.submit("get").wait().as<int>(), 7);

  program.manifest().constants = seven;
  program.manifest().scratch_bytes = 4096;
  EXPECT_EQ(reside::image_key(device, program), key);
  const reside::Image second = reside::compile_program(device, program);
  EXPECT_TRUE(second.cached);
  EXPECT_EQ(second.bytes, first.bytes);

  program.manifest().warps = 0;
  EXPECT_THAT(message_of([&] { reside::compile_program(device, program); }), HasSubstr("warps"));
}

DEVICE_SUITE(Images);

TEST(CudaSources, CompileWithTheirHeaders) {
  const std::string refusal = message_of([] { reside::require_compiler("sm_90"); });
  if (refusal.find("NVRTC, which compiles") != std::string::npos) GTEST_SKIP() << refusal;
  reside::CudaSource kernels{
      {{"main.cu", "#include \"parts/name.h\"\nextern \"C\" __global__ void NAME() {}"},
       {"parts/name.h", "#define NAME first_name"}},
      "main.cu"};
  EXPECT_THAT(reside::compile_cuda(kernels, "sm_90").bytes, HasSubstr("first_name"));
  EXPECT_TRUE(reside::compile_cuda(kernels, "sm_90").cached);
  kernels.files["parts/name.h"] = "#define NAME second_name";
  EXPECT_THAT(reside::compile_cuda(kernels, "sm_90").bytes, HasSubstr("second_name"));
  kernels.files["parts/name.h"] = "#error planted";
  EXPECT_THROW(reside::compile_cuda(kernels, "sm_90"), reside::CompileError);
}

TEST(CudaSources, NeedAnNvidiaTargetAndPathsInTheirFolder) {
  const auto refusal = [](const std::string& header, const char* source, const char* target) {
    return message_of(
        [&] { reside::compile_cuda({{{"main.cu", ""}, {header, ""}}, source}, target); });
  };
  EXPECT_THAT(refusal("a.h", "main.cu", "cpu"), HasSubstr("need an NVIDIA target"));
  EXPECT_THAT(refusal("a.h", "other.cu", "sm_90"), HasSubstr("not among the files"));
  const TemporaryFolder elsewhere;
  for (const std::string& name :
       std::vector<std::string>{"", ".", "a/", elsewhere.path() / "a.h",
                                "a/../.." / elsewhere.path().filename() / "a.h"})
    EXPECT_THAT(refusal(name, "main.cu", "sm_90"), HasSubstr("no name for a file")) << name;
}

}  // namespace
