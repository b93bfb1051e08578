#include "graph/variant.hpp"

#include <algorithm>
#include <bit>

#include "graph/program/sampling_shape.hpp"

namespace reside::graph {
namespace {

/// An input that is larger than `input_bytes` comes in chunks, unless it is normalised.
ProductShape cut(ProductShape shape, unsigned rows, unsigned piece_bytes, unsigned input_bytes) {
  shape.piece_steps = shape.format == Format::int8 ? kScaleSteps : 1;
  while (shape.piece_steps < shape.steps() &&
         shape.piece_bytes(2 * shape.piece_steps) <= piece_bytes)
    shape.piece_steps *= 2;
  if (shape.piece_bytes(shape.steps()) <= piece_bytes) shape.piece_steps = shape.steps();
  const unsigned fitting = input_bytes / (4 * kStep * rows);
  if (shape.norm == Norm::none && shape.steps() > std::max(fitting, shape.piece_steps))
    shape.chunk_steps = std::max(fitting / shape.piece_steps, 1U) * shape.piece_steps;
  return shape;
}

/// Whether somewhat larger slots let each block be one piece.
bool all_are_short(const Plan& plan) {
  return std::ranges::all_of(plan.phases, [](const PlacedPhase& phase) {
    return phase.product.piece_bytes(phase.product.steps()) <= 48 << 10;
  });
}

/// Returns the most pieces that a node has.
unsigned list_pieces(const Plan& plan, Variant& variant) {
  unsigned most = 0;
  for (unsigned node = 0; node < plan.nodes; ++node) {
    Share share{plan.streams_begin[node], static_cast<unsigned>(variant.pieces.size()), 0, 0};
    for (std::size_t index = 0; plan.streams && index < plan.phases.size(); ++index) {
      const ProductShape& shape = variant.products[index];
      for (unsigned block = plan.blocks_of(plan.phases[index], node); block > 0; --block) {
        for (unsigned step = 0; step < shape.steps(); step += shape.piece_steps, ++share.pieces) {
          const unsigned bytes =
              shape.piece_bytes(std::min(shape.piece_steps, shape.steps() - step));
          variant.pieces.push_back(bytes / kPieceUnit);
          variant.slot_bytes = std::max(variant.slot_bytes, bytes);
        }
      }
      if (index < plan.body_phases) share.body_pieces = share.pieces;
    }
    variant.shares.push_back(share);
    most = std::max(most, share.pieces);
  }
  return most;
}

}  // namespace

std::optional<Variant> Variant::make(const Plan& plan, unsigned rows, std::size_t room) {
  // Many rows need the room for their inputs, and are bound by arithmetic and not by the stream.
  const unsigned piece_bytes = (rows >= 8 ? 17 : all_are_short(plan) ? 48 : 35) << 10;
  unsigned input_bytes = 64 << 10;
  for (const PlacedPhase& phase : plan.phases) {
    if (phase.product.norm != Norm::none)
      input_bytes = std::max(input_bytes, 4 * rows * phase.product.input_floats());
  }
  Variant variant;
  variant.rows = rows;
  variant.work_bytes = kSamplingWorkBytes;
  for (const PlacedPhase& phase : plan.phases) {
    ProductShape& shape = variant.products.emplace_back(phase.product);
    if (phase.kind == Phase::Kind::product) {
      if (plan.streams) shape = cut(shape, rows, piece_bytes, input_bytes);
      variant.work_bytes = std::max(variant.work_bytes, shape.work_bytes(rows));
    } else if (phase.kind == Phase::Kind::attention) {
      variant.work_bytes =
          std::max<unsigned>(variant.work_bytes, graph::work_bytes(phase.attention, rows));
    }
  }
  variant.work_bytes = round_up(variant.work_bytes, 128);
  variant.shared_bytes = kRowsBytes + variant.work_bytes + list_pieces(plan, variant);
  if (variant.shared_bytes > room) return std::nullopt;
  if (!plan.streams) return variant;

  constexpr unsigned kSlotExtra = 128;  // For a slot's share of the ring's own state.
  constexpr unsigned kMostSlots = 16;
  variant.slot_bytes = std::max(variant.slot_bytes, kPieceUnit);
  const unsigned each = variant.slot_bytes + kSlotExtra;
  variant.slots = std::min<std::size_t>((room - variant.shared_bytes) / each, kMostSlots);
  variant.shared_bytes += std::size_t{variant.slots} * each;
  return variant.slots >= 2 ? std::optional(variant) : std::nullopt;
}

}  // namespace reside::graph
