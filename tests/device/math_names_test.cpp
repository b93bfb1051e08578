// How the names of <cmath> reach Reside's functions, and never a device's own.
#include "compile/math_names.hpp"

#include "compile/build.hpp"
#include "support.hpp"
#include "support/text.hpp"

namespace {

class MathNames : public OnEachDevice {
 protected:
  static reside::Mesh load() { return device().load(test_program("math_names", 1, 1)); }
};

TEST_P(MathNames, EverySpellingIsTheSameFunction) {
  reside::Mesh mesh = load();
  for (int i = 1; i < 100; ++i)
    ASSERT_EQ(mesh.submit("sin", 0.37F * i).wait().as<unsigned>(), 0) << i;
}

TEST_P(MathNames, ConstantArgumentsGiveTheSameBits) {
  EXPECT_EQ(load().submit("folded", 0.F).wait().as<unsigned>(), 0);
}

TEST_P(MathNames, FastFunctionsAreClose) {
  EXPECT_LT(load().submit("fast", 0.7F).wait().as<double>(), 1e-3);
}

std::string cpp_returning(const std::string& value) {
  return fmt::format(
      "#include <cmath>\n#define JOIN(a, b) a##b\nRESIDE_TASK(task)(reside::Node&, unsigned, "
      "unsigned n) {{\n"
      "  const float x = n / 64.F;\n  return reside::bit_cast<unsigned>(float({}));\n}}",
      value);
}

std::string c_returning(const std::string& value) {
  return fmt::format(R"(
      #include <math.h>
      #define JOIN(a, b) a##b
      static void init(const mesh_ctx* c) {{}}
      static uint32_t task(const mesh_ctx* c, uint32_t op, uint32_t n) {{
        const float x = n / 64.F;
        return mesh_f32_bits({});
      }}
      MESH_PROGRAM(init, task);)",
                     value);
}

std::array<reside::Program, 2> programs_returning(const std::string& value) {
  return {inline_program(cpp_returning(value), "nodes = 1\nwarps = 1"),
          inline_c_program(c_returning(value), "nodes = 1\nwarps = 1")};
}

TEST_P(MathNames, APastedNameIsFound) {
  reside::Mesh plain = device().load(programs_returning("tanhf(x)")[0]);
  for (const reside::Program& program : programs_returning("JOIN(ta, nhf)(x)")) {
    reside::Mesh pasted = device().load(program);
    for (unsigned n = 0; n < 100; ++n) {
      ASSERT_EQ(pasted.submit("task", 2, n).wait().as<unsigned>(),
                plain.submit("task", 2, n).wait().as<unsigned>());
    }
  }
}

DEVICE_SUITE(MathNames);

/// These need a target's compiler, and no device.
class MathTargets : public testing::TestWithParam<const char*> {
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
};

TEST_P(MathTargets, CompileEverySpelling) {
  EXPECT_EQ(test_program("math_names", 1, 1).build(GetParam()).task("sin").name, "sin");
  EXPECT_EQ(test_program("math.c", 1, 1).build(GetParam()).tasks.size(), 1);
  for (const reside::Program& program : programs_returning("JOIN(ta, nhf)(x)"))
    EXPECT_EQ(program.build(GetParam()).tasks.size(), 1);
}

TEST_P(MathTargets, RefuseTheDevicesOwnFunctions) {
  for (const auto& [call, name] : {std::pair{"__expf(x)", "__expf"},
                                   {"lgamma(x)", "lgamma"},
                                   {"JOIN(j, 0f)(x)", "j0f"},
                                   {"__builtin_tgammaf(x)", "tgammaf"}}) {
    for (const reside::Program& program : programs_returning(call)) {
      EXPECT_THAT(message_of<reside::CompileError>([&] { program.build(GetParam()); }),
                  HasSubstr(fmt::format("Programs have no function {},", name)));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(For, MathTargets, testing::Values("cpu", "sm_90", "gfx942"),
                         [](const auto& target) { return target.param; });

TEST(MathUse, IncludesTheFurtherFunctionsOnlyForAProgramThatNamesOne) {
  const auto includes = [](const std::string& text) {
    return !reside::detail::MathUse({{"program.cpp", text}}).inclusion().empty();
  };
  EXPECT_FALSE(includes("explode(sqrtf(x), fma(a, b, cost), channel.round(), y0)"));
  EXPECT_FALSE(includes("// the log\nx /* the remainder */ + y"));
  EXPECT_TRUE(includes("// a\n/* b */std::cos(x)"));
  EXPECT_TRUE(includes("reside::fast::rsqrt(x)"));
}

}  // namespace
