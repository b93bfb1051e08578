// Whole-warp values, each beside the same thing in plain code.
#include <reside/device/whole_warp.hpp>
#include <reside/program.hpp>

using reside::Array;
using reside::Lanes;
using reside::Span;
using reside::WholeWarp;

struct Cell {
  float u;
  unsigned short tag;
};

template <class T>
uint64_t bits(T value) {
  return reside::bit_cast<reside::detail::Bits<T>>(value);
}
uint64_t bits(Cell cell) { return bits(cell.u) << 32 | cell.tag; }

template <class T>
T select(bool mask, T a, T b) {
  return mask ? a : b;
}

/// A row has three words for each thread: its line, the plain form's bits and the whole warp's.
class Rows {
 public:
  Rows(reside::Grid& grid, Span<uint64_t> out)
      : warp(grid.node().warp()),
        first(grid.thread() - warp.lane()),
        threads_(grid.threads()),
        out_(out) {}

  template <class T, class Body>
  void both(T plain, Body body, reside::Site site = reside::Site()) {
    const Span<uint64_t> row = out_.subspan(size_t{3} * threads_ * count++, size_t{3} * threads_);
    row[first + warp.lane()] = site.line;
    row[threads_ + first + warp.lane()] = bits(plain);
    reside::whole_warp(warp, [&](WholeWarp lanes) {
      const Lanes<T> whole = body(lanes);
      lanes.store(row, 2 * threads_ + first, lanes.map([](T own) { return bits(own); }, whole));
    });
  }

  reside::Warp warp;
  unsigned first;  ///< The grid's thread that is lane 0.
  unsigned count = 0;

 private:
  unsigned threads_;
  Span<uint64_t> out_;
};

template <class T>
void compute(Rows& rows, Span<const T> in) {
  reside::Warp warp = rows.warp;
  const unsigned i = rows.first + warp.lane();
  const T a = in[i];
  const T b = in[i + 1];
  Lanes<T> as;  // They last from one region to the next.
  Lanes<T> bs;
  reside::whole_warp(warp, [&](WholeWarp lanes) {
    as = lanes.load(in, rows.first);
    bs = lanes.load_once(in.data(), rows.first + 1);
  });
  const auto same = [&](auto f, reside::Site site = reside::Site()) {
    rows.both(f(a, b), [&](WholeWarp /*lanes*/) { return f(as, bs); }, site);
  };
  same([](auto x, auto y) { return select(x < y, x * y + x, -x / y - 3); });
  same([](auto x, auto y) {
    return select(((x <= y) & (x != 2)) | (!(x > 0) ^ (y >= 1)) | (x == y), x, x + 1);
  });
  if constexpr (reside::detail::kFloat<T>) {
    same([](auto x, auto y) { return fma(x, y, -(x * y)); });
  } else {
    same([](auto x, auto y) { return (x % y ^ x >> (y & 15)) | (~y & 255) << 9; });
  }
  rows.both(static_cast<double>(a), [&](WholeWarp /*lanes*/) { return Lanes<double>(as); });
  rows.both(static_cast<float>(a), [&](WholeWarp /*lanes*/) { return Lanes<float>(as); });
  rows.both(warp.sum(a), [&](WholeWarp lanes) { return lanes.sum(as); });
  rows.both(warp.max(a), [&](WholeWarp lanes) { return lanes.reduce(as, reside::Max{}); });
  rows.both(warp.sum_spread(Array{a, b}),
            [&](WholeWarp lanes) { return lanes.sum_spread(Array{as, bs}); });
  for (unsigned width = 1; width <= 32; width *= 2)
    rows.both(warp.sum_groups(a, width),
              [&](WholeWarp lanes) { return lanes.sum_groups(as, width); });
}

/// Runs, runs with a gap, masks that hide wrong indices, and scattered indices.
template <class T, class I>
void move(Rows& rows, Span<const T> in, Span<T> own) {
  const unsigned lane = rows.warp.lane();
  for (unsigned way = 0; way < 8; ++way) {
    const unsigned mask = way % 2 == 0 ? ~0U : 0x7ffffdfeU;
    const auto index = [&](auto k) {
      return way < 2 ? k : way < 4 ? k + k / 31 : way < 6 ? k * 5 % 32 : k - way % 2;
    };
    const auto at = [&](WholeWarp lanes) { return index(Lanes<I>(lanes.lane())); };
    const bool active = (mask >> lane & 1) != 0;
    const I own_at = index(static_cast<I>(lane));
    const T expected = active ? in[own_at] : T{};
    rows.both(expected,
              [&](WholeWarp lanes) { return lanes.load(in, at(lanes), lanes.mask(mask)); });
    rows.both(expected, [&](WholeWarp lanes) {
      lanes.store(own, 0, T{});
      lanes.store(own, 32, T{}, lanes.lane() == 0);
      lanes.sync();
      lanes.store(own.data(), at(lanes), lanes.load(in.data(), at(lanes), lanes.mask(mask)),
                  lanes.mask(mask));
      lanes.sync();
      const Lanes<T> stored = lanes.load(own, at(lanes), lanes.mask(way == 7 ? mask : ~0U));
      lanes.sync();
      return stored;
    });
  }
  rows.both(lane > 0 ? in[lane - 1] : T{},
            [&](WholeWarp lanes) { return lanes.load(in, -1, lanes.lane() > 0); });
}

