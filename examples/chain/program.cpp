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
RESIDE_CONSTANT(unsigned, copies, 2);

namespace {

struct alignas(8) Quad : Array<Bf16, 4> {};
struct alignas(16) Floats : Array<float, 4> {};

constexpr unsigned kRowQuads = size / 4;
constexpr unsigned kTileQuads = rows / 4;
constexpr unsigned kOwnQuads = tiles * kTileQuads;
constexpr unsigned kWorkers = (kRowQuads + 32 * quads - 1) / (32 * quads);  // Warps.
constexpr unsigned kOwners = (kRowQuads + kOwnQuads - 1) / kOwnQuads;       // Nodes.
constexpr float kEpsilon = 1e-6F;
static_assert(size % 8 == 0 && rows % 4 == 0 && kOwnQuads <= kRowQuads);

using Ring = reside::Ring<slots, rows * size * sizeof(Bf16)>;
using Vector = reside::Channel<Quad, copies>;

struct Shared {
  Ring::State ring;
  Floats residual[kOwnQuads];
  /// Each worker's sum for each row of a tile, and then of x's squares. Tiles alternate.
  Floats sums[2][kWorkers][kTileQuads + 1];
};

/// The last node repeats some of its neighbour's rows, so that all tiles are whole.
unsigned first_quad(unsigned node) { return min(node * kOwnQuads, kRowQuads - kOwnQuads); }

Quad rounded(Floats x) { return {{Bf16(x[0]), Bf16(x[1]), Bf16(x[2]), Bf16(x[3])}}; }

float dot(const Array<Quad, quads>& a, const Array<Quad, quads>& b) {
  float sum = 0;
  RESIDE_UNROLL
  for (unsigned i = 0; i < 4 * quads; ++i) sum = fmaf(a[i / 4][i % 4], b[i / 4][i % 4], sum);
  return sum;
}

/// Adds the normalised products of four rows to their residual.
Floats updated(Floats residual, const Floats (&sums)[kWorkers][kTileQuads + 1], unsigned quad) {
  Array<float, 4> products = sums[0][quad];
  float squares = sums[0][kTileQuads][0];
  RESIDE_UNROLL
  for (unsigned warp = 1; warp < kWorkers; ++warp) {
    const Floats more = sums[warp][quad];
    products = reside::Sum{}(products, Array<float, 4>(more));
    squares += sums[warp][kTileQuads][0];
  }
  const float scale = reside::inverse_sqrt(fmaf(squares, 1.F / size, kEpsilon));
  RESIDE_UNROLL
  for (unsigned i = 0; i < 4; ++i) residual[i] = fmaf(products[i], scale, residual[i]);
  return residual;
}

}  // namespace

/// `weights` is one or more matrices, row by row, which the steps use in turn.
RESIDE_TASK(run)(reside::Grid& grid, Span<const Bf16> weights, Span<float> x, unsigned steps) {
  reside::Node& node = grid.node();
  const auto layers = static_cast<unsigned>(weights.size() / (size_t{size} * size));
  // The last warp does nothing but feed the ring.
  assert(layers > 0 && x.size() == size && grid.nodes() >= kOwners && node.warps() == kWorkers + 1);
  const bool works = node.warp().index() < kWorkers;
  Shared& shared = node.shared<Shared>(1)[0];
  const unsigned first = first_quad(node.index());
  for (const unsigned i : node.range(4 * kOwnQuads))
    shared.residual[i / 4][i % 4] = x[4 * first + i];
  Vector vector(grid, grid.scratch<uint64_t>(Vector::words(grid.nodes(), kOwnQuads)), kOwnQuads);
  if (node.index() >= kOwners) return;
  for (const unsigned quad : node.range(kOwnQuads))
    vector.send(quad, rounded(shared.residual[quad]));

  Ring ring(node, shared.ring);
  uint64_t unfetched = uint64_t{steps} * tiles;
  unsigned ahead = 0;
  const auto fetch = [&] {
    if (unfetched == 0) return;
    const size_t row = size_t{ahead / tiles} * size + (4 * first + ahead % tiles * rows);
    ring.fetch(Span(weights.data() + row * size, size_t{rows} * size));
    ahead = ahead + 1 == layers * tiles ? 0 : ahead + 1;
    --unfetched;
  };
  RESIDE_NO_UNROLL
  for (unsigned slot = 0; slot < slots; ++slot) fetch();

  const auto column = [&](unsigned k) { return k * 32 * kWorkers + node.thread(); };
  Array<unsigned, quads> senders;
  Array<unsigned, quads> elements;
  for (unsigned k = 0; k < quads; ++k) {
    const unsigned quad = min(column(k), kRowQuads - 1);
    senders[k] = quad / kOwnQuads;
    elements[k] = quad - first_quad(senders[k]);
  }

  Array<Quad, quads> input{};
  for (unsigned step = 0, turn = 0; step < steps; ++step) {
    RESIDE_NO_UNROLL
    for (unsigned tile = 0; tile < tiles; ++tile, turn ^= 1) {
      const Quad* const matrix = ring.take<Quad>().data();
      if (works) {
        // A small tile goes to registers while x is on its way.
        constexpr bool kPreloads = rows * quads <= 12;
        if (!kPreloads && tile == 0) input = vector.receive(senders, elements);
        Array<Array<Quad, quads>, rows> own;
        RESIDE_UNROLL
        for (unsigned i = 0; i < rows * quads; ++i) {
          const unsigned quad = column(i % quads);
          const bool exists = size % (128 * quads) == 0 || quad < kRowQuads;
          own[i / quads][i % quads] = exists ? matrix[i / quads * kRowQuads + quad] : Quad{};
        }
        if (kPreloads && tile == 0) input = vector.receive(senders, elements);
        RESIDE_UNROLL
        for (unsigned k = 0; k < quads; ++k) input[k] = column(k) < kRowQuads ? input[k] : Quad{};
        Array<float, rows + 1> sums;
        RESIDE_UNROLL
        for (unsigned row = 0; row < rows; ++row) sums[row] = dot(own[row], input);
        sums[rows] = dot(input, input);
        node.warp().sum_into(
            sums, Span(reinterpret_cast<float*>(shared.sums[turn][node.warp().index()]), rows + 1));
      }
      if (tile == 0) vector.next();
      ring.release();
      node.sync();
      if (node.thread() < kTileQuads) {
        const unsigned quad = tile * kTileQuads + node.thread();
        const Floats next = updated(shared.residual[quad], shared.sums[turn], node.thread());
        vector.send(quad, rounded(next));
        shared.residual[quad] = next;
      }
      fetch();
    }
  }
  node.sync();
  for (const unsigned i : node.range(4 * kOwnQuads)) {
    if (first + i / 4 >= node.index() * kOwnQuads) x[4 * first + i] = shared.residual[i / 4][i % 4];
  }
}
