// Short tasks that the manual shows.
#include <reside/program.hpp>

using reside::AtomicRef, reside::relaxed, reside::Span;

RESIDE_TASK(histogram)(reside::Grid& grid, Span<const uint8_t> pixels, Span<unsigned> bins) {
  reside::Node& node = grid.node();
  const auto own = node.shared<unsigned>(256);
  for (auto level : node.range(256)) own[level] = 0;
  node.sync();

  const float brightness = grid.sum_over(pixels.size(), [&](auto i) {
    AtomicRef(relaxed, own[pixels[i]]).fetch_add(1);
    return pixels[i] / 255.0f;
  });
  for (auto level : node.range(256)) AtomicRef(relaxed, bins[level]).fetch_add(own[level]);
  return brightness;
}

RESIDE_TASK(tally)(reside::Grid& grid, Span<const unsigned> keys, Span<unsigned> counts) {
  for (auto i : grid.range(keys.size())) reside::AtomicRef(counts[keys[i]]).fetch_add(1);
}

RESIDE_TASK(weigh)(reside::Grid& grid, Span<float> bins, Span<const unsigned> keys,
                   Span<const float> weights) {
  reside::scatter_add(grid, bins, keys, weights,
                      grid.scratch<reside::AtomicSum<float>>(bins.size()));
}

RESIDE_TASK(positive_part)(reside::Grid& grid, unsigned paths, uint64_t seed) {
  const double mean = grid.sum_over(paths, [&](auto path) {
    reside::Random random(seed, path);
    return fmax(random.normal<double>(), 0.0);
  }) / paths;
  return mean;
}

RESIDE_TASK(offsets)(reside::Grid& grid, Span<const unsigned> degrees, Span<unsigned> starts) {
  const unsigned edges = reside::exclusive_sum(grid, degrees, starts);
  return edges;
}

RESIDE_TASK(load)(reside::Grid& grid, reside::Span<const float> weights) {
  const auto own = grid.node().kept<float>(1024);
  for (auto i : grid.node().range(1024)) own[i] = weights[1024 * grid.node().index() + i];
}

#include <reside/device/whole_warp.hpp>

RESIDE_TASK(dot)(reside::Node& node, reside::Span<const reside::Bf16> a,
                 reside::Span<const float> b) {
  return reside::whole_warp(node.warp(), [&](reside::WholeWarp lanes) {
    reside::Lanes<float> sum = 0;
    for (unsigned first = 0; first < a.size(); first += 32) {
      const auto inside = first + lanes.lane() < a.size();
      sum = fma(reside::Lanes<float>(lanes.load(a, first, inside)), lanes.load(b, first, inside),
                sum);
    }
    return lanes.sum(sum);
  });
}
