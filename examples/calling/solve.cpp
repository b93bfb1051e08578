// Solves a Poisson problem for two right-hand sides.
#include <iostream>
#include <reside/sparse.hpp>

int main() try {
  const reside::sparse::Matrix matrix = reside::sparse::poisson_matrix(10);
  reside::sparse::Solver solver(reside::Device::open("auto"), matrix);
  const auto first = solver.solve(matrix.row_sums());
  const auto second = solver.solve(std::vector<double>(matrix.rows(), 1));

  const bool converged = second.ending == reside::sparse::Ending::converged;
  std::cout << first.x[0] << ' ' << std::boolalpha << converged << '\n';
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
