// Writes the lambda that computes one element of a tensor.
#pragma once

#include "graph/step/fusion.hpp"

namespace reside::graph::step {

/// The text that stands for a number in the phase's record.
std::string place(Phase& phase, unsigned number);

/// The lambda reads what is sent from the board, except that it computes `root` if `computes_root`,
/// and all that follows from `centre` element by element.
Formula write_formula(Fusion& fusion, Phase& phase, unsigned root,
                      std::optional<unsigned> centre = {}, bool computes_root = false);

}  // namespace reside::graph::step
