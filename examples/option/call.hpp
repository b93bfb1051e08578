// A European call option, and its price by formula.
#pragma once

#include <cmath>
#include <numbers>

namespace option {

struct Call {
  double black_scholes() const {
    const auto chance_below = [](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; };
    const double spread = volatility * std::sqrt(years);
    const double d1 = (std::log(spot / strike) + rate * years) / spread + spread / 2;
    return spot * chance_below(d1) - strike * std::exp(-rate * years) * chance_below(d1 - spread);
  }

  double spot = 100;
  double strike = 105;
  double rate = 0.03;
  double volatility = 0.25;
  double years = 1.5;
};

}  // namespace option
