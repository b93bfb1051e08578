// Runs a graph that takes tokens to logits, over sequences that keep their caches.
#pragma once

#include <reside/device.hpp>
#include <reside/graph.hpp>

namespace reside::graph {

using Token = std::uint32_t;

constexpr unsigned kMaxSequences = 8;

struct DecoderOptions {
  std::size_t context = 2048;  ///< The most tokens in a sequence. Caches grow only as they fill.
  std::optional<unsigned> nodes{};

  /// Rounds the products' weights to 8 bits, with a scale for each 32 of them.
  bool int8 = false;

  /// Whether the weights stream through shared memory, which by default they do on a GPU that has
  /// enough of it. The bits are the same.
  std::optional<bool> streams{};

  /// Called on the constructor's thread. What it throws ends the load.
  std::function<void(std::size_t bytes, std::size_t of)> on_progress{};
};

/// A draw depends on the logits, the seed and the position alone.
struct Sampling {
  float temperature = 0;  ///< 0 takes the largest logit, and the first of equal ones.
  unsigned top_k = 0;     ///< 0 keeps all.
  float top_p = 1;
  std::uint64_t seed = 0;
};

/// A sequence to go on with.
struct Continuation {
  unsigned sequence = 0;
  Token token = 0;  ///< The next one for it to read.
  std::size_t max_new_tokens = 0;
};

/// Logits have the same bits on every device, for any nodes, whether a token is read or generated,
/// and whatever else is in a batch. One thread at a time may use it. A call throws Error, and
/// changes nothing, for a token outside the vocabulary or a sequence that would pass the context.
class Decoder {
 public:
  /// Throws Error if the weights don't fit on the device. It is done with them when it returns.
  Decoder(const Device& device, const Tensor& logits, const DecoderOptions& options = {});
  Decoder(Decoder&&) noexcept;
  Decoder& operator=(Decoder&&) noexcept;
  ~Decoder();

  std::size_t vocabulary() const;

  /// How many tokens the sequence has read.
  std::size_t length(unsigned sequence) const;

  /// Forgets all but its first `length` tokens.
  void truncate(unsigned sequence, std::size_t length);

  /// Appends tokens, many for each pass over the weights. `logits` is empty, or gets a row for
  /// each.
  void read(unsigned sequence, std::span<const Token> tokens, std::span<float> logits = {});

  /// Each sequence reads its token, draws the next and reads that, until it has drawn its most or
  /// one of `stop`. The last that it draws is not read. The loop stays on the device, and
  /// `on_token(place in the batch, token)` is called on this thread as they come. If that or an
  /// InterruptibleWaits throws, the loop ends, and each sequence is as if the last token that was
  /// handed over had been its last.
  void generate(std::span<const Continuation> batch, const Sampling& sampling,
                std::span<const Token> stop, const std::function<void(unsigned, Token)>& on_token);

  /// Of all that a pass reads from the device's memory, without the caches.
  std::size_t weight_bytes() const;

  /// The program for passes of one token.
  std::string source() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace reside::graph
