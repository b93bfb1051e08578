// The structs that arrays.cpp takes, for the program and for the host.
#pragma once

namespace arrays {

struct Cell {
  float u, v;
};

struct Mixed {
  float weight;
  int count;
};

enum class Mode : unsigned char { none, add = 1, subtract = 2 };

/// It has padding after `mode`, after `on` and at its end.
struct Settings {
  Mode mode;
  double gain;
  Cell corners[2];
  bool on;
  short steps[2][3];
};

struct Table {
  long long entries[120];
};

/// Its fields can't be found.
struct Flags {
  unsigned low : 4;
  unsigned high : 28;
};

}  // namespace arrays
