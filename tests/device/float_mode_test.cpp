#include "reference.hpp"

namespace {

using namespace reference;

class FloatModes : public OnEachDevice {
 protected:
  /// Every pair of some awkward values, and random pairs whose results are near the subnormals.
  template <class T>
  static std::array<std::vector<T>, 2> operands() {
    using Limits = std::numeric_limits<T>;
    const T least = Limits::min();
    std::vector<T> awkward;
    for (const T x : {T(0), Limits::denorm_min(), least / 2, std::nextafter(least, T(0)), least,
                      std::nextafter(least, T(1)), least * T(1.5), 1 - Limits::epsilon(),
                      std::nextafter(T(1), T(0)), T(1), 1 + Limits::epsilon(), T(3), Limits::max(),
                      Limits::infinity()})
      awkward.insert(awkward.end(), {x, -x});
    std::array<std::vector<T>, 2> pairs;
    const auto add = [&](T x, T y) {
      pairs[0].push_back(x);
      pairs[1].push_back(y);
    };
    for (const T x : awkward) {
      for (const T y : awkward) add(x, y);
    }
    std::mt19937_64 random(1);
    for (int i = 0; i < 1000; ++i) {
      const T x = draw<T>(Mix::subnormal, random) * 4;
      add(x, draw<T>(Mix::subnormal, random) * (i % 2 == 0 ? 4 : 4 / least));
    }
    return pairs;
  }

  /// The rows of tests/programs/arithmetic.cpp.
  template <class T>
  static std::array<T, 10> expected(T x, T y, std::size_t i, bool flushes) {
    const T moved = i % 2 == 0 ? x : y;
    if constexpr (std::is_same_v<T, float>) {
      if (flushes) {
        // Each double here is exact, or far enough from a tie that rounding it again is harmless.
        const double a = flushed(x);
        const double b = flushed(y);
        return {flushed(a + b),
                flushed(a - b),
                flushed(a * b),
                flushed(a / b),
                flushed(std::sqrt(a)),
                flushed(std::fma(a, b, b)),
                T(a < b),
                T(a == b),
                moved,
                flushed(a * b)};
      }
    }
    return {x + y,    x - y,     x * y, x / y, std::sqrt(x), std::fma(x, y, y),
            T(x < y), T(x == y), moved, x * y};
  }

  template <class T>
  static void check(reside::Mesh& mesh, const char* task, bool flushes) {
    const auto [a, b] = operands<T>();
    const auto out = device().allocate<T>(10 * a.size());
    mesh.submit(task, device().upload(a), device().upload(b), out).wait();
    const std::vector<T> got = out.download();
    int misses = 0;
    for (std::size_t i = 0; i < a.size() && misses < 20; ++i) {
      const std::array<T, 10> rows = expected(a[i], b[i], i, flushes);
      for (std::size_t row = 0; row < rows.size(); ++row) {
        const T result = got[row * a.size() + i];
        if (bits_of(with_one_nan(result)) == bits_of(with_one_nan(rows[row]))) continue;
        ++misses;
        ADD_FAILURE() << task << ", row " << row << std::hexfloat << ": " << a[i] << " and " << b[i]
                      << " gave " << result << ", not " << rows[row];
      }
    }
  }

  static void check_mode(const std::string& manifest, bool flushes) {
    for (const bool debug : {false, true}) {
      reside::Program program = test_program("arithmetic", 1, 2, manifest);
      program.debugging().debug = debug;
      reside::Mesh mesh = device().load(program);
      check<float>(mesh, "floats", flushes);
      check<double>(mesh, "doubles", flushes);
    }
  }
};

TEST_P(FloatModes, KeepSubnormalsByDefault) { check_mode("", false); }
TEST_P(FloatModes, FlushOnlyFloat32Arithmetic) { check_mode("float = 'ftz'", true); }

DEVICE_SUITE(FloatModes);

}  // namespace
