#include "stencil_loop_peer.hpp"

#include <cstddef>

namespace bench {

void diffuse_with_openmp(std::vector<float>& plate, std::vector<float>& spare, int side,
                         int steps) {
  const std::ptrdiff_t pitch = side + 2;
#pragma omp parallel
  for (int step = 0; step < steps; ++step) {
    const float* __restrict from = (step % 2 == 0 ? plate : spare).data();
    float* __restrict to = (step % 2 == 0 ? spare : plate).data();
#pragma omp for schedule(static)
    for (std::ptrdiff_t y = 1; y <= side; ++y) {
      for (std::ptrdiff_t at = y * pitch + 1; at <= y * pitch + side; ++at)
        to[at] = 0.25F * ((from[at - pitch] + from[at + pitch]) + (from[at - 1] + from[at + 1]));
    }
  }
  if (steps % 2 == 1) plate.swap(spare);
}

}  // namespace bench
