#include <iostream>

#include "math_reference.hpp"
#include "support/text.hpp"

namespace {

using namespace reference;

/// Sweeps all 2^32 floats and takes many more samples, which is too slow for CI.
bool thorough() { return std::getenv("RESIDE_TEST_THOROUGH") != nullptr; }

constexpr const char* kFlushingManifest = "float = 'ftz'\n";

template <class T>
std::vector<T> results_of(const reside::Device& device, reside::Mesh& mesh, unsigned call,
                          const Arguments<T>& arguments) {
  const auto out = device.allocate<T>(arguments.x.size());
  mesh.submit(sizeof(T) == 4 ? "floats" : "doubles", call, device.upload(arguments.x),
              device.upload(arguments.y), out)
      .wait();
  return out.download();
}

struct Verdict {
  double worst = 0;  ///< In ulps.
  std::string where;
};

template <class T>
Verdict judge(unsigned call, const Arguments<T>& arguments, const std::vector<T>& found,
              bool flushes) {
  const MathCall& function = math_calls()[call];
  Verdict verdict;
  for (std::size_t i = 0; i < found.size(); ++i) {
    const T x = arguments.x[i];
    const T y = arguments.y[i];
    const double error = function.unary != nullptr || function.binary != nullptr
                             ? error_in_ulps(function, x, y, found[i], flushes)
                         : is_exact_result(call, x, y, found[i], flushes) ? 0
                                                                          : INFINITY;
    if (error > verdict.worst) {
      verdict = {error, fmt::format("{} in {} bits, of {:a} and {:a}, gave {:a}", function.name,
                                    8 * sizeof(T), x, y, found[i])};
    }
  }
  return verdict;
}

void expect_within_one_ulp(const Verdict& verdict) {
  EXPECT_LT(verdict.worst, 1) << verdict.where;
  if (thorough() && verdict.worst > 0)
    std::cout << fmt::format("{:.4f} ulp: {}\n", verdict.worst, verdict.where) << std::flush;
}

#ifdef __x86_64__
constexpr std::array kFlushModes{false, true};
#else
constexpr std::array kFlushModes{false};  ///< The CPU has no ftz there.
#endif

class Math : public OnEachDevice {
 protected:
  static reside::Program program(bool flushes, bool debug = false) {
    reside::Program math =
        test_program("math", pick(16, 128), pick(1, 8), flushes ? kFlushingManifest : "");
    math.debugging().debug = debug;
    return math;
  }

  template <class T>
  static void check(const Arguments<T>& arguments, bool flushes, bool debug = false) {
    reside::Mesh mesh = device().load(program(flushes, debug));
    for (unsigned call = 0; call < math_calls().size(); ++call) {
      expect_within_one_ulp(
          judge(call, arguments, results_of(device(), mesh, call, arguments), flushes));
    }
  }

  /// Of every call on the special arguments and some random ones. `run` gives a call's results.
  template <class Run>
  static std::uint64_t digest(const Run& run) {
    std::uint64_t all = 0;
    const auto add = [&](const auto& arguments) {
      for (unsigned call = 0; call < math_calls().size(); ++call) {
        for (const auto result : run(call, arguments))
          all = (all ^ bits_of(result)) * 0x9e3779b97f4a7c15 + (all >> 32);
      }
    };
    add(special_arguments<float>());
    add(special_arguments<double>());
    add(random_arguments<float>(2000));
    add(random_arguments<double>(2000));
    return all;
  }

  /// A change to these changes users' results, and belongs in CHANGELOG.md.
  static std::uint64_t recorded_digest(bool flushes) {
    return flushes ? 0x736922d6eac429af : 0x535888360590fcb1;
  }

  struct Sweep {
    std::vector<std::uint64_t> digests;
    std::vector<float> worst;
  };

  static Sweep sweep(const reside::Device& on, reside::Mesh& mesh, unsigned call, unsigned stride,
                     bool screen) {
    const std::size_t parts = thorough() ? 1 << 15 : 1 << 9;
    const auto digests = on.allocate<std::uint64_t>(parts);
    const auto worst = on.allocate<float>(parts);
    mesh.set_deadline(reside::Seconds(3600));
    mesh.submit("sweep", call, thorough() ? 1 : stride, screen, digests, worst).wait();
    return {digests.download(), worst.download()};
  }

  /// The functions in double screen the floats, and MPFR judges the worst of each part.
  static void check_sweep(bool flushes, unsigned stride) {
    reside::Mesh mesh = device().load(program(flushes));
    for (unsigned call = 0; math_calls()[call].unary != nullptr; ++call) {
      const std::vector<float> worst = sweep(device(), mesh, call, stride, true).worst;
      const Arguments<float> suspects{worst, worst};
      expect_within_one_ulp(
          judge(call, suspects, results_of(device(), mesh, call, suspects), flushes));
    }
  }

