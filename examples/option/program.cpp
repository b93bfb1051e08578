// The price of a European call option by Monte Carlo. Each path has its own stream of random
// numbers, and their sum is exact, so the bits are the same on any device and number of nodes.
#include <reside/program.hpp>

/// Writes the price and its standard error. The rate and the volatility are for one year.
RESIDE_TASK(price)(reside::Grid& grid, double spot, double strike, double rate, double volatility,
                   double years, uint64_t paths, uint64_t seed, reside::Span<double> result) {
  const double drift = (rate - volatility * volatility / 2) * years;
  const double spread = volatility * sqrt(years);
  const auto sums = grid.sum_over(paths, [&](uint64_t path) {
    const double shock = reside::Random(seed, path).normal<double>();
    const double payoff = fmax(spot * exp(drift + spread * shock) - strike, 0.0);
    return reside::Array{payoff, payoff * payoff};
  });
  if (!grid.leader()) return;
  const auto n = static_cast<double>(paths);
  const double mean = sums[0] / n;
  const double discount = exp(-rate * years);
  result[0] = discount * mean;
  result[1] = discount * sqrt(fmax(sums[1] / n - mean * mean, 0.0) / (n - 1));
}
