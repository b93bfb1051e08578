// Loops whose result changes if an iteration is lost or repeated, or a register is changed.
#pragma once

inline double finite_loops(unsigned count, unsigned step) {
  unsigned long long x = count;
  double y = 1;
  const auto mix = [&](unsigned long long i) {
    x = x * 6364136223846793005ULL + i;
    y = 0.999 * y + static_cast<double>(x >> 60);
  };
  for (unsigned i = 0; i < count; ++i) mix(i);
  for (unsigned i = 1; i < count; i += step) mix(i);
  for (int i = static_cast<int>(count); i > -5; i -= static_cast<int>(step)) mix(i + 5);
  for (unsigned long long i = 0; i <= count; i += 3) mix(i);
  for (unsigned i = 0U - count; i < 0U - step; i += step) mix(i);
  for (unsigned i = count; i != 0 && x != 0; --i) mix(i);
  for (unsigned i = 0; i < count / 8; ++i) {
    for (unsigned k = 0; k < x % 13; ++k) mix(k);
    if (x % 3 == 0) continue;
    mix(i);
  }
  return y + static_cast<double>(x >> 20);
}
