#include <algorithm>
#include <reside/sparse_matrix.hpp>
#include <sstream>

#include "harness.hpp"

void try_text(const std::string& text) {
  std::istringstream in(text);
  const reside::sparse::Entries entries = reside::sparse::read_matrix_market(in, "a.mtx");
  require(entries.items.size() <= 2 * text.size());
  for (const reside::sparse::Entry& entry : entries.items)
    require(entry.row < entries.rows && entry.column < entries.columns);
  if (entries.columns == 1) reside::sparse::dense_vector(entries, 3, "a.mtx");
  try {
    const reside::sparse::Matrix matrix = reside::sparse::symmetric_matrix(entries, "a.mtx");
    require(std::ranges::is_sorted(matrix.starts) && matrix.starts.back() == matrix.values.size());
  } catch (const reside::sparse::Unsolved& unsolved) {
    require(*unsolved.what() != 0);
  }
}
