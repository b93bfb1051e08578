// A loop of a few instructions whose end depends on its data, which is where a poll costs the most.
#pragma once

namespace bench {

constexpr unsigned kTightLoopThreads = 1024;

/// For how many steps, up to `limit`, a point stays in Mandelbrot's disc.
BENCH_LOOP_DEVICE unsigned steps_in_disc(float real, float imaginary, unsigned limit) {
  unsigned steps = 0;
  for (float x = 0, y = 0; steps < limit && fmaf(x, x, y * y) <= 4; ++steps) {
    const float next = fmaf(x, x, fmaf(-y, y, real));
    y = fmaf(2 * x, y, imaginary);
    x = next;
  }
  return steps;
}

}  // namespace bench
