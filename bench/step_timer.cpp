// reside-bench-step FILE [NODES [LINGER]]: times calls of a saved step of floats, from host to
// host.
#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <random>
#include <reside/step.hpp>

#include "common/timed.hpp"

int main(int argc, char** argv) try {
  if (argc < 2) throw reside::Error("give it the file of a saved step");
  reside::StepOptions options;
  if (argc > 2) options.nodes = std::stoul(argv[2]);
  if (argc > 3) options.linger = reside::Seconds(std::stod(argv[3]));
  reside::Step step = reside::Step::load(reside::Device::open(), argv[1], options);
  std::mt19937 random(std::random_device{}());
  std::vector<std::vector<float>> arrays;
  for (const auto* ports : {&step.inputs(), &step.outputs()}) {
    for (const reside::Port& port : *ports)
      std::ranges::generate(arrays.emplace_back(port.size),
                            [&] { return std::normal_distribution<float>()(random); });
  }
  const auto first_output = arrays.begin() + std::ssize(step.inputs());
  const std::vector<reside::Step::Input> inputs(arrays.begin(), first_output);
  const std::vector<reside::Step::Output> outputs(first_output, arrays.end());
  std::vector<double> times(10000);
  for (double& time : times)
    time = examples::timed([&] { step.run(1, inputs, outputs); }).count() * 1e6;
  std::ranges::sort(times);
  std::cout << fmt::format("reside from C++: {:.2f} us, 99th percentile {:.2f}\n", times[5000],
                           times[9900]);
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 2;
}