template <class T>
Span<T> as_span(Span<const uint64_t> words) {
  return {reinterpret_cast<T*>(const_cast<uint64_t*>(words.data())), 8 * words.size() / sizeof(T)};
}

/// Returns the number of rows. `room` is zeros, 33 words for each warp.
RESIDE_TASK(compare)(reside::Grid& grid, Span<const float> floats, Span<const double> doubles,
                     Span<const unsigned> words, Span<const int64_t> longs, Span<uint64_t> room,
                     Span<uint64_t> out) {
  Rows rows(grid, out);
  compute(rows, floats);
  compute(rows, doubles);
  compute(rows, words);
  compute(rows, longs);

  reside::Warp warp = rows.warp;
  const unsigned lane = warp.lane();
  const Span<uint64_t> own = room.subspan(size_t{33} * (rows.first / 32), 33);
  const Span<const uint64_t> random(reinterpret_cast<const uint64_t*>(doubles.data()), 33);
  if (warp.index() == 0) move<float, int>(rows, floats, as_span<float>(own));
  if (warp.index() == 1)
    move<Cell, uint64_t>(rows, as_span<const Cell>(random), as_span<Cell>(own));

  const auto small = as_span<const reside::Bf16>(random);
  rows.both(static_cast<float>(small[lane]),
            [&](WholeWarp lanes) { return Lanes<float>(lanes.load(small, 0)); });
  rows.both(reside::Half(floats[lane]),
            [&](WholeWarp lanes) { return Lanes<reside::Half>(lanes.load(floats, 0)); });
  rows.both(grid.node().thread(), [](WholeWarp lanes) { return lanes.thread(); });
  rows.both(0x11111111U, [](WholeWarp lanes) { return lanes.ballot(lanes.lane() % 4 == 0); });
  rows.both(words[7] + words[31 - lane], [&](WholeWarp lanes) {
    const auto all = lanes.load(words, 0);
    return lanes.broadcast(all, 7) + lanes.broadcast(all, 31 - lanes.lane());
  });
  rows.both(uint64_t{lane % 3 == 0 ? lane + 1 : 0}, [&](WholeWarp lanes) {
    lanes.store(own, 0, 0);
    lanes.each(lanes.lane() % 3 == 0, [&](unsigned k) { own[k] += k + 1; }, lanes.lane());
    return lanes.load(own, 0);
  });
  const float returned =
      reside::whole_warp(warp, [&](WholeWarp lanes) { return lanes.sum(lanes.load(floats, 0)); });
  rows.both(returned, [&](WholeWarp lanes) { return lanes.sum(lanes.load(floats, 0)); });
  return rows.count;
}

/// The sums of the terms, of their opposites and of their sixth part: in plain code, in whole
/// warps, and in both by turns. After them come the first warp's own sums, plain and whole.
RESIDE_TASK(add_up)(reside::Grid& grid, Span<const double> terms, Span<double> out) {
  reside::Warp warp = grid.node().warp();
  for (unsigned form = 0; form < 3; ++form) {
    reside::ExactSum<double, 3> sum(grid);
    for (size_t first = grid.thread() - warp.lane(); first < terms.size();
         first += grid.threads()) {
      const double x = terms[first + warp.lane()];
      if (form == 0 || (form == 2 && first / 32 % 3 == 0)) {
        sum.add({x, -x, x / 6});
      } else {
        reside::whole_warp(warp, [&](WholeWarp lanes) {
          const Lanes<double> xs = lanes.load(terms, first);
          lanes.add_to(sum, {xs, -xs, xs / 6});
        });
      }
    }
    sum.send();
    const auto totals = sum.receive();
    for (unsigned i = 0; grid.leader() && i < 3; ++i) out[5 * form + i] = totals[i];
    if (grid.thread() >= 32) continue;
    const auto plain = [&](double x) { return Array{warp.sum(x), warp.sum_groups(x, 4)}; };
    const auto whole = [&](WholeWarp lanes) {
      const Lanes<double> xs = lanes.load(terms, 0);
      return Array{lanes.sum(xs), lanes.broadcast(lanes.sum_groups(xs, 4), 0)};
    };
    const auto own = form == 0 ? plain(terms[warp.lane()]) : reside::whole_warp(warp, whole);
    for (unsigned i = 0; grid.leader() && i < 2; ++i) out[5 * form + 3 + i] = own[i];
  }
}

/// Products of complex numbers, which invite a vectoriser to fuse.
RESIDE_TASK(multiply)(reside::Node& node, Span<const double> in, Span<double> out) {
  if (!node.leader()) return;
  double a[64];
  double products[32];
  for (unsigned i = 0; i < 64; ++i) a[i] = in[i];
  for (unsigned i = 0; i < 32; i += 2) {
    products[i] = a[i] * a[32 + i] - a[i + 1] * a[33 + i];
    products[i + 1] = a[i] * a[33 + i] + a[i + 1] * a[32 + i];
  }
  for (unsigned i = 0; i < 32; ++i) out[i] = products[i];
}
