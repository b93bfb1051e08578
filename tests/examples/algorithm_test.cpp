// examples/bfs and examples/option.
#include <reside/check.hpp>

#include "bfs/graph.hpp"
#include "option/call.hpp"
#include "support.hpp"

namespace {

class AlgorithmExamples : public OnEachDevice {
 protected:
  static reside::Program example(const char* name, unsigned nodes) {
    reside::Program program = reside::Program::open(repository() / "examples" / name);
    program.manifest().nodes = nodes;
    return program;
  }

  /// Directed, with loops and doubled edges. Vertex 1 leads to more than a node has room for.
  static bfs::Graph tangle(unsigned vertices, unsigned most_edges) {
    std::minstd_rand generator(vertices);
    bfs::Graph graph;
    for (unsigned v = 0; v < vertices; ++v) {
      const unsigned edges = v == 1 ? 3000 : generator() % (most_edges + 1);
      for (unsigned i = 0; i < edges; ++i) graph.targets.push_back(generator() % vertices);
      graph.starts.push_back(graph.targets.size());
    }
    return graph;
  }

  static std::vector<double> price(const reside::Device& on, unsigned nodes, unsigned seed) {
    const option::Call call;
    const auto result = on.allocate<double>(2);
    on.load(example("option", nodes))
        .submit("price", call.spot, call.strike, call.rate, call.volatility, call.years, 200'001,
                seed, result)
        .wait();
    return result.download();
  }
};

TEST_P(AlgorithmExamples, TheSearchMatchesAPlainOne) {
  const unsigned side = pick(120, 700);
  const std::vector<bfs::Graph> graphs{bfs::square_grid(1, 0, 1), bfs::square_grid(side, 0, 2),
                                       bfs::square_grid(side, 0.4, 3), tangle(side * side, 3),
                                       tangle(side * side, 20)};
  for (const unsigned nodes : {pick(1, 8), pick(5, 100)}) {
    reside::Program program = example("bfs", nodes);
    program.manifest().scratch_bytes = graphs.back().scratch_bytes();
    reside::Mesh mesh = device().load(program);
    for (const bfs::Graph& graph : graphs) {
      const auto distances = device().allocate<unsigned>(graph.vertices());
      for (const std::size_t source : {1 % graph.vertices(), graph.vertices() * 5 / 11}) {
        mesh.submit("search", device().upload(graph.starts), device().upload(graph.targets), source,
                    distances);
        EXPECT_TRUE(distances.download() == graph.distances_from(source))
            << graph.targets.size() << " edges, from " << source << ", on " << nodes;
      }
    }
  }
}

TEST_P(AlgorithmExamples, ThePriceIsNearBlackScholesWithTheSameBitsAnywhere) {
  EXPECT_NEAR((option::Call{100, 100, 0.05, 0.2, 1}.black_scholes()), 10.4506, 5e-5);
  const std::vector<double> found = price(device(), pick(5, 100), 1);
  EXPECT_NEAR(found[0], option::Call{}.black_scholes(), 4 * found[1]);
  EXPECT_NEAR(found[1], 0.05, 0.01);
  EXPECT_EQ(bits_of(found), bits_of(price(reside::Device::open("cpu"), 2, 1)));
  EXPECT_NE(found[0], price(device(), pick(5, 100), 2)[0]);
}

TEST_P(AlgorithmExamples, CommandsRunAndRefuseBadInput) {
  EXPECT_THAT(run_command({"example-bfs", "40", GetParam()}).out, HasSubstr("as a plain search"));
  EXPECT_THAT(run_command({"example-option", "1000", GetParam()}).out, HasSubstr("Black-Scholes"));
  EXPECT_THAT(run_command({"example-bfs", "0"}).err, HasSubstr("from 1 to 16384"));
  EXPECT_THAT(run_command({"example-option", "1"}).err, HasSubstr("at least 2"));
}

DEVICE_SUITE(AlgorithmExamples);

TEST(AlgorithmExample, TheSearchPassesACheck) {
  const bfs::Graph graph = bfs::square_grid(12, 0.1, 1);
  reside::Program program = reside::Program::open(repository() / "examples/bfs");
  program.manifest().nodes = 3;
  program.manifest().warps = 2;
  program.manifest().constants["levels_per_round"] = 4;
  const reside::CheckReport report = reside::check(program, [&](reside::Trial& trial) {
    const reside::Device& device = trial.device();
    trial.run("search", device.upload(graph.starts), device.upload(graph.targets), 5,
              device.allocate<unsigned>(graph.vertices()));
  });
  EXPECT_EQ(report.finding ? report.finding->message : "", "");
}

}  // namespace
