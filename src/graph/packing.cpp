#include "graph/packing.hpp"

#include <atomic>
#include <cmath>
#include <cstring>
#include <future>
#include <reside/device/small_floats.hpp>
#include <thread>

#include "support/text.hpp"

namespace reside::graph {
namespace {

constexpr std::size_t kPartBytes = std::size_t{1} << 20;

/// A block's rows in C order, padded with zeros to whole steps.
class Block {
 public:
  Block(const Plan& plan, const PlacedPhase& phase, unsigned number)
      : shape_(phase.product),
        columns_(std::size_t{shape_.steps()} * kStep),
        groups_(divide_up(shape_.steps(), kScaleSteps)),
        weights_(shape_.block_rows() * columns_ * shape_.weight_bytes()),
        scales_(shape_.format == Format::int8 ? std::size_t{shape_.block_rows()} * groups_ * kSlices
                                              : 0,
                Bf16(0)) {
    const unsigned first = number * shape_.block_outputs();
    const unsigned count = std::min(shape_.block_outputs(), shape_.outputs - first);
    for (unsigned product = 0; product < phase.products.size(); ++product) {
      const Weight& weight = plan[phase.products[product]].weight;
      const unsigned own = product * shape_.block_outputs();
      if (shape_.format == Format::int8) {
        const std::vector<float> values = read_floats(weight, first, count);
        for (unsigned row = 0; row < count; ++row)
          quantise(std::span(values).subspan(row * weight.columns, weight.columns), own + row);
      } else {
        const std::size_t row_bytes = weight.columns * shape_.weight_bytes();
        std::vector<std::byte> bytes(count * row_bytes);
        weight.read(first, bytes);
        for (unsigned row = 0; row < count; ++row)
          std::memcpy(at(own + row, 0), &bytes[row * row_bytes], row_bytes);
      }
    }
  }

  template <unsigned Bytes>
  void write_streamed(std::byte* to) {
    const auto each_thread = [&](unsigned at_once, auto write) {
      for (unsigned first = 0; first < shape_.tiles; first += at_once) {
        for (unsigned thread = 0; thread < kSlices * shape_.tile_rows; ++thread)
          for (unsigned tile = first; tile < first + at_once; ++tile)
            write(tile * shape_.tile_rows + thread % shape_.tile_rows, thread / shape_.tile_rows);
      }
    };
    for (unsigned step = 0; step < shape_.steps(); ++step) {
      if (Bytes == 1 && step % kScaleSteps == 0)
        each_thread(shape_.tiles,
                    [&](unsigned row, unsigned slice) { append<2>(to, &scale(row, step, slice)); });
      each_thread(shape_.tiles_at_once(), [&](unsigned row, unsigned slice) {
        append<4 * Bytes>(to, at(row, step * kStep + 4 * slice));
        if constexpr (Bytes == 1)
          for (std::byte& weight : std::span(to - 4, 4)) weight ^= std::byte{0x80};
      });
    }
  }

  template <unsigned Bytes>
  void write_direct(std::byte* to) {
    for (unsigned slice = 0; slice < kSlices; ++slice) {
      for (unsigned step = 0; step < shape_.slice_steps(slice); ++step) {
        for (unsigned row = 0; Bytes == 1 && step % kScaleSteps == 0 && row < 32; ++row)
          append<2>(to, &scale(row, step, slice));
        for (unsigned k = 0; k < 4; ++k)
          for (unsigned row = 0; row < 32; ++row)
            append<Bytes>(to, at(row, step * kStep + 4 * slice + k));
      }
    }
  }

 private:
  template <unsigned Bytes>
  static void append(std::byte*& to, const void* from) {
    std::memcpy(to, from, Bytes);
    to += Bytes;
  }

  std::byte* at(unsigned row, unsigned column) {
    return &weights_[(row * columns_ + column) * shape_.weight_bytes()];
  }
  Bf16& scale(unsigned row, unsigned step, unsigned slice) {
    return scales_[(std::size_t{row} * groups_ + step / kScaleSteps) * kSlices + slice];
  }

