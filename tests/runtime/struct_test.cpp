// Structs as arguments and as the elements of buffers.
#include "runtime/array_support.hpp"

namespace {
namespace struct_test {

using arrays::Cell;
using arrays::Mode;
using arrays::Settings;
using testing::ElementsAre;

class Structs : public OnArrays {};

template <class T>
std::string fields_of() {
  return to_string(*reside::type_of<T>().layout);
}

TEST(StructLayouts, HaveTheFieldsOfPlainStructs) {
  struct Spaced {
    char letter;
    alignas(2) reside::Bf16 half;
    alignas(8) std::array<const float*, 2> pointers;
  };
  EXPECT_EQ(fields_of<Settings>(), "{u8, f64, {f32, f32}[2], bool, i16[2][3]}");
  EXPECT_EQ(fields_of<Spaced>(), "{byte, bf16, u64[2]}");
  const std::vector<reside::Field>& fields = reside::type_of<Spaced>().layout->fields;
  EXPECT_EQ(fields[1].offset, offsetof(Spaced, half));
  EXPECT_EQ(fields[2].offset, offsetof(Spaced, pointers));
}

TEST(StructLayouts, HaveOnlyTheSizeOfOthers) {
  struct Derived : Cell {
    int more;
  };
  struct Either {
    int kind;
    union {
      int whole;
      float real;
    };
  };
  struct Constructed {
    explicit Constructed(int first) : value(first) {}
    int value;
  };
  struct Holder {
    float plain;
    Either either;
  };
  EXPECT_EQ(fields_of<arrays::Flags>(), "4 bytes");
  EXPECT_EQ(fields_of<Derived>(), "12 bytes");
  EXPECT_EQ(fields_of<Either>(), "8 bytes");
  EXPECT_EQ(fields_of<Constructed>(), "4 bytes");
  EXPECT_EQ(fields_of<Holder>(), "{f32, 8 bytes}");
}

TEST_P(Structs, ArePassedByValue) {
  reside::Mesh mesh = load();
  const auto out = device().allocate<Settings>(1);
  reside::Batch batch;
  Settings settings{Mode::subtract, -1.5, {{1, 2}, {3, 4}}, true, {{5, 6, 7}, {8, 9, -10}}};
  batch.add("store", settings, out, Mode::add);
  settings = {};
  mesh.submit(batch);
  settings = out.download()[0];
  EXPECT_EQ(settings.mode, Mode::add);
  EXPECT_EQ(settings.gain, -3);
  EXPECT_EQ(settings.corners[1].u, 3);
  EXPECT_TRUE(settings.on);
  EXPECT_EQ(settings.steps[1][2], -10);

  arrays::Table table{};
  std::iota(table.entries, table.entries + 120, -60);
  for (const int index : {0, 12, 27, 28, 119})
    EXPECT_EQ(mesh.submit("look_up", index, table).wait().as<int>(), index - 60);
  EXPECT_EQ(mesh.submit("high_bits", arrays::Flags{1, 77}).wait().as<int>(), 77);
  EXPECT_EQ(mesh.submit("count_modes", device().allocate<Mode>(3)).wait().as<int>(), 3);
}

TEST_P(Structs, MayBeTheLastAxisOfNumbers) {
  reside::Mesh mesh = load();
  const auto numbers = counting<float>({2, 1, 3});
  mesh.submit("react", numbers.slice({2, 1, 2}), Cell{10, 2});
  EXPECT_THAT(numbers.download(), ElementsAre(0, 12, 2, 3, 15, 8));
  const auto pairs = device().upload(std::vector<std::array<float, 2>>{{1, 2}});
  mesh.submit("react", pairs.reshape({1, 1}), std::array{1.F, 3.F});
  EXPECT_THAT(pairs.download()[0], ElementsAre(3, 3));
  EXPECT_EQ(mesh.submit("weigh", device().allocate<std::uint8_t>({3, 8})).wait().as<float>(), 0);
}

TEST_P(Structs, AreCheckedFieldByField) {
  struct Swapped {
    int count;
    float weight;
  };
  struct Short {
    float weight;
    short count;
  };
  reside::Mesh mesh = load();
  const auto refusal = [&](const char* task, const auto&... arguments) {
    return message_of<reside::ArgumentError>([&] { mesh.submit(task, arguments...); });
  };
  EXPECT_THAT(refusal("weigh", device().allocate<Swapped>(1)),
              HasSubstr("has {i32, f32}, and must have {f32 weight, i32 count}: at byte 0 it has "
                        "i32, where the field weight is f32"));
  EXPECT_THAT(refusal("weigh", device().allocate<Short>(1)), HasSubstr("byte 4 it has i16"));
  EXPECT_THAT(refusal("weigh", device().allocate<Settings>(1)), HasSubstr("must have 8"));
  EXPECT_THAT(refusal("weigh", device().allocate<double>(1)), HasSubstr("is an array of f64"));
  EXPECT_THAT(refusal("weigh", Cell{}), HasSubstr("got a struct"));
  const auto cells = device().allocate<Cell>({2, 2});
  EXPECT_THAT(refusal("react", cells, Swapped{}), HasSubstr("argument 2"));
  EXPECT_THAT(refusal("react", cells, 1), HasSubstr("got 1"));
  EXPECT_THAT(refusal("at", counting<float>({2, 2}), Cell{}, 0), HasSubstr("got a struct"));
  EXPECT_THAT(refusal("react", counting<float>({2, 2}), Cell{}), HasSubstr("needs another"));
  EXPECT_THAT(refusal("react", counting<float>({2, 2, 3}), Cell{}), HasSubstr("rows of 12 bytes"));
  EXPECT_THAT(refusal("react", counting<float>({2, 2, 2}).transpose(0, 2), Cell{}),
              HasSubstr("not contiguous within each struct"));
}

DEVICE_SUITE(Structs);

TEST(StructParameters, AreDescribedAlikeByEachCompiler) {
  const reside::Program program = test_program("arrays", 3, 1, "shared_bytes = 96");
  const reside::Interface expected = program.build("cpu");
  EXPECT_EQ(to_string(*expected.task("store").parameters[0].layout),
            "{u8 mode, f64 gain, {f32 u, f32 v} corners[2], bool on, i16 steps[2][3]}");
  const fs::path hiprtc = repository() / "build/hiprtc/lib/libhiprtc.so.6";
  if (fs::exists(hiprtc)) setenv("RESIDE_HIPRTC", hiprtc.c_str(), 0);
  for (const char* target : {"sm_90", "gfx942"}) {
    reside::Interface built;
    const std::string error = message_of([&] { built = program.build(target); });
    if (error.find("was not found") != std::string::npos) GTEST_SKIP() << error;
    ASSERT_FALSE(built.tasks.empty()) << error;
    for (const reside::Interface::Task& task : expected.tasks) {
      const reside::Interface::Task& other = built.task(task.name);
      EXPECT_EQ(to_string(other), to_string(task));
      EXPECT_TRUE(std::ranges::equal(other.parameters, task.parameters, {}, &reside::Type::layout,
                                     &reside::Type::layout))
          << target << ' ' << task.name;
    }
  }
}

TEST(StructParameters, CanHoldNoSpan) {
  const reside::Program program = inline_program(
      "#include <reside/program.hpp>\nstruct Both { int n; reside::Span<float> x; };\n"
      "RESIDE_TASK(t)(reside::Node&, Both) {}");
  EXPECT_THAT(message_of([&] { program.build("cpu"); }), HasSubstr("a parameter of its own"));
}

}  // namespace struct_test
}  // namespace
