// A language model's time for a token, with random weights of published shapes.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <reside/checkpoint.hpp>

#include "common/timed.hpp"
#include "decode_peer.hpp"
#include "model_configs.hpp"
#include "rows.hpp"

namespace bench {
namespace {

using reside::Checkpoint;
using reside::Token;
using reside::graph::Decoder;
using Tokens = std::vector<Token>;

constexpr unsigned kNewTokens = 64;
constexpr std::size_t kShortContext = 128;
constexpr std::size_t kLongContext = 4096;

Tokens random_tokens(const Checkpoint& model, std::size_t count) {
  std::mt19937 random(std::random_device{}());
  Tokens tokens(count);
  for (Token& token : tokens) token = random() % model.info.vocabulary;
  return tokens;
}

/// A decoder whose sequences go on from the same prompts, again and again.
class Replay {
 public:
  Replay(const reside::Device& device, const Checkpoint& model, std::vector<Tokens> prompts,
         bool int8 = false)
      : decoder_(device, model.logits, {.context = 2 * kLongContext, .int8 = int8}),
        prompts_(std::move(prompts)) {
    for (unsigned i = 0; i < prompts_.size(); ++i) decoder_.read(i, prompts_[i]);
  }

  /// Microseconds for each new token of the first `count` sequences.
  double decode(unsigned count = 1) {
    std::vector<reside::graph::Continuation> batch;
    for (unsigned i = 0; i < count; ++i) {
      decoder_.truncate(i, prompts_[i].size() - 1);
      batch.push_back({i, prompts_[i].back(), kNewTokens});
    }
    reply_.clear();
    const auto keep = [&](unsigned place, Token token) {
      if (place == 0) reply_.push_back(token);
    };
    return examples::timed([&] { decoder_.generate(batch, {}, {}, keep); }).count() * 1e6 /
           (count * kNewTokens);
  }

  /// Microseconds for each token of the first prompt.
  double read() {
    decoder_.truncate(0, 0);
    return examples::timed([&] { decoder_.read(0, prompts_[0]); }).count() * 1e6 /
           static_cast<double>(prompts_[0].size());
  }

  /// The first sequence's latest.
  const Tokens& reply() const { return reply_; }
  std::size_t weight_bytes() const { return decoder_.weight_bytes(); }

  /// That each token's logit is within `slack` of the greatest. The logits' deviation is about 1,
  /// and the greatest is about 4 above a token's at random.
  void require_likeliest(Tokens reply, float slack, const char* whose) {
    if (reply.size() != kNewTokens) throw WrongResult(fmt::format("{} reply is cut short", whose));
    const std::size_t width = decoder_.vocabulary();
    reply.insert(reply.begin(), prompts_[0].back());
    std::vector<float> logits(reply.size() * width);
    decoder_.truncate(0, prompts_[0].size() - 1);
    decoder_.read(0, reply, logits);
    for (std::size_t i = 0; i < kNewTokens; ++i) {
      const auto row = std::span(logits).subspan(i * width, width);
      if (!(row[reply[i + 1]] >= std::ranges::max(row) - slack))
        throw WrongResult(fmt::format("{} token {} is not the likeliest", whose, i));
    }
  }

 private:
  Decoder decoder_;
  std::vector<Tokens> prompts_;
  Tokens reply_;
};

std::string bandwidth(std::size_t bytes, double microseconds) {
  const double rate = static_cast<double>(bytes) / microseconds * 1e6;
  return fmt::format("{} MB of weights at {:.0f} GB/s, {:.0f}% of the card's peak", bytes / 1000000,
                     rate / 1e9, 100 * rate / peak_bytes_a_second());
}

PeerModel for_peer(const Checkpoint& model) {
  const auto read = [&model](const std::string& name) {
    const reside::graph::Weight& weight = model.weights.at(name);
    std::vector<std::uint16_t> bits(weight.rows * weight.columns);
    weight.read(0, std::as_writable_bytes(std::span(bits)));
    return bits;
  };
  const reside::ModelInfo& info = model.info;
  return {info.width,      info.layers,      info.key_heads,
          info.head_width, info.vocabulary,  info.family == "qwen3",
          info.epsilon,    info.frequencies, read};
}

Row beside_graph(const std::string& name, const char* config, std::size_t context) {
  const auto measure = [=](const reside::Device& device) {
    const Checkpoint model = Checkpoint::random(config, std::random_device{}());
    const Tokens prompt = random_tokens(model, context);
    const GraphRun<Token> peer = decode_graph(for_peer(model), prompt, kNewTokens);
    Replay ours(device, model, {prompt});
    Figures figures =
        median_of_runs([&] { return Figures{ours.decode(), peer.seconds * 1e6 / kNewTokens}; });
    ours.require_likeliest(ours.reply(), 0, "our");
    ours.require_likeliest(peer.result, 0.02F, "the peer's");
    figures.details = {bandwidth(ours.weight_bytes(), figures.ours)};
    return figures;
  };
  return {name, "a kernel a phase, in a graph with PDL", "us", true, measure};
}

Figures with_int8(const reside::Device& device) {
  const Checkpoint model = Checkpoint::random(kLlama32_1B, std::random_device{}());
  const Tokens prompt = random_tokens(model, kShortContext);
  Replay rounded(device, model, {prompt}, true);
  Figures figures = median_of_runs([&] { return Figures{rounded.decode(), 0}; });
  figures.details = {bandwidth(rounded.weight_bytes(), figures.ours)};
  Replay whole(device, model, {prompt});
  figures.peer = median_of_runs([&] { return Figures{0, whole.decode()}; }).peer;
  whole.require_likeliest(rounded.reply(), 0.25F, "our");
  return figures;
}

/// `ours` must leave the first sequence able to give the reply that it gives alone.
Figures beside_one_sequence(const reside::Device& device, std::size_t length, unsigned sequences,
                            const std::function<double(Replay&)>& ours) {
  const Checkpoint model = Checkpoint::random(kLlama32_1B, std::random_device{}());
  std::vector<Tokens> prompts;
  while (prompts.size() < sequences) prompts.push_back(random_tokens(model, length));
  Replay replay(device, model, prompts);
  const double peer = median_of_runs([&] { return Figures{0, replay.decode()}; }).peer;
  const Tokens alone = replay.reply();
  const Figures figures = median_of_runs([&] { return Figures{ours(replay), peer}; });
  if (replay.reply() != alone) throw WrongResult("a reply in a batch differs from that alone");
  replay.require_likeliest(alone, 0, "our");
  return figures;
}

}  // namespace

std::vector<Row> decode_rows() {
  std::vector<Row> rows;
  for (const auto& [name, config] : {std::pair("decode_135m", kSmolLm2_135M),
                                     {"decode_600m", kQwen3_600M},
                                     {"decode_1b", kLlama32_1B}}) {
    rows.push_back(beside_graph(name, config, kShortContext));
    rows.push_back(beside_graph(fmt::format("{}_{}", name, kLongContext), config, kLongContext));
  }
  rows.push_back({"decode_1b_int8", "ours with bf16 weights", "us", true, with_int8});
  rows.push_back(
      {"decode_1b_batch8", "ours with one sequence", "us", true, [](const reside::Device& device) {
         return beside_one_sequence(device, kShortContext, 8,
                                    [](Replay& replay) { return replay.decode(8); });
       }});
  rows.push_back({"prefill_1b", "ours, decoding", "us", true, [](const reside::Device& device) {
                    return beside_one_sequence(device, 512, 1, &Replay::read);
                  }});
  return rows;
}

}  // namespace bench
