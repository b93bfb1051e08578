#include "sparse/refinement.hpp"

#include <algorithm>
#include <limits>

namespace reside::sparse {
namespace {

/// It has the range for the ratio of any two float64 vectors' lengths. Its precision varies by
/// processor, so each value keeps to float64's digits.
using Wide = long double;
static_assert(std::numeric_limits<Wide>::max_exponent >= 16384);

Wide quotient(Wide a, Wide b) {
  int above = 0;
  int below = 0;
  const double digits =
      static_cast<double>(std::frexp(a, &above)) / static_cast<double>(std::frexp(b, &below));
  return std::ldexp(Wide{digits}, above - below);
}

double product(Wide a, double b) {
  int exponent = 0;
  const double digits = static_cast<double>(std::frexp(a, &exponent)) * b;
  return std::ldexp(digits, exponent);
}

Wide length(Size size) { return std::ldexp(Wide{size.norm}, size.exponent); }

/// An x as the caller would get it.
struct Estimate {
  System::Vector x;
  System::Vector misfit;
  Size size;      ///< Of that vector,
  int lift;       ///< which is b - Ax times 2 to this power.
  Wide residual;  ///< Relative to b.
};

/// What a correction must leave of a residual.
double reduction(Wide residual, Wide tolerance, bool first) {
  // A later correction leaves room for the rounding that spoilt the one before.
  constexpr Wide kMargin = 16;
  // From a start that is far off, several corrections get there where one would stall.
  constexpr Wide kWithinReach = 1e-10;
  const Wide wanted = quotient(tolerance, residual) / (first ? 1 : kMargin);
  return static_cast<double>(std::max(wanted, std::min(tolerance, kWithinReach)));
}

/// Why a correction that took x from `before` to `after`, and missed the tolerance, is the last.
std::optional<Ending> dead_end(System& system, Ending correction, const Estimate& before,
                               const Estimate& after, bool first, bool float32) {
  if (!std::isfinite(after.residual)) return Ending::overflow;
  const bool helped = after.residual <= before.residual / 2;
  if (correction == Ending::stalled && helped && before.residual > 1) return {};
  if (correction != Ending::converged) return correction;
  if (helped || first) return {};
  const int least_normal = float32 ? std::ilogb(std::numeric_limits<float>::min())
                                   : std::ilogb(std::numeric_limits<double>::min());
  const Size x = system.size(after.x);
  return x.norm == 0 || x.exponent < least_normal ? Ending::underflow : Ending::stalled;
}

}  // namespace

Refined refine(System& system, Iteration& iteration, bool has_start, const Limits& limits,
               std::uint64_t most_iterations, const Options& options) {
  Report report;
  const Size b = system.size(System::kB);
  system.clear(System::kFirstX);
  if (b.norm == 0) return {report, System::kFirstX};

  Estimate estimate{System::kFirstX, System::kB, b, 0, 1};
  const auto judged = [&](System::Vector x) {
    // A small b is lifted, or else the misfit would lose its digits near 0.
    const int lift = std::max(-b.exponent, 0);
    const auto misfit = x == System::kFirstX ? System::kFirstMisfit : System::kSecondMisfit;
    system.misfit(x, misfit, lift);
    const Size size = system.size(misfit);
    return Estimate{x, misfit, size, lift, quotient(std::ldexp(length(size), -lift), length(b))};
  };
  if (has_start) {
    // One so far off that b is lost in its residual's rounding is of no use.
    const Estimate started = judged(System::kSecondX);
    if (started.residual * std::numeric_limits<double>::epsilon() < 1) estimate = started;
  }

  const Wide tolerance =
      std::max<Wide>(limits.tolerance, quotient(limits.absolute_tolerance.value_or(0), length(b)));
  const auto of_b = [&](double residual) { return product(estimate.residual, residual); };
  const auto on_progress = [&](Progress progress) {
    if (options.on_progress)
      options.on_progress(
          {report.iterations + progress.iterations, of_b(progress.relative_residual)});
  };
  std::optional<Ending> ending;
  for (bool first = true; !ending && estimate.residual > tolerance; first = false) {
    constexpr Seconds kLeastDeadline(1e-3);
    const Seconds deadline =
        first ? options.deadline : std::max(options.deadline - report.solve_time, kLeastDeadline);
    const Iteration::Result correction =
        iteration.run(system, estimate.misfit, estimate.size,
                      {reduction(estimate.residual, tolerance, first),
                       most_iterations - report.iterations, deadline, on_progress});
    report.iterations += correction.iterations;
    report.solve_time += correction.time;
    for (const double residual : correction.history)
      if (report.history.size() < kMostHistory) report.history.push_back(of_b(residual));
    const auto other = estimate.x == System::kFirstX ? System::kSecondX : System::kFirstX;
    system.add(estimate.x, correction.x, other, correction.exponent - estimate.lift,
               limits.float32);
    const Estimate next = judged(other);
    if (!(next.residual <= tolerance))
      ending = dead_end(system, correction.ending, estimate, next, first, limits.float32);
    if (first || ending == Ending::overflow || next.residual < estimate.residual) estimate = next;
  }
  report.ending =
      estimate.residual <= tolerance ? Ending::converged : ending.value_or(Ending::stalled);
  report.relative_residual = static_cast<double>(estimate.residual);
  return {report, estimate.x};
}

}  // namespace reside::sparse
