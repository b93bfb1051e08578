// Each task writes a row of results for each collective, back to back and with no barrier between.
#include <reside/program.hpp>

using reside::Span;

// Every operator, every type and the warp's collectives, or only what depends on the warp count.
RESIDE_CONSTANT(bool, everything, false);

template <class T, class Scope>
void write_rows(Scope& scope, unsigned thread, unsigned source, Span<const uint64_t> in,
                Span<uint64_t> out) {
  using Bits = reside::detail::Bits<T>;
  const T value = reside::bit_cast<T>(static_cast<Bits>(in[thread]));
  size_t at = thread;
  const auto put = [&](T result) {
    out[at] = reside::bit_cast<Bits>(result);
    at += in.size();
  };
  put(scope.sum(value));
  put(scope.inclusive_sum(value));
  put(scope.exclusive_sum(value));
  put(scope.broadcast(value, source));
  put(scope.max(value));
  if constexpr (everything) {
    put(scope.min(value));
    put(scope.inclusive_scan(value, reside::Max{}));
    put(scope.exclusive_scan(value, reside::Min{}));
  }
}

template <class Run>
void with_type(unsigned type, Run run) {
  if (type == 0) run(float{});
  if (type == 1) run(double{});
  if constexpr (everything) {
    if (type == 2) run(int32_t{});
    if (type == 3) run(uint32_t{});
    if (type == 4) run(int64_t{});
    if (type == 5) run(uint64_t{});
  }
}

RESIDE_TASK(node_rows)(reside::Node& node, unsigned type, unsigned source, Span<const uint64_t> in,
                       Span<uint64_t> out) {
  with_type(type, [&]<class T>(T) { write_rows<T>(node, node.thread(), source, in, out); });
}

RESIDE_TASK(warp_rows)(reside::Node& node, unsigned type, unsigned source, Span<const uint64_t> in,
                       Span<uint64_t> out) {
  if constexpr (everything) {
    reside::Warp warp = node.warp();
    with_type(type, [&]<class T>(T) { write_rows<T>(warp, node.thread(), source, in, out); });
  }
}
