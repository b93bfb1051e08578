// Heat diffusion: each cell becomes the mean of its four neighbours. Outside the plate it is 0.
#include <reside/program.hpp>

using reside::Array;
using reside::Span;

// A thread's patch of cells. With an odd width, a warp's lanes use different shared-memory banks.
RESIDE_CONSTANT(unsigned, columns, 3);
RESIDE_CONSTANT(unsigned, rows, 2);

namespace {

float mean(float north, float south, float west, float east) {
  return 0.25F * ((north + south) + (west + east));
}

// A node's tile is a patch for each lane across and each worker warp down, inside a rim of single
// cells. Further warps compute the rim and trade it with the neighbours, while the workers go on.
constexpr unsigned kWorkers = 8;
constexpr unsigned kWidth = 32 * columns + 2;
constexpr unsigned kHeight = kWorkers * rows + 2;
constexpr unsigned kRim = 2 * (kWidth + kHeight) - 4;
constexpr unsigned kRimEach = (kRim + 255) / 256;  // Cells for each of its threads.
constexpr unsigned kRimWarps = (kRim + 32 * kRimEach - 1) / (32 * kRimEach);
constexpr unsigned kPitch = kWidth + 2;  // In shared memory, a tile has a border of zeros.
constexpr unsigned kCopy = kPitch * (kHeight + 2);

constexpr unsigned at(unsigned x, unsigned y) { return (y + 1) * kPitch + x + 1; }

/// The rim is numbered through its top, its bottom, its left side and its right side.
constexpr unsigned rim_index(unsigned x, unsigned y) {
  if (y == 0 || y == kHeight - 1) return (y == 0 ? 0 : kWidth) + x;
  return 2 * kWidth + (x == 0 ? 0 : kHeight - 2) + y - 1;
}

constexpr Array<unsigned, 2> rim_place(unsigned index) {
  if (index < 2 * kWidth) return {index % kWidth, index < kWidth ? 0 : kHeight - 1};
  const unsigned down = index - 2 * kWidth;
  return {down < kHeight - 2 ? 0 : kWidth - 1, down % (kHeight - 2) + 1};
}

/// A tile's place on the plate.
struct Tile {
  bool has(unsigned x, unsigned y) const { return left + x < width && top + y < height; }
  size_t index(unsigned x, unsigned y) const { return size_t{top + y} * width + left + x; }

  unsigned left;
  unsigned top;
  unsigned width;
  unsigned height;
};

/// One thread's cells of the rim. Each has a partner on the node above or below, or on one beside.
/// A corner has both, and a cell that lacks one receives its own value and ignores it.
class Rim {
 public:
  Rim(Tile tile, unsigned self, unsigned across, unsigned thread) {
    RESIDE_UNROLL
    for (unsigned k = 0; k < kRimEach; ++k) {
      const bool exists = thread + k * 32 * kRimWarps < kRim;
      const unsigned own = exists ? thread + k * 32 * kRimWarps : thread % kRim;
      const unsigned x = rim_place(own)[0];
      const unsigned y = rim_place(own)[1];
      const bool north = exists && y == 0 && tile.top > 0;
      const bool south = exists && y == kHeight - 1 && tile.top + kHeight < tile.height;
      const bool west = exists && x == 0 && tile.left > 0;
      const bool east = exists && x == kWidth - 1 && tile.left + kWidth < tile.width;
      cells_[k] = {own, at(x, y), exists, exists && tile.has(x, y), north, south, west, east};
      const unsigned upright = north ? self - across : south ? self + across : self;
      const unsigned level = west ? self - 1 : east ? self + 1 : self;
      const unsigned above = upright == self ? own : rim_index(x, kHeight - 1 - y);
      const unsigned beside = level == self ? own : rim_index(kWidth - 1 - x, y);
      nodes_[2 * k] = upright == self ? level : upright;
      elements_[2 * k] = upright == self ? beside : above;
      nodes_[2 * k + 1] = level == self ? upright : level;
      elements_[2 * k + 1] = level == self ? above : beside;
    }
  }

  void send(reside::Channel<float>& halos, const float* now) const {
    RESIDE_UNROLL
    for (const Cell& cell : cells_)
      if (cell.exists) halos.send(cell.element, now[cell.place]);
  }

  Array<float, kRimEach> next(reside::Channel<float>& halos, const float* now) const {
    Array<Array<float, 4>, kRimEach> near;
    RESIDE_UNROLL
    for (unsigned k = 0; k < kRimEach; ++k) {
      const unsigned place = cells_[k].place;
      near[k] = {now[place - kPitch], now[place + kPitch], now[place - 1], now[place + 1]};
    }
    const auto far = halos.receive(nodes_, elements_);
    Array<float, kRimEach> values;
    RESIDE_UNROLL
    for (unsigned k = 0; k < kRimEach; ++k) {
      const Cell& cell = cells_[k];
      const float value =
          mean(cell.north ? far[2 * k] : near[k][0], cell.south ? far[2 * k] : near[k][1],
               cell.west ? far[2 * k + 1] : near[k][2], cell.east ? far[2 * k + 1] : near[k][3]);
      values[k] = cell.on_plate ? value : 0;
    }
    return values;
  }

  void publish(reside::Channel<float>& halos, Array<float, kRimEach> values, float* next) const {
    RESIDE_UNROLL
    for (unsigned k = 0; k < kRimEach; ++k) {
      if (!cells_[k].exists) continue;
      halos.send(cells_[k].element, values[k]);
      next[cells_[k].place] = values[k];
    }
  }

