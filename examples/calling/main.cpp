// Orders tasks, sends a batch, and changes a constant while the mesh lives.
#include <iostream>
#include <reside/reside.hpp>

int main() try {
  auto device = reside::Device::open("auto");
  auto mesh = device.load("examples/hello");

  const auto first = mesh.submit({.node = 0}, "add", 1, 2);
  const auto second = mesh.submit({.after = {first}, .deadline = reside::Seconds(60)}, "add", 3, 4);

  reside::Batch batch;
  for (int i = 0; i < 100; ++i) batch.add("add", i, i);
  mesh.submit(batch);
  const auto last = batch.tickets().back().wait().as<int>();

  mesh.upgrade({{"scale", 2.0}});
  std::cout << second.wait().as<int>() << ' ' << last << ' '
            << mesh.submit("sum_of_squares", 3).wait().as<double>() << '\n';
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
