// Conjugate gradients beside CUDA graphs, in time to a solution.
#include <fmt/format.h>

#include <cmath>
#include <reside/sparse.hpp>
#include <set>

#include "graph_peers.hpp"
#include "rows.hpp"

namespace bench {
namespace {

using SolvingPeer = GraphRun<double> (*)(const SparseSystem&, unsigned);

Figures compare(const reside::Device& device, const reside::sparse::Matrix& matrix,
                const std::string& name, SolvingPeer peer) {
  SparseSystem system{matrix.starts, matrix.columns, matrix.values, {}, matrix.row_sums()};
  for (unsigned row = 0; row < matrix.rows(); ++row)
    system.inverse_diagonal.push_back(1 / matrix.at(row, row));
  reside::sparse::Solution ours;
  Figures figures{};
  {
    reside::sparse::Solver solver(device, matrix);
    figures = median_of_runs([&] {
      ours = solver.solve(system.b);
      return Figures{ours.solve_time.count() * 1e3, 0};
    });
  }
  if (!(matrix.residual(system.b, ours.x) <= 1e-8))
    throw WrongResult("our residual is too large for " + name);
  // We may notice convergence an iteration late. The peer's sums vary from run to run, so with a
  // fixed count it is held to less.
  const GraphRun<double> graph = peer(system, ours.iterations - 1);
  if (!(matrix.residual(system.b, graph.result) <= 1e-6))
    throw WrongResult("the peer's residual is too large for " + name);
  figures.peer = graph.seconds * 1e3;
  figures.details = {fmt::format(
      "{}: {} iterations on {} nodes; solve {:.3f} and {:.3f} ms; set-up {:.1f} and {:.1f} ms",
      name, ours.iterations, ours.nodes, figures.ours, figures.peer, ours.setup_time.count() * 1e3,
      graph.setup_seconds * 1e3)};
  return figures;
}

/// Geometric means.
Figures compare_files(const reside::Device& device, const std::filesystem::path& data,
                      SolvingPeer peer) {
  std::set<std::filesystem::path> files;
  if (!data.empty() && is_directory(data / "spd")) {
    for (const auto& entry : std::filesystem::directory_iterator(data / "spd"))
      if (entry.path().extension() == ".mtx") files.insert(entry.path());
  }
  if (files.empty()) throw reside::Error("it needs --data DIR, with .mtx files in DIR/spd");
  const double share = 1 / static_cast<double>(files.size());
  Figures all{1, 1};
  for (const std::filesystem::path& file : files) {
    const Figures one = compare(
        device, reside::sparse::symmetric_matrix(reside::sparse::read_matrix_market(file), file),
        file.stem(), peer);
    all.ours *= std::pow(one.ours, share);
    all.peer *= std::pow(one.peer, share);
    all.details.push_back(one.details.front());
  }
  return all;
}

}  // namespace

std::vector<Row> cg_rows(const std::string& data) {
  const std::string libraries = "cuSPARSE and cuBLAS in a graph";
  std::vector<Row> rows{
      {"cg_suitesparse", libraries, "ms", true,
       [&data](const reside::Device& device) { return compare_files(device, data, library_cg); }},
      {"cg_vs_fused_graph", "one fused kernel an iteration, in a graph with PDL", "ms", true,
       [&data](const reside::Device& device) { return compare_files(device, data, fused_cg); }}};
  for (const unsigned side : {128, 256, 512, 1024, 2048}) {
    rows.push_back({fmt::format("cg_poisson_{}", side), libraries, "ms", true,
                    [side](const reside::Device& device) {
                      return compare(device, reside::sparse::poisson_matrix(side), "poisson",
                                     library_cg);
                    }});
  }
  return rows;
}

}  // namespace bench
