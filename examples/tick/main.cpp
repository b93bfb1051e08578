// Calls the LSTM that make.py has saved.
#include <iomanip>
#include <iostream>
#include <reside/step.hpp>

int main() try {
  auto step = reside::Step::load(reside::Device::open(), "lstm.reside");
  const std::vector<float> x(160, 1);
  std::vector<float> y(160);
  step({x}, {y});
  std::cout << std::fixed << std::setprecision(6) << y[0] << '\n';
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
