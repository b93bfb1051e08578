// The inner loop of inference: x += W (x / rms(x)), with a new bf16 matrix W at every step.
//
// A node owns some rows, and its threads split the columns. The weights stream through a ring while
// the node waits for x, which travels as bf16 through a channel. The residual stays in float.
#include <reside/program.hpp>

using reside::Array;
using reside::Bf16;
using reside::Span;

RESIDE_CONSTANT(unsigned, size, 48);
RESIDE_CONSTANT(unsigned, quads, 1);  // A thread's columns, in fours.
RESIDE_CONSTANT(unsigned, rows, 4);   // In a tile; a multiple of 4.
RESIDE_CONSTANT(unsigned, tiles, 1);  // For each node and step.
RESIDE_CONSTANT(unsigned, slots, 3);

namespace {

struct alignas(8) Quad : Array<Bf16, 4> {};
using Columns = Array<float, 4 * quads>;

constexpr unsigned kRowQuads = size / 4;
constexpr unsigned kOwnQuads = tiles * rows / 4;
constexpr unsigned kWorkers = (kRowQuads + 32 * quads - 1) / (32 * quads);  // Warps.
constexpr unsigned kOwners = (kRowQuads + kOwnQuads - 1) / kOwnQuads;       // Nodes.
constexpr float kEpsilon = 1e-6F;
constexpr bool kLeavesBusIdle = tiles == 1 && size_t{rows} * size * sizeof(Bf16) <= 32768;
static_assert(size % 8 == 0 && rows % 4 == 0 && kOwnQuads <= kRowQuads);

using Ring = reside::Ring<slots, rows * size * sizeof(Bf16)>;
using Vector = reside::Channel<Quad>;
/// Each worker's sum for each row of a tile, and then of x's squares.
using Sums = float[kWorkers][rows + 1];

struct Shared {
  Ring::State ring;
  float residual[4 * kOwnQuads];
  Sums sums[2];  ///< Tiles alternate.
};

/// The last node repeats some of its neighbour's rows, so that all tiles are whole.
unsigned first_quad(unsigned node) { return min(node * kOwnQuads, kRowQuads - kOwnQuads); }

Quad rounded(const float* x) { return {{Bf16(x[0]), Bf16(x[1]), Bf16(x[2]), Bf16(x[3])}}; }

float dot(const Columns& a, const Columns& b) {
  float sum = 0;
  RESIDE_UNROLL
  for (unsigned i = 0; i < 4 * quads; ++i) sum = fmaf(a[i], b[i], sum);
  return sum;
}

template <unsigned First = 0, unsigned Count = kWorkers>
float total(const Sums& sums, unsigned row) {
  if constexpr (Count == 1) {
    return sums[First][row];
  } else {
    return total<First, Count / 2>(sums, row) +
           total<First + Count / 2, Count - Count / 2>(sums, row);
  }
}

/// A thread's columns of a tile's rows times the same of x.
class Worker {
 public:
  Worker(Vector& vector, unsigned thread) : vector_(vector), thread_(thread) {
    RESIDE_UNROLL
    for (unsigned k = 0; k < quads; ++k) {
      const unsigned sender = quad(k) / kOwnQuads;
      inlets_[k] = vector.inlet(sender, quad(k) - first_quad(sender));
    }
  }

  /// Receives a new x if `fresh`.
  Array<float, rows + 1> sums(const uint64_t* tile, bool fresh) {
    // The tile goes to registers while x is on its way, and a small one is also widened by then.
    constexpr bool kSmall = rows * quads <= 20;
    uint64_t packed[rows * quads];
    RESIDE_UNROLL
    for (unsigned i = 0; i < rows * quads; ++i)
      packed[i] = tile[i / quads * kRowQuads + quad(i % quads)];
    if (!kSmall && fresh) receive();
    Array<Columns, rows> own;
    RESIDE_UNROLL
    for (unsigned i = 0; i < 4 * rows * quads; ++i)
      own[i / (4 * quads)][i % (4 * quads)] = reside::bit_cast<Quad>(packed[i / 4])[i % 4];
    if (kSmall && fresh) receive();
    Array<float, rows + 1> all;
    RESIDE_UNROLL
    for (unsigned row = 0; row < rows; ++row) all[row] = dot(own[row], x_);
    all[rows] = dot(x_, x_);
    return all;
  }

