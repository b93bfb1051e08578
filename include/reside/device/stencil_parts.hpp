// What reside::stencil takes beside its rules.
#pragma once

#include <reside/program.hpp>

namespace reside {

/// Past this edge lie the cells of the opposite one.
struct Periodic {};

/// Past this edge the closest cell repeats.
struct Nearest {};

/// Past this edge every cell is `cell`. Where it meets another edge, the first constant one counts.
template <class T>
struct Constant {
  T cell;
};
template <class T>
RESIDE_GUIDE Constant(T) -> Constant<T>;

/// After every `steps` steps, reduces `measure(before, after)` over that last step's cells, with
/// Max or Sum, and stops if the result is at most `limit`. It measures each rule of the step.
template <class Measure, class Op = Max>
struct Until {
  RESIDE_DEVICE Until(int every, double at_most, Measure change, Op reduction = {})
      : steps(every), limit(at_most), measure(change), op(reduction) {}

  int steps;
  double limit;
  Measure measure;
  Op op;
};

/// After every `steps` steps, all threads call `action(steps so far)`, with the field up to date.
/// The action may use collectives, and change the field. If it returns false, the run stops.
template <class Action>
struct Every {
  RESIDE_DEVICE Every(int every, Action what) : steps(every), action(what) {}

  int steps;
  Action action;
};

}  // namespace reside
