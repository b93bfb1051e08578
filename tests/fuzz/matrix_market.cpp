#include <algorithm>
#include <sstream>

#include "cg/matrix.hpp"
#include "harness.hpp"

void try_text(const std::string& text) {
  std::istringstream in(text);
  const cg::Entries entries = cg::read_matrix_market(in, "a.mtx");
  require(entries.items.size() <= 2 * text.size());
  for (const cg::Entry& entry : entries.items)
    require(entry.row < entries.rows && entry.column < entries.columns);
  if (entries.columns == 1) cg::dense_vector(entries, 3, "a.mtx");
  try {
    const cg::Matrix matrix = cg::symmetric_matrix(entries, "a.mtx");
    require(std::ranges::is_sorted(matrix.starts) && matrix.starts.back() == matrix.values.size());
  } catch (const cg::Unsolved& unsolved) {
    require(*unsolved.what() != 0);
  }
}
