// A preconditioner as the general program takes it.
#pragma once

namespace reside::sparse {

/// A matrix's rows, among those of all matrices, which lie one after another.
struct Rows {
  unsigned first;
  unsigned count;
};

/// A level of a multigrid cycle. The last has only `matrix`, which is its approximate inverse.
struct Level {
  Rows matrix;
  Rows down;
  Rows up;
  unsigned first;  ///< The index of its smoother's weights. Its vectors start at 3 * first.
};

}  // namespace reside::sparse
