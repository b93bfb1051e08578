// A kernel for each of a layer's five phases, with all of a run's tokens in one graph.
#include <cmath>
#include <future>

#include "decode_kernels.cuh"
#include "decode_peer.hpp"

namespace bench {
namespace decode {
namespace {

using Token = unsigned;
using Names = std::vector<std::string>;
using Bits = std::vector<std::uint16_t>;

/// The matrices one after another, or with a row's width, row by row in turn.
Bits joined(const PeerModel& model, const std::string& prefix, const Names& names,
            std::size_t row = 0) {
  std::vector<Bits> parts;
  for (const std::string& name : names) parts.push_back(model.weight(prefix + name + ".weight"));
  Bits all;
  for (std::size_t at = 0; at < (row == 0 ? 1 : parts[0].size());
       at += std::max<std::size_t>(row, 1)) {
    for (const Bits& part : parts)
      all.insert(all.end(), &part[at], &part[at] + (row == 0 ? part.size() : row));
  }
  return all;
}

std::vector<float> widened(const Bits& values) {
  std::vector<float> all;
  for (const std::uint16_t bits : values) all.push_back(__nv_bfloat16(__nv_bfloat16_raw{bits}));
  return all;
}

struct Layer {
  Layer(const PeerModel& model, const std::string& name, std::size_t context)
      : qkv(joined(model, name + "self_attn.", {"q_proj", "k_proj", "v_proj"})),
        out(joined(model, name + "self_attn.", {"o_proj"})),
        up(joined(model, name + "mlp.", {"gate_proj", "up_proj"}, model.width)),
        down(joined(model, name + "mlp.", {"down_proj"})),
        cache(2 * context * model.key_heads * model.head_width),
        gains(widened(joined(model, name, {"input_layernorm", "post_attention_layernorm"}))),
        head_gains(widened(joined(model, name + "self_attn.",
                                  model.normed_heads ? Names{"q_norm", "k_norm"} : Names{}))) {}

  DeviceArray<std::uint16_t> qkv, out, up, down, cache;
  DeviceArray<float> gains, head_gains;
};

struct Tuning {
  unsigned prefetch_bytes;
  unsigned wide_blocks;  ///< For each multiprocessor, in the two phases with the most rows.
};

template <unsigned Width, unsigned Heads, unsigned HeadWidth, unsigned Inner>
class Model {
 public:
  Model(const PeerModel& model, unsigned context)
      : info_(model),
        context_(context),
        table_(joined(model, "model.", {"embed_tokens"})),
        gain_(widened(joined(model, "model.", {"norm"}))),
        turns_(turns(model.frequencies, context)),
        choices_(context + 1) {
    check(cudaDeviceGetAttribute(&multiprocessors_, cudaDevAttrMultiProcessorCount, 0));
    std::vector<std::future<Layer>> made;
    for (std::size_t i = 0; i < info_.layers; ++i) {
      made.push_back(std::async(std::launch::async, [&model, i, context] {
        return Layer(model, "model.layers." + std::to_string(i) + ".", context);
      }));
    }
    for (auto& layer : made) layers_.push_back(layer.get());
  }

  GraphRun<Token> run(const std::vector<Token>& prompt) {
    std::vector<Choice> start(context_ + 1);
    std::transform(prompt.begin(), prompt.end(), start.begin(), [](Token token) { return ~token; });
    choices_.upload(start.data());
    const auto last = static_cast<unsigned>(prompt.size() - 1);
    for (unsigned position = 0; position < last; ++position) enqueue_layers(position, {0, 1});
    check(cudaDeviceSynchronize());

    const auto drawn = [&] {
      const std::vector<Choice> all = choices_.download();
      std::vector<Token> tokens;
      for (unsigned i = last + 1; i <= context_; ++i) tokens.push_back(~static_cast<Token>(all[i]));
      return tokens;
    };
    GraphRun<Token> best;
    for (const Tuning tuning : {Tuning{0, 1}, {0, 2}, {8192, 1}, {16384, 1}}) {
      const auto enqueue = [&] {
        for (unsigned position = last; position < context_; ++position) {
          enqueue_layers(position, tuning);
          Product head = product(table_, info_.vocabulary, gain_.get(), x_, x_);
          head.choice = choices_.get() + position + 1;
          launch_overlapped(multiply<Width, Step::head>, 2 * multiprocessors_, kThreads, head);
        }
      };
      try_graph(best, [&] { choices_.upload(start.data()); }, enqueue, drawn);
    }
    return best;
  }