  static void compare_sweep_with_cpu(bool flushes) {
    if (!on_gpu()) GTEST_SKIP() << "this compares a GPU with the CPU";
    constexpr unsigned kStride = 1021;
    const reside::Device cpu = reside::Device::open("cpu");
    reside::Mesh mesh = device().load(program(flushes));
    reside::Mesh twin = cpu.load(
        test_program("math", cpu.info().multiprocessors, 1, flushes ? kFlushingManifest : ""));
    for (unsigned call = 0; math_calls()[call].unary != nullptr; ++call) {
      const bool same = sweep(device(), mesh, call, kStride, false).digests ==
                        sweep(cpu, twin, call, kStride, false).digests;
      EXPECT_TRUE(same) << math_calls()[call].name;
      if (thorough() && same)
        std::cout << "same bits: " << math_calls()[call].name << '\n' << std::flush;
    }
  }
};

TEST_P(Math, SpecialValuesGiveCsResults) {
  for (const bool flushes : kFlushModes) {
    for (const bool debug : {false, true}) {
      SCOPED_TRACE(fmt::format("ftz {}, debug {}", flushes, debug));
      check(special_arguments<float>(), flushes, debug);
      check(special_arguments<double>(), flushes, debug);
    }
  }
}

TEST_P(Math, FloatSamplesAreWithinOneUlp) {
  const Arguments<float> arguments = random_arguments<float>(thorough() ? 200'000 : 4000);
  for (const bool flushes : kFlushModes) check(arguments, flushes);
}

TEST_P(Math, DoubleSamplesAreWithinOneUlp) {
  check(random_arguments<double>(thorough() ? 1'000'000 : 8000), false);
}

TEST_P(Math, SweepIsWithinOneUlp) { check_sweep(false, 4099); }
TEST_P(Math, FlushedSweepIsWithinOneUlp) { check_sweep(true, 131'071); }
TEST_P(Math, SweepHasTheCpusBits) { compare_sweep_with_cpu(false); }
TEST_P(Math, FlushedSweepHasTheCpusBits) { compare_sweep_with_cpu(true); }

TEST_P(Math, BitsAreThoseOnRecord) {
  for (const bool flushes : kFlushModes) {
    for (const bool debug : {false, true}) {
      reside::Mesh mesh = device().load(program(flushes, debug));
      EXPECT_EQ(digest([&](unsigned call, const auto& arguments) {
                  return results_of(device(), mesh, call, arguments);
                }),
                recorded_digest(flushes))
          << "ftz " << flushes << ", debug " << debug;
    }
  }
}

TEST_P(Math, CProgramsGiveTheSameBits) {
  for (const bool flushes : kFlushModes) {
    reside::Mesh mesh = device().load(test_program(
        "math.c", 1, 4, flushes ? "view_bytes = 65536" : "view_bytes = 65536\nfloat = 'ieee'"));
    const auto run = [&]<class T>(unsigned call, const Arguments<T>& arguments) {
      reside::MeshView view = mesh.view();
      std::vector<T> results(arguments.x.size());
      if (call == 0) {
        view.set<unsigned>(0, results.size());
        for (std::size_t i = 0; i < results.size(); ++i) {
          view.set(8 + 24 * i, arguments.x[i]);
          view.set(16 + 24 * i, arguments.y[i]);
        }
      }
      mesh.submit("task", sizeof(T) == 4 ? 2 : 3, call).wait();
      for (std::size_t i = 0; i < results.size(); ++i) results[i] = view.get<T>(24 + 24 * i);
      return results;
    };
    EXPECT_EQ(digest(run), recorded_digest(flushes)) << "ftz " << flushes;
  }
}

DEVICE_SUITE(Math);

TEST(MathChecker, FindsPlantedBugs) {
  const reside::Device cpu = reside::Device::open("cpu");
  reside::Mesh mesh = cpu.load(inline_program(R"(
      RESIDE_TASK(floats)(reside::Node& node, unsigned bug, reside::Span<const float> x,
                          reside::Span<const float>, reside::Span<float> out) {
        for (auto i : node.range(x.size())) {
          const float right = expf(x[i]);
          out[i] = bug == 1 ? exp2f(x[i] * float(M_LOG2E))
                 : bug == 2 && x[i] > 2 && x[i] < 3 ? nextafterf(right, 0)
                 : bug == 3 && isnan(right) ? -right
                 : bug == 4 && right == 0 ? -right : right;
        }
      })"));
  const Arguments<float> arguments = random_arguments<float>(4000);
  for (unsigned bug = 0; bug <= 4; ++bug) {
    const std::vector<float> found = results_of(cpu, mesh, bug, arguments);
    EXPECT_EQ(judge(call_named("exp"), arguments, found, false).worst < 1, bug == 0) << bug;
  }
}

}  // namespace
