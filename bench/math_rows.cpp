// The functions of <cmath> beside CUDA's own, in time a call with every multiprocessor busy.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "common/timed.hpp"
#include "math_peer.hpp"
#include "program/math_work.hpp"
#include "rows.hpp"

namespace bench {
namespace {

constexpr unsigned kMathSteps = 4096;

struct MathFunction {
  const char* name;
  double least;
  double greatest;
  double (*on_host)(double x, double y);
};

#define BENCH_MATH_ENTRY(name, arguments, least, greatest) \
  {#name, least, greatest, [](double x, [[maybe_unused]] double y) { return std::name arguments; }},
constexpr MathFunction kMathFunctions[] = {BENCH_MATH_FUNCTIONS(BENCH_MATH_ENTRY)};

/// How many of them, from the first, count toward a row's figure.
constexpr unsigned kHeadlineFunctions = 5;

template <class T>
std::vector<T> uniform_numbers(std::size_t count, double least, double greatest) {
  std::mt19937_64 generator(std::random_device{}());
  std::vector<T> numbers(count);
  for (T& number : numbers) number = std::uniform_real_distribution<>(least, greatest)(generator);
  return numbers;
}

/// Repeats the work of some of the threads on the host. The sums may differ by the functions' few
/// ulps, and by the roundings in which that shows.
template <class T>
void verify_math(const MathFunction& function, unsigned steps, const std::vector<T>& xs,
                 const std::vector<T>& ys, const std::vector<T>& sums, const char* side) {
  for (std::size_t thread = 0; thread < sums.size(); thread += sums.size() * steps / 20'000 + 1) {
    std::vector<T> x(&xs[thread * kMathCallsInStep],
                     &xs[thread * kMathCallsInStep] + kMathCallsInStep);
    std::vector<T> y(&ys[thread * kMathCallsInStep],
                     &ys[thread * kMathCallsInStep] + kMathCallsInStep);
    T sum = 0;
    double size = 0;
    for (unsigned call = 0; call < steps * kMathCallsInStep; ++call) {
      const unsigned i = call % kMathCallsInStep;
      const double value = function.on_host(x[i], y[i]);
      sum += static_cast<T>(value);
      size += std::abs(value);
      x[i] *= kMathShrink<T>;
      y[i] *= kMathShrink<T>;
    }
    const double allowed = (8 + steps / 16.0) * std::numeric_limits<T>::epsilon() * size;
    if (!(std::abs(sums[thread] - sum) <= allowed))
      throw WrongResult(fmt::format("{} sum of {} differs from the host's", side, function.name));
  }
}

template <class T>
Figures measure_math(const reside::Device& device) {
  reside::Program::Files files = program_files();
  files["program.toml"] = fmt::format("source = 'math.cpp'\nwarps = {}\nnodes = {}",
                                      kMathThreads / 32, device.info().multiprocessors);
  reside::Mesh mesh = device.load(reside::Program::from_files("math", files));
  const std::size_t threads = std::size_t{mesh.nodes()} * kMathThreads;
  const double picoseconds = 1e12 / static_cast<double>(threads * kMathCallsInStep * kMathSteps);
  const auto y = uniform_numbers<T>(threads * kMathCallsInStep, -8, 8);
  const auto ys = device.upload(y);
  const auto sums = device.allocate<T>(threads);

  Figures figures{1, 1};
  for (unsigned index = 0; index < std::size(kMathFunctions); ++index) {
    const MathFunction& function = kMathFunctions[index];
    const auto x = uniform_numbers<T>(y.size(), function.least, function.greatest);
    const auto xs = device.upload(x);
    const auto run = [&](unsigned steps) {
      mesh.submit(sizeof(T) == 4 ? "floats" : "doubles", index, steps, xs, ys, sums).wait();
    };
    // One step shows a single call's error, which the long sum would hide.
    run(1);
    verify_math(function, 1, x, y, sums.download(), "our");
    const double ours = median_of_runs([&] {
                          return Figures{examples::timed([&] { run(kMathSteps); }).count(), 0};
                        }).ours;
    verify_math(function, kMathSteps, x, y, sums.download(), "our");
    mesh.park();
    verify_math(function, 1, x, y, cuda_math(index, 1, x, y).result, "the peer's");
    const GraphRun<T> peer = cuda_math(index, kMathSteps, x, y);
    verify_math(function, kMathSteps, x, y, peer.result, "the peer's");

    figures.details.push_back(fmt::format("{}: {:.3f} ps beside {:.3f}, ratio {:.2f}",
                                          function.name, ours * picoseconds,
                                          peer.seconds * picoseconds, peer.seconds / ours));
    if (index >= kHeadlineFunctions) continue;
    figures.ours *= std::pow(ours * picoseconds, 1.0 / kHeadlineFunctions);
    figures.peer *= std::pow(peer.seconds * picoseconds, 1.0 / kHeadlineFunctions);
  }
  return figures;
}

}  // namespace

std::vector<Row> math_rows() {
  return {{"math_f32", "CUDA's expf, logf, sinf, tanhf and powf", "ps", true, measure_math<float>},
          {"math_f64", "CUDA's exp, log, sin, tanh and pow", "ps", true, measure_math<double>}};
}

}  // namespace bench