 private:
  struct Cell {
    unsigned element;
    unsigned place;
    bool exists, on_plate, north, south, west, east;
  } cells_[kRimEach];
  Array<unsigned, 2 * kRimEach> nodes_;
  Array<unsigned, 2 * kRimEach> elements_;
};

template <class Visit>
void each_cell(Visit visit) {
  RESIDE_UNROLL
  for (unsigned y = 0; y < rows; ++y) {
    RESIDE_UNROLL
    for (unsigned x = 0; x < columns; ++x) visit(x, y);
  }
}

}  // namespace

/// The plate stays on chip from the first step to the last. It needs a node for each tile.
RESIDE_TASK(on_chip)(reside::Grid& grid, Span<float> cells, unsigned width, unsigned steps) {
  reside::Node& node = grid.node();
  const auto height = static_cast<unsigned>(cells.size() / width);
  const unsigned across = (width + kWidth - 1) / kWidth;
  const unsigned tiles = across * ((height + kHeight - 1) / kHeight);
  assert(tiles <= grid.nodes() && node.warps() == kWorkers + kRimWarps);
  using Halos = reside::Channel<float>;
  Halos halos(grid, grid.scratch<uint64_t>(Halos::words(grid.nodes(), kRim)), kRim);
  if (node.index() >= tiles) return;

  // Steps alternate between two copies, so that one step's writes don't meet its reads.
  const Span<float> copies = node.shared<float>(size_t{2} * kCopy);
  const auto copy = [&](unsigned step) { return copies.data() + (step % 2 == 0 ? 0 : kCopy); };
  const Tile tile{node.index() % across * kWidth, node.index() / across * kHeight, width, height};
  for (const unsigned i : node.range(kCopy)) {
    const unsigned x = i % kPitch - 1;
    const unsigned y = i / kPitch - 1;
    copies[i] = copies[kCopy + i] =
        x < kWidth && y < kHeight && tile.has(x, y) ? cells[tile.index(x, y)] : 0;
  }
  node.sync();

  const bool works = node.warp().index() < kWorkers;
  const unsigned left = 1 + node.warp().lane() * columns;
  const unsigned top = 1 + node.warp().index() % kWorkers * rows;
  const unsigned corner = at(left, top) - at(0, 0);
  Array<Array<float, columns>, rows> patch;
  each_cell([&](unsigned x, unsigned y) { patch[y][x] = copy(0)[corner + at(x, y)]; });
  const Rim rim(tile, node.index(), across, node.thread() % (32 * kWorkers));
  if (!works) rim.send(halos, copy(0));

  for (unsigned step = 0; step < steps; ++step) {
    Array<float, kRimEach> values{};
    if (!works) values = rim.next(halos, copy(step));
    halos.next();
    if (works) {
      const float* const now = copy(step) + corner;
      float* const next = copy(step + 1) + corner;
      const auto before = patch;
      const auto old = [&](unsigned x, unsigned y) {
        return x < columns && y < rows ? before[y][x] : now[at(x, y)];
      };
      each_cell([&](unsigned x, unsigned y) {
        const float value = mean(old(x, y - 1), old(x, y + 1), old(x - 1, y), old(x + 1, y));
        // Off the plate, a cell stays 0. A bit mask across saves a predicate for every cell.
        const unsigned mask = static_cast<int>(tile.left + left + x - width) >> 31;
        if (tile.top + top + y < height)
          patch[y][x] = reside::bit_cast<float>(reside::bit_cast<unsigned>(value) & mask);
      });
      each_cell([&](unsigned x, unsigned y) {
        if (x == 0 || y == 0 || x == columns - 1 || y == rows - 1) next[at(x, y)] = patch[y][x];
      });
    } else {
      rim.publish(halos, values, copy(step + 1));
    }
    node.sync();
  }

  if (works)
    each_cell([&](unsigned x, unsigned y) { copy(steps)[corner + at(x, y)] = patch[y][x]; });
  node.sync();
  for (const unsigned i : node.range(kWidth * kHeight)) {
    if (tile.has(i % kWidth, i / kWidth))
      cells[tile.index(i % kWidth, i / kWidth)] = copy(steps)[at(i % kWidth, i / kWidth)];
  }
}

/// For a plate of any size: every step goes through device memory, and ends in a grid barrier.
RESIDE_TASK(streamed)(reside::Grid& grid, Span<float> cells, Span<float> spare, unsigned width,
                      unsigned steps) {
  constexpr unsigned kStrip = 8;  // The cells of a column that a thread loads at once.
  const auto height = static_cast<unsigned>(cells.size() / width);
  float* from = cells.data();
  float* to = spare.subspan(0, cells.size()).data();
  const auto old = [&](unsigned x, unsigned y) {
    return x < width && y < height ? from[y * width + x] : 0;
  };
  for (unsigned step = 0; step < steps; ++step) {
    for (const unsigned strip : grid.range((height + kStrip - 1) / kStrip * width)) {
      const unsigned x = strip % width;
      const unsigned top = strip / width * kStrip;
      float next[kStrip];
      RESIDE_UNROLL
      for (unsigned k = 0, y = top; k < kStrip; ++k, ++y)
        next[k] = mean(old(x, y - 1), old(x, y + 1), old(x - 1, y), old(x + 1, y));
      RESIDE_UNROLL
      for (unsigned k = 0; k < kStrip; ++k)
        if (top + k < height) to[(top + k) * width + x] = next[k];
    }
    grid.sync();
    float* const written = to;
    to = from;
    from = written;
  }
  if (from == cells.data()) return;
  for (const size_t i : grid.range(cells.size())) cells[i] = from[i];
}
