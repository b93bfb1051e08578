#include <iostream>
#include <reside/reside.hpp>

int main() try {
  auto device = reside::Device::open("auto");
  auto mesh = device.load("examples/normalize", {{"epsilon", 0.0f}});
  auto x = device.upload(std::vector<float>{3, 4});
  const auto norm = mesh.submit("normalize", x).wait().as<float>();
  std::cout << "norm " << norm << ", x[0] " << x.download()[0] << " on " << device.info().id
            << '\n';
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
