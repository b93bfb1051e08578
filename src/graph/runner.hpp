// A plan on its device: its weights, its caches, and a mesh for each number of rows that is used.
#pragma once

#include <reside/decoder.hpp>

#include "graph/variant.hpp"

namespace reside::graph {

class Runner {
 public:
  Runner(const Device& device, const Tensor& logits, const DecoderOptions& options);

  const Plan& plan() const { return plan_; }

  /// The most that a pass can have on this device. It is a power of two.
  unsigned most_rows() const { return variants_.back().rows; }
  std::string source() const;

  /// The address of a cache with room for `length` tokens, which has what it had before.
  std::uint64_t cache(unsigned sequence, std::size_t length);

  /// Runs a job of at most `passes` passes, and calls `watch` now and then, and at its end. If that
  /// or the wait throws, it first ends the task. `logits` may be empty.
  void run(unsigned rows, const Job& job, std::size_t passes, std::span<const Token> tokens,
           std::span<float> logits, const std::function<void(const MeshView&)>& watch);

 private:
  struct Loaded {
    Mesh mesh;
    Buffer<Share> shares;
    Buffer<unsigned char> pieces;
  };

  Loaded& loaded(unsigned rows);
  void await(const Ticket& ticket, const MeshView& view,
             const std::function<void(const MeshView&)>& watch) const;

  Device device_;
  Plan plan_;
  std::vector<Variant> variants_;  ///< For 1, 2, 4, ... rows.
  RawBuffer weights_;
  Buffer<float> constants_;
  Buffer<unsigned> board_;
  Buffer<std::uint64_t> workspace_;
  Buffer<Job> job_;
  std::vector<Buffer<unsigned>> caches_;
  std::map<unsigned, Loaded> loaded_;
  unsigned latest_rows_ = 0;
};

}  // namespace reside::graph
