#include "graph/plan.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "support/text.hpp"

namespace reside::graph {
namespace {

constexpr unsigned kMostWords = 1U << 27;

/// More warps hide more latency, but only half as many have the registers for wide heads.
unsigned stream_warps(const std::vector<Operation>& operations) {
  const auto is_wide = [](const Operation& each) {
    return each.op == Op::attention && each.head_width > 64;
  };
  return std::ranges::any_of(operations, is_wide) ? 8 : 16;
}

bool are_siblings(const Phase& a, const Phase& b) {
  return a.kind == Phase::Kind::product && b.kind == a.kind && a.inputs == b.inputs;
}

/// The run of products around `index` that have the same input, and so run side by side.
std::pair<std::size_t, std::size_t> siblings(const std::vector<PlacedPhase>& phases,
                                             std::size_t index) {
  std::size_t first = index;
  std::size_t end = index + 1;
  while (first > 0 && are_siblings(phases[first - 1], phases[index])) --first;
  while (end < phases.size() && are_siblings(phases[end], phases[index])) ++end;
  return {first, end};
}

}  // namespace

Plan::Plan(const Tensor& logits, unsigned node_count, bool with_streams, bool int8)
    : operations(Operations::of(logits)->all),
      nodes(node_count),
      warps(with_streams ? stream_warps(operations) : 1),
      streams(with_streams) {
  for (Phase& phase : fuse(operations, Operations::id(logits)))
    phases.push_back({std::move(phase)});
  unsigned next_node = 0;
  for (std::size_t index = 0; index < phases.size(); ++index) {
    PlacedPhase& phase = phases[index];
    // Every layer then has the same nodes, so that the program can have a loop over them.
    const auto [first, end] = siblings(phases, index);
    if (index == first && end < phases.size() && phases[end].kind == Phase::Kind::attention)
      next_node = 0;
    phase.first_node = next_node;
    place_vectors(phase);
    if (phase.kind == Phase::Kind::product) {
      shape_product(index, int8);
      next_node = (next_node + phase.product.nodes()) % nodes;
    } else if (phase.kind == Phase::Kind::attention) {
      next_node = (next_node + attention_nodes(phase.attention)) % nodes;
      body_phases = index + 1;
      body_words = row_words;
    }
  }
  place_weights();
}

void Plan::shape_product(std::size_t index, bool int8) {
  const unsigned tile_rows = streams ? warps : kMostBlockRows;
  const auto tiles_of = [&](const Phase& phase) {
    return divide_up(operations[phase.result].width * std::bit_ceil(phase.products.size()),
                     tile_rows);
  };
  const PlacedPhase& phase = phases[index];
  const Weight& weight = operations[phase.products[0]].weight;
  const Operation* norm = phase.norms.empty() ? nullptr : &operations[phase.norms[0]];
  // Streams keep the memory busy from any nodes, so siblings share them out. A CPU's cores must
  // each take an even part.
  unsigned tiles = 0;
  const auto [first, end] = streams ? siblings(phases, index) : std::pair(index, index + 1);
  for (std::size_t other = first; other < end; ++other) tiles += tiles_of(phases[other]);
  const unsigned each = divide_up(tiles, nodes);
  const unsigned most = kMostBlockRows / tile_rows;
  const unsigned block_tiles = each <= most                          ? std::bit_ceil(each)
                               : each % most == 0 || each > 4 * most ? most
                                                                     : most / 2;
  phases[index].product = {.inputs = static_cast<unsigned>(weight.columns),
                           .outputs = static_cast<unsigned>(weight.rows),
                           .products = static_cast<unsigned>(std::bit_ceil(phase.products.size())),
                           .format = int8                         ? Format::int8
                                     : weight.type == Scalar::f32 ? Format::f32
                                     : weight.type == Scalar::f16 ? Format::f16
                                                                  : Format::bf16,
                           .norm = norm == nullptr            ? Norm::none
                                   : norm->op == Op::rms_norm ? Norm::rms
                                                              : Norm::layer,
                           .epsilon = norm == nullptr ? 0 : norm->number,
                           .tile_rows = tile_rows,
                           .tiles = block_tiles,
                           .node_blocks = divide_up(each, block_tiles),
                           .piece_steps = streams ? kScaleSteps : 0,
                           .chunk_steps = divide_up(weight.columns, kStep)};
}

unsigned Plan::add_constant(const Weight& vector) {
  const auto first = static_cast<unsigned>(constants.size());
  std::ranges::copy(read_floats(vector), std::back_inserter(constants));
  constants.resize(round_up(constants.size(), kStep));
  return first;
}

void Plan::place_vectors(PlacedPhase& phase) {
  const Operation& result = operations[phase.result];
  on_board[phase.result] = row_words;
  row_words += round_up(result.width, 32);
  for (const unsigned term : phase.terms) {
    if (operations[term].op == Op::constant && !constant_terms.contains(term))
      constant_terms[term] = add_constant(operations[term].weight);
    if (operations[term].op == Op::gather) tables[term] = 0;
  }
  std::vector<unsigned> parameters = phase.norms;
  if (phase.rotary) parameters.push_back(*phase.rotary);
  if (phase.kind == Phase::Kind::groups) parameters.push_back(phase.result);
  for (const unsigned id : parameters) {
    for (const Weight* vector : {&operations[id].weight, &operations[id].bias})
      if (vector->read) phase.constants.push_back(add_constant(*vector));
  }
  if (phase.kind == Phase::Kind::attention) {
    phase.attention = {result.width / result.head_width,
                       operations[phase.inputs[1]].width / result.head_width,
                       result.head_width,
                       phase.rotary.has_value(),
                       !phase.norms.empty(),
                       result.number,
                       phase.norms.empty() ? 0 : operations[phase.norms[0]].number};
    phase.cache_first =
        std::exchange(cache_words, cache_words + graph::cache_words(phase.attention));
    phase.span_first =
        std::exchange(span_words, span_words + round_up(graph::span_words(phase.attention), 32));
  }
  if (std::max<std::size_t>({row_words, cache_words, constants.size()}) > kMostWords)
    detail::refuse("a graph may have {} floats in its vectors, and as many in its constants",
                   kMostWords);
}

unsigned Plan::blocks_of(const PlacedPhase& phase, unsigned node) const {
  if (phase.kind != Phase::Kind::product) return 0;
  const ProductShape& shape = phase.product;
  const unsigned first = (node + nodes - phase.first_node) % nodes * shape.node_blocks;
  return first < shape.blocks() ? std::min(shape.blocks() - first, shape.node_blocks) : 0;
}

void Plan::place_weights() {
  const auto align = [&] { return weight_bytes = (weight_bytes + 1023) / 1024 * 1024; };
  for (PlacedPhase& phase : phases) phase.first_bytes.resize(nodes);
  for (unsigned node = 0; node < nodes; ++node) {
    streams_begin.push_back(align());
    for (PlacedPhase& phase : phases) {
      phase.first_bytes[node] = weight_bytes;
      if (const std::size_t blocks = blocks_of(phase, node))
        weight_bytes += blocks * phase.product.block_bytes();
    }
  }
  streams_end = weight_bytes;
  for (auto& [id, first] : tables) {
    const Weight& table = operations[id].weight;
    first = align();
    weight_bytes += table.rows * table.columns * bytes_of(table.type);
  }
}

}  // namespace reside::graph
