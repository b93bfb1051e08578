// Weights whose rows are the columns of a stored matrix.
#pragma once

#include "models/tensors.hpp"

namespace reside::models {

/// A few columns would cost a read of the file for every few bytes. So this reads panels of many,
/// and keeps the latest few, for all of its weights together.
class Transposer {
 public:
  Transposer();

  /// Cuts the columns of a matrix into `parts` equal ranges, and gives the transpose of each.
  std::vector<graph::Weight> split(Elements elements, std::size_t rows, std::size_t columns,
                                   std::size_t parts) const;

 private:
  class Panels;
  std::shared_ptr<Panels> panels_;
};

}  // namespace reside::models