  void quantise(std::span<const float> values, unsigned row) {
    constexpr float kLargest = 1e30F;  // The device multiplies a scale by 32,896.
    const auto scale_at = [&](unsigned column) -> Bf16& {
      return scale(row, column / kStep, column % kStep / 4);
    };
    for (unsigned column = 0; column < values.size(); ++column) {
      const float size = std::abs(values[column]);
      if (!(size < kLargest))
        detail::refuse("a weight of {} can't be rounded to int8", values[column]);
      // Rounded up, so that no weight passes 127. Positive floats are in the order of their bits.
      const auto needed =
          static_cast<unsigned short>((std::bit_cast<unsigned>(size / 127) + 0xffff) >> 16);
      scale_at(column).bits = std::max(scale_at(column).bits, needed);
    }
    for (unsigned column = 0; column < values.size(); ++column) {
      const float unit = scale_at(column);
      const float steps = unit == 0 ? 0 : values[column] / unit;
      *at(row, column) =
          static_cast<std::byte>(static_cast<int>(steps + std::copysign(0.5F, steps)));
    }
  }

  const ProductShape& shape_;
  std::size_t columns_;
  unsigned groups_;
  std::vector<std::byte> weights_;
  std::vector<Bf16> scales_;
};

template <unsigned Bytes>
void write_block(Block block, bool streams, std::byte* to) {
  streams ? block.write_streamed<Bytes>(to) : block.write_direct<Bytes>(to);
}

struct Part {
  std::size_t first_byte;
  std::size_t bytes;
  std::function<void(std::span<std::byte>)> fill;
};

void list_blocks(const Plan& plan, const PlacedPhase& phase, std::vector<Part>& parts) {
  const ProductShape& shape = phase.product;
  const std::size_t each = shape.block_bytes();
  const auto most = static_cast<unsigned>(kPartBytes / each + 1);
  const auto write = shape.weight_bytes() == 4   ? write_block<4>
                     : shape.weight_bytes() == 2 ? write_block<2>
                                                 : write_block<1>;
  for (unsigned rank = 0; rank < shape.nodes(); ++rank) {
    const unsigned node = (phase.first_node + rank) % plan.nodes;
    const unsigned blocks = plan.blocks_of(phase, node);
    for (unsigned done = 0; done < blocks; done += most) {
      const unsigned first = rank * shape.node_blocks + done;
      parts.push_back({phase.first_bytes[node] + done * each, std::min(most, blocks - done) * each,
                       [=, &plan, &phase](std::span<std::byte> to) {
                         for (unsigned i = 0; i * each < to.size(); ++i)
                           write(Block(plan, phase, first + i), plan.streams, &to[i * each]);
                       }});
    }
  }
}

std::vector<Part> list_parts(const Plan& plan) {
  std::vector<Part> parts;
  for (const auto& [id, first_byte] : plan.tables) {
    const Weight& table = plan[id].weight;
    const std::size_t each = table.columns * bytes_of(table.type);
    const std::size_t most = kPartBytes / each + 1;
    for (std::size_t row = 0; row < table.rows; row += most) {
      parts.push_back({first_byte + row * each, std::min(most, table.rows - row) * each,
                       [&table, row](std::span<std::byte> to) { table.read(row, to); }});
    }
  }
  for (const PlacedPhase& phase : plan.phases)
    if (phase.kind == Phase::Kind::product) list_blocks(plan, phase, parts);
  return parts;
}

}  // namespace

void pack_weights(const Plan& plan, RawBuffer& to,
                  const std::function<void(std::size_t, std::size_t)>& on_progress) {
  constexpr unsigned kMostThreads = 16;
  const std::vector<Part> parts = list_parts(plan);
  std::atomic<std::size_t> next = 0;
  std::atomic<std::size_t> done = 0;
  const auto work = [&](bool reports) {
    try {
      std::vector<std::byte> bytes;
      for (std::size_t index = 0; (index = next++) < parts.size();) {
        bytes.resize(parts[index].bytes);
        parts[index].fill(bytes);
        to.write_bytes(bytes, parts[index].first_byte);
        done += bytes.size();
        if (reports && on_progress) on_progress(done, plan.weight_bytes);
        if (reports) InterruptibleWaits::poll();
      }
    } catch (...) {
      next = parts.size();
      throw;
    }
  };
  std::vector<std::future<void>> helpers;
  while (helpers.size() + 1 < std::min(std::thread::hardware_concurrency(), kMostThreads))
    helpers.push_back(std::async(std::launch::async, work, false));
  work(true);
  for (std::future<void>& helper : helpers) helper.get();
  if (on_progress) on_progress(plan.weight_bytes, plan.weight_bytes);
}

}  // namespace reside::graph
