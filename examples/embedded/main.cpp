// Carries its program inside, so it runs in any folder.
#include <iostream>
#include <reside/embedded/normalize.hpp>
#include <reside/reside.hpp>

int main() try {
  auto device = reside::Device::open("auto");
  auto mesh = device.load(reside::embedded::normalize(), {{"epsilon", 0.0f}});
  auto x = device.upload(std::vector<float>{3, 4});
  std::cout << "norm " << mesh.submit("normalize", x).wait().as<float>() << '\n';
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
