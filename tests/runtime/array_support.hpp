// A fixture for tests/programs/arrays.cpp.
#pragma once

#include <numeric>

#include "programs/structs.hpp"
#include "support.hpp"

class OnArrays : public OnEachDevice {
 protected:
  static reside::Program program() {
    return test_program("arrays", pick(3, 20), 1, "shared_bytes = 96");
  }
  static reside::Mesh load() { return device().load(program()); }

  /// first, first + 1, ... in C order.
  template <class T>
  static reside::Buffer<T> counting(const reside::Shape& shape, T first = 0) {
    reside::Buffer<T> buffer = device().allocate<T>(shape);
    std::vector<T> values(buffer.size());
    std::iota(values.begin(), values.end(), first);
    buffer.upload(values);
    return buffer;
  }
};
