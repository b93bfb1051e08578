#include <reside/program.hpp>

struct Cell {
  float u, v;
};

RESIDE_TASK(feed)(reside::Grid& grid, reside::MdSpan<Cell, 2> field, Cell rates) {
  for (auto n : grid.range(field.size())) {
    Cell& cell = field(n / field.extent(1), n % field.extent(1));
    cell = {cell.u + rates.u, cell.v + rates.v * cell.u};
  }
}
