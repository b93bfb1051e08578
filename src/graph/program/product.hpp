// The phase of up to four products of one input, which may be normalised, and a formula of theirs.
#pragma once

#include "direct_product.hpp"
#include "streamed_product.hpp"

namespace reside::graph {

/// Sends `formula(products, terms...)` for each output.
template <ProductShape Shape, class Pass, class Weights, class Formula, class... Terms>
RESIDE_DEVICE void multiply(Pass& pass, Weights& weights, const ProductPlaces& places,
                            Formula formula, Terms... terms) {
  const unsigned first = pass.rank(places.first_node) * Shape.node_blocks;
  if (first >= Shape.blocks()) return;
  pass.node().renew();
  const unsigned blocks = min(Shape.blocks() - first, Shape.node_blocks);
  if constexpr (Weights::kStreams) {
    StreamedProduct<Shape, Pass, Weights>(pass, weights, places)
        .run(first, blocks, formula, terms...);
  } else {
    DirectProduct<Shape, Pass, Weights>(pass, weights, places)
        .run(first, blocks, formula, terms...);
  }
}

}  // namespace reside::graph