 private:
  unsigned wanted(unsigned k) const { return k * 32 * kWorkers + thread_; }
  bool exists(unsigned k) const { return size % (128 * quads) == 0 || wanted(k) < kRowQuads; }
  unsigned quad(unsigned k) const { return exists(k) ? wanted(k) : kRowQuads - 1; }

  void receive() {
    const auto got = vector_.receive_paced(inlets_);
    RESIDE_UNROLL
    for (unsigned i = 0; i < 4 * quads; ++i)
      x_[i] = exists(i / 4) ? static_cast<float>(got[i / 4][i % 4]) : 0;
  }

  Vector& vector_;
  unsigned thread_;
  Array<Vector::Inlet, quads> inlets_;
  Columns x_{};
};

/// Adds a tile's normalised products to its residual, a row on each lane, and sends the result.
void finish(reside::Warp warp, const Sums& sums, float* residual, Vector& vector,
            Vector::Outlet outlet) {
  const unsigned row = min(warp.lane(), rows - 1);
  const float scale = reside::inverse_sqrt(fmaf(total(sums, rows), 1.F / size, kEpsilon));
  const float next = fmaf(total(sums, row), scale, warp.lane() < rows ? residual[row] : 0);
  const unsigned lead = row / 4 * 4;
  const auto four = warp.broadcast(next, Array{lead, lead + 1, lead + 2, lead + 3});
  if (warp.lane() == lead) vector.send(outlet, rounded(four.items));
  if (warp.lane() < rows) residual[row] = next;
}

}  // namespace

/// `weights` is one or more matrices, row by row, which the steps use in turn.
RESIDE_TASK(run)(reside::Grid& grid, Span<const Bf16> weights, Span<float> x, unsigned steps) {
  reside::Node& node = grid.node();
  const auto layers = static_cast<unsigned>(weights.size() / (size_t{size} * size));
  // After the workers, one warp finishes the rows, and the last feeds the ring.
  assert(layers > 0 && x.size() == size && grid.nodes() >= kOwners && node.warps() == kWorkers + 2);
  const reside::Warp warp = node.warp();
  Shared& shared = node.shared<Shared>(1)[0];
  const unsigned first = first_quad(node.index());

  Ring ring(reside::relaxed, node, shared.ring);
  uint64_t unfetched = node.index() < kOwners ? uint64_t{steps} * tiles : 0;
  unsigned ahead = 0;
  const auto fetch = [&](bool late) {
    if (unfetched == 0) return;
    const size_t row = size_t{ahead / tiles} * size + (4 * first + ahead % tiles * rows);
    const Span tile(weights.data() + row * size, size_t{rows} * size);
    late ? ring.fetch_late(tile) : ring.fetch(tile);
    ahead = ahead + 1 == layers * tiles ? 0 : ahead + 1;
    --unfetched;
  };
  RESIDE_NO_UNROLL
  for (unsigned slot = 0; slot < slots; ++slot) fetch(false);

  for (const unsigned i : node.range(4 * kOwnQuads)) shared.residual[i] = x[4 * first + i];
  Vector vector(reside::relaxed, grid,
                grid.scratch<uint64_t>(reside::channel_words<Quad>(grid.nodes(), kOwnQuads)),
                kOwnQuads);
  if (node.index() >= kOwners) return;
  for (const unsigned quad : node.range(kOwnQuads))
    vector.send(quad, rounded(&shared.residual[size_t{4} * quad]));

  Worker worker(vector, node.thread() % (32 * kWorkers));
  for (unsigned step = 0, turn = 0; step < steps; ++step) {
    RESIDE_NO_UNROLL
    for (unsigned tile = 0; tile < tiles; ++tile, turn ^= 1) {
      const uint64_t* const matrix = ring.take<uint64_t>().data();
      if (warp.index() < kWorkers)
        warp.sum_into(worker.sums(matrix, tile == 0),
                      Span(shared.sums[turn][warp.index()], rows + 1));
      if (tile == 0) vector.next();
      ring.release();
      const auto outlet = vector.outlet((tile * rows + min(warp.lane(), rows - 1)) / 4);
      node.sync();
      if (warp.index() == kWorkers)
        finish(warp, shared.sums[turn], &shared.residual[size_t{tile} * rows], vector, outlet);
      fetch(kLeavesBusIdle);
    }
  }
  node.sync();
  for (const unsigned i : node.range(4 * kOwnQuads)) {
    if (first + i / 4 >= node.index() * kOwnQuads) x[4 * first + i] = shared.residual[i];
  }
}
