// example-chain: runs random layers once each, and compares the result with a plain loop's.
#include "../common/command.hpp"
#include "../common/timed.hpp"
#include "chain.hpp"

namespace {

void run(const std::vector<std::string>& words, const std::string& device_name) {
  constexpr std::size_t kMostWeights = std::size_t{1} << 32;
  const unsigned size = examples::count_from(words[0], "SIZE");
  const unsigned layers = examples::count_from(words[1], "LAYERS");
  const reside::Device device = reside::Device::open(device_name);
  reside::Mesh mesh = chain::load(device, size);
  const std::size_t most_layers = kMostWeights / size / size;
  if (layers == 0 || layers > most_layers)
    examples::refuse("at this size, LAYERS must be from 1 to {}, not {}", most_layers, layers);
  const chain::Model model(size, layers, 1);
  const auto weights = device.upload(model.weights);
  const auto x = device.upload(model.x);
  const reside::Seconds time =
      examples::timed([&] { mesh.submit("run", weights, x, layers).wait(); });
  fmt::print("{} steps in {:.3f} ms on {}; relative difference from a plain loop {:.1e}\n", layers,
             time.count() * 1e3, device.info().id,
             chain::relative_error(x.download(), model.after(layers)));
}

}  // namespace

int main(int argc, char** argv) {
  return examples::run_command(argc, argv, 2, "Usage: example-chain SIZE LAYERS [DEVICE]", run);
}
