// example-option: prices a call option by Monte Carlo, beside Black and Scholes's formula.
#include <reside/embedded/option.hpp>
#include <reside/reside.hpp>

#include "../common/command.hpp"
#include "call.hpp"

namespace {

void run(const std::vector<std::string>& words, const std::string& device_name) {
  constexpr unsigned kSeed = 1;
  const unsigned paths = examples::count_from(words[0], "PATHS");
  if (paths < 2) examples::refuse("PATHS must be at least 2, not {}", paths);
  const option::Call call;
  const reside::Device device = reside::Device::open(device_name);
  reside::Mesh mesh = device.load(reside::embedded::option(), {}, std::chrono::hours(1));
  const auto result = device.allocate<double>(2);
  mesh.submit("price", call.spot, call.strike, call.rate, call.volatility, call.years, paths, kSeed,
              result);
  const std::vector<double> found = result.download();
  fmt::print("price {} with a standard error of {:.2g} on {}; Black-Scholes gives {:.6f}\n",
             found[0], found[1], device.info().id, call.black_scholes());
}

}  // namespace

int main(int argc, char** argv) {
  return examples::run_command(argc, argv, 1, "Usage: example-option PATHS [DEVICE]", run);
}
