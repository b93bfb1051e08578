// example-bfs: searches a grid with a fifth of its edges missing, and compares with a plain search.
#include <reside/embedded/bfs.hpp>
#include <reside/reside.hpp>

#include "../common/command.hpp"
#include "../common/timed.hpp"
#include "graph.hpp"

namespace {

void run(const std::vector<std::string>& words, const std::string& device_name) {
  const unsigned side = examples::count_from(words[0], "SIDE");
  const bfs::Graph graph = bfs::square_grid(side, 0.2, 1);
  const unsigned centre = side / 2 * side + side / 2;
  const reside::Device device = reside::Device::open(device_name);
  reside::Program program = reside::embedded::bfs();
  program.manifest().scratch_bytes = graph.scratch_bytes();
  reside::Mesh mesh = device.load(program, {}, std::chrono::hours(1));
  const auto starts = device.upload(graph.starts);
  const auto targets = device.upload(graph.targets);
  const auto distances = device.allocate<unsigned>(graph.vertices());
  const reside::Seconds time =
      examples::timed([&] { mesh.submit("search", starts, targets, centre, distances).wait(); });

  std::vector<unsigned> found = distances.download();
  if (found != graph.distances_from(centre))
    examples::refuse("the distances differ from a plain search's");
  std::erase(found, bfs::kUnreached);
  fmt::print("reached {} vertices in {} levels and {:.3f} ms on {}, as a plain search does\n",
             found.size(), std::ranges::max(found) + 1, time.count() * 1e3, device.info().id);
}

}  // namespace

int main(int argc, char** argv) {
  return examples::run_command(argc, argv, 1, "Usage: example-bfs SIDE [DEVICE]", run);
}