 private:
  static std::vector<float2> turns(const std::vector<float>& frequencies, unsigned context) {
    std::vector<float2> all;
    for (unsigned position = 0; position < context; ++position) {
      for (const float frequency : frequencies) {
        const float angle = static_cast<float>(position) * frequency;
        all.push_back({std::cos(angle), std::sin(angle)});
      }
    }
    return all;
  }

  Product product(const DeviceArray<std::uint16_t>& weights, std::size_t rows, const float* gain,
                  const DeviceArray<float>& in, const DeviceArray<float>& out) const {
    return {reinterpret_cast<const uint4*>(weights.get()),
            static_cast<unsigned>(rows),
            gain,
            in.get(),
            out.get(),
            info_.epsilon};
  }

  void enqueue_layers(unsigned position, Tuning tuning) const {
    const auto launch = [&](void (*kernel)(Product), Product what, unsigned blocks = 1) {
      what.prefetch_bytes = tuning.prefetch_bytes;
      what.table = reinterpret_cast<const uint2*>(table_.get());
      what.choice = choices_.get() + position;
      what.embedded = x_.get();
      launch_overlapped(kernel, blocks * multiprocessors_, kThreads, what);
    };
    for (const Layer& layer : layers_) {
      launch(
          &layer == layers_.data() ? multiply<Width, Step::first_qkv> : multiply<Width, Step::qkv>,
          product(layer.qkv, (Heads + 2 * info_.key_heads) * HeadWidth, layer.gains.get(), x_,
                  qkv_));
      const Attention attention{qkv_.get(),
                                info_.normed_heads ? layer.head_gains.get() : nullptr,
                                turns_.get() + position * HeadWidth / 2,
                                layer.cache.get(),
                                heads_.get(),
                                parts_.get(),
                                static_cast<unsigned>(info_.key_heads),
                                context_,
                                position,
                                info_.epsilon};
      launch_overlapped(attend<HeadWidth>, {Heads, position / kSpan + 1}, kThreads, attention);
      if (position >= kSpan)
        launch_overlapped(join_spans<HeadWidth>, {Heads, HeadWidth / kWarps}, kThreads, attention);
      launch(multiply<Heads * HeadWidth, Step::residual>,
             product(layer.out, Width, nullptr, heads_, x_));
      launch(multiply<Width, Step::gated>,
             product(layer.up, 2 * Inner, layer.gains.get() + Width, x_, inner_),
             tuning.wide_blocks);
      launch(multiply<Inner, Step::residual>, product(layer.down, Width, nullptr, inner_, x_));
    }
  }

  const PeerModel& info_;
  unsigned context_;
  int multiprocessors_ = 0;
  DeviceArray<std::uint16_t> table_;
  DeviceArray<float> gain_;
  DeviceArray<float2> turns_;
  DeviceArray<Choice> choices_;
  DeviceArray<float> x_{Width}, qkv_{3 * Heads * HeadWidth}, heads_{Heads * HeadWidth},
      inner_{Inner};
  DeviceArray<float> parts_{32 * Heads * (HeadWidth + 2)};
  std::vector<Layer> layers_;
};

}  // namespace
}  // namespace decode

GraphRun<unsigned> decode_graph(const PeerModel& model, const std::vector<unsigned>& prompt,
                                unsigned count) {
  const auto context = static_cast<unsigned>(prompt.size() - 1 + count);
  if (model.width == 576) return decode::Model<576, 9, 64, 1536>(model, context).run(prompt);
  if (model.width == 1024) return decode::Model<1024, 16, 128, 3072>(model, context).run(prompt);
  return decode::Model<2048, 32, 64, 8192>(model, context).run(prompt);
}

double peak_bytes_a_second() {
  int kilohertz = 0;
  int bits = 0;
  check(cudaDeviceGetAttribute(&kilohertz, cudaDevAttrMemoryClockRate, 0));
  check(cudaDeviceGetAttribute(&bits, cudaDevAttrGlobalMemoryBusWidth, 0));
  return 2e3 * kilohertz * bits / 8;
}

}  // namespace bench
