// Checks the program from C++, as a test suite would.
#include <iostream>
#include <reside/check.hpp>

int main() try {
  const auto tasks = [](reside::Trial& trial) {
    trial.run("normalize", trial.device().upload(std::vector<float>{3, 4}));
  };
  const reside::CheckReport report =
      reside::check(reside::Program::open("examples/normalize"), tasks);
  std::cout << (report.finding ? report.finding->message : "passed") << '\n';
  return report.passed() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 2;
}
