// Heat diffusion as a plain loop, for the cores of this very processor.
#pragma once

#include <vector>

namespace bench {

/// The plate has a rim of zeros, so its rows are `side + 2` long. `spare` starts as a copy.
void diffuse_with_openmp(std::vector<float>& plate, std::vector<float>& spare, int side, int steps);

}  // namespace bench
