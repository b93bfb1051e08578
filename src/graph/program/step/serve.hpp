// The task of a step's program: a pass for each request in the mailbox, or for each item of
// buffers.
#pragma once

#include "phases.hpp"

namespace reside::graph::step {

/// Copies a pass's part of an input's buffer to the board.
template <class T>
RESIDE_DEVICE void read_input(const Pass& pass, unsigned port, unsigned size, unsigned first) {
  const T* const from = bit_cast<const T*>(pass.addresses[port]) + size_t{pass.number} * size;
  for (const unsigned i : pass.grid.range(size)) pass.send(first + i, from[i]);
}

/// Node 0 copies a request to the board, and follows it with 0. If there is to be none, it sends
/// `no_request`. Its leader decides, and never gives up on a request whose command it has seen.
template <unsigned Words>
RESIDE_DEVICE void forward_request(const Pass& pass, unsigned polls, unsigned no_request) {
  constexpr unsigned kThreads = 32 * RESIDE_WARPS;
  constexpr unsigned kEach = divide_up(Words, kThreads);
  constexpr unsigned kAtOnce = kEach < 8 ? kEach : 8;
  Node& node = pass.node();
  const View view = pass.grid.view();
  const auto is_fresh = [&](uint64_t word) { return word >> 32 == pass.board.round(); };
  // Before the request only the command is polled, unless all of it fits in one read.
  const bool polls_early = node.leader() || (kEach == 1 && node.thread() < Words);
  uint64_t own = 0;
  for (unsigned command = ~0U; command != kGo;) {
    if (polls_early && !is_fresh(own)) {
      own = view.get<uint64_t>(8 * node.thread());
      if (is_fresh(own) && !node.leader())
        pass.board.send(node.thread(), static_cast<unsigned>(own));
    }
    command = is_fresh(own) ? static_cast<unsigned>(own) : --polls == 0 ? kStop : ~0U;
    if (node.leader() && command != ~0U) pass.board.send(0, command == kGo ? 0 : no_request);
    command = node.broadcast(command, 0);
    if (command == kStop) return;
  }
  if (polls_early && is_fresh(own) && kEach == 1) return;
  for (unsigned first = node.thread(); first < Words; first += kAtOnce * kThreads) {
    Array<uint64_t, kAtOnce> words;
    RESIDE_UNROLL
    for (unsigned i = 0; i < kAtOnce; ++i)
      words[i] = view.get<uint64_t>(8 * min(first + i * kThreads, Words - 1));
    RESIDE_UNROLL
    for (unsigned i = 0; i < kAtOnce; ++i) {
      const unsigned index = first + i * kThreads;
      if (index == 0 || index >= Words) continue;
      while (!is_fresh(words[i])) words[i] = view.get<uint64_t>(8 * index);
      pass.board.send(index, static_cast<unsigned>(words[i]));
    }
  }
}

/// Whether there is a request. An earlier task may have left its own answer for the same round.
template <unsigned Words>
RESIDE_DEVICE bool await_request(const Pass& pass, unsigned polls) {
  Node& node = pass.node();
  const unsigned no_request = static_cast<unsigned>(pass.grid.ticket()) | 1U << 31;
  if (node.index() == 0) forward_request<Words>(pass, polls, no_request);
  unsigned answer = 1;
  if (node.leader())
    node.wait_until([&] {
      const WideBoard::Pending word = pass.board.request(0);
      answer = static_cast<unsigned>(word.word);
      return pass.board.has_arrived(word) && (answer == 0 || answer == no_request);
    });
  return node.broadcast(answer, 0) == 0;
}

/// `Net` is generated. `images` begins with the word at which each node's own begins. That has the
/// number of its phases, their records and then its weights.
template <class Net>
RESIDE_DEVICE void serve(Grid& grid, const Order& order, Span<const unsigned> images,
                         Span<unsigned> memory, Span<uint64_t> board) {
  Node& node = grid.node();
  const Span<unsigned> kept = node.kept<unsigned>(Net::kKeptWords);
  const Span<uint64_t> addresses = node.shared<uint64_t>(Net::kPorts);
  Pass pass{grid,
            WideBoard(node, board, order.round),
            memory.data(),
            node.shared<float>(Net::kWorkFloats, round_up(8 * Net::kPorts, 128)).data(),
            &images[images[node.index()]],
            kept.data(),
            order.polls == 0 ? addresses.data() : nullptr};
  if (order.load != 0)
    for (const unsigned i : node.range(kept.size())) kept[i] = pass.image[i];
  if (order.polls == 0)
    for (const unsigned i : node.range(Net::kPorts))
      addresses[i] = grid.view().get<uint64_t>(8 * (Net::kAddresses + i));
  node.sync();

  for (unsigned copy = order.copy; pass.number < order.passes; ++pass.number) {
    pass.state = copy * Net::kStateWords;
    copy = next_copy(copy, order.polls == 0 ? order.copy : copy);
    pass.next_state = copy * Net::kStateWords;
    if (order.polls == 0) {
      Net::read_inputs(pass);
    } else if (!await_request<Net::kRequestWords>(pass, order.polls)) {
      break;
    }
    const unsigned* record = Net::kKeptWords != 0 ? pass.kept : pass.image;
    RESIDE_NO_UNROLL
    for (unsigned left = *record++; left != 0; --left) {
      node.renew();
      record += Net::run_phase(pass, record);
    }
    grid.sync();
    if (Net::kConfirmation != 0 && order.polls != 0 && grid.leader())
      grid.view().set(8 * Net::kConfirmation, uint64_t{pass.board.round()} << 32);
    pass.board.next();
  }
}

}  // namespace reside::graph::step
