#include "compile/source_names.hpp"

#include "support.hpp"

namespace {
namespace source_names_test {

using reside::Field;

/// A struct of `count` floats, the last of which is a struct of two if it `nests`.
Field floats(std::size_t count, bool nests = false) {
  Field whole{.fields = std::vector(count, Field{.scalar = reside::Scalar::f32})};
  if (nests) whole.fields.back() = floats(2);
  return whole;
}

std::string named(const std::string& source, std::vector<Field> parameters) {
  const reside::Program::Files files{{"program.cpp", source}};
  reside::detail::SourceNames(files).name("t", {"t", "other"}, parameters);
  return to_string(Field{.fields = parameters});
}

const Field kNumber{.scalar = reside::Scalar::i32};

TEST(SourceNames, AreFoundForParameters) {
  EXPECT_EQ(named(R"(// RESIDE_TASK(t)(Grid& g, int no, int not_this, int a, int b, int c, int d)
      RESIDE_TASK( t )
          (Grid&, [[maybe_unused]] const MdSpan<Pair<a, b>, (1 < 2)> x, unsigned long,
           reside::Half, const Cell /*cell*/, const Cell& y, int z = f(1, 2)) {})",
                  std::vector(6, kNumber)),
            "{i32 x, i32, i32, i32, i32 y, i32 z}");
  EXPECT_EQ(named("#define MAKE(n) RESIDE_TASK(n)(Node& node, int x)\nMAKE(t) {}\n"
                  "RESIDE_TASK(other)(Node& node, int y) {}",
                  {kNumber}),
            "{i32 x}");
}

TEST(SourceNames, StayEmptyInDoubt) {
  for (
      const char* source :
      {"#if A\nRESIDE_TASK(t)(Node& n, int x) {}\n#else\nRESIDE_TASK(t)(Node& n, int y) {}\n#endif",
       "RESIDE_TASK(t)(PARAMETERS) {}", "RESIDE_TASK(t)(Node& n, PARAMETER(x)) {}",
       "RESIDE_TASK(t)(Node& n, int x", "RESIDE_TASK(other)(Node& n, int x) {}", "typedef using"}) {
    EXPECT_EQ(named(source, {kNumber}), "{i32}") << source;
  }
  EXPECT_EQ(named("namespace a { struct S { float x; }; } namespace b { struct S { float y; }; }"
                  "RESIDE_TASK(t)(Node& n, a::S s) {}",
                  {floats(1)}),
            "{{f32} s}");
}

TEST(SourceNames, AreFoundForFields) {
  EXPECT_EQ(named(R"(typedef struct { float u, v; } Cell;
      template <class T> struct alignas(16) Body final {
       public:
        static constexpr int kSize = 1'000;
        using Self = Body<T>;
        enum class Kind : uint8_t { a, b };
        struct Unused { int not_this; };
        bool operator==(const Body&) const = default;
        bool operator<(const Body& other) const { return mass < other.mass; }
        T norm() const { T sum, other; return sum; }
        T mass = min<T, T>(1, 2), charge{3};
        alignas(4) const Cell cell;
      };
      using Bodies = reside::MdSpan<const Body<float>, 2>;
      RESIDE_TASK(t)(Node& n, Bodies bodies) {})",
                  {floats(3, true)}),
            "{{f32 mass, f32 charge, {f32 u, f32 v} cell} bodies}");
}

}  // namespace source_names_test
}  // namespace
