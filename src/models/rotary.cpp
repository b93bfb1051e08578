// The frequencies of rotary embedding. The C library's pow differs from host to host, so this uses
// only the operations that IEEE 754 rounds exactly.
#include <numbers>

#include "models/config.hpp"

namespace reside::models {
namespace {

double whole_power(double base, std::size_t exponent) {
  double result = 1;
  for (; exponent != 0; exponent /= 2, base *= base)
    if (exponent % 2 != 0) result *= base;
  return result;
}

/// Of a number that is 1 or more, by bisection.
double whole_root(double number, std::size_t degree) {
  double low = 1, high = number;
  for (;;) {
    const double middle = (low + high) / 2;
    if (middle == low || middle == high) return high;
    (whole_power(middle, degree) < number ? low : high) = middle;
  }
}

/// Slows the waves that are long beside the context of pretraining, and blends those between.
void scale_as_llama3(Settings& rope, std::size_t context, std::vector<float>& frequencies) {
  const double factor = rope.number("factor");
  const double low = rope.number("low_freq_factor");
  const double high = rope.number("high_freq_factor");
  if (high < low) rope.refuse("high_freq_factor", "it must not be below \"low_freq_factor\"");
  const auto original = static_cast<double>(rope.size("original_max_position_embeddings", context));
  for (float& frequency : frequencies) {
    const double turns = original * frequency / (2 * std::numbers::pi);
    const double kept = turns >= high ? 1 : turns <= low ? 0 : (turns - low) / (high - low);
    frequency = static_cast<float>(frequency * (kept + (1 - kept) / factor));
  }
}

}  // namespace

std::vector<float> rotary_frequencies(Settings& config, const ModelInfo& info) {
  // transformers 4 wrote rope_theta and rope_scaling, and 5 puts both in rope_parameters.
  const bool is_old = !config.value("rope_scaling").empty();
  if (is_old && !config.value("rope_parameters").empty())
    config.refuse("rope_scaling", "\"rope_parameters\" is there too. Keep one of them");
  config.ignore("rope_parameters");
  Settings rope = config.section(is_old ? "rope_scaling" : "rope_parameters");
  config.require("partial_rotary_factor", 1);
  rope.require("partial_rotary_factor", 1);

  const double theta = rope.number("rope_theta", config.number("rope_theta", 10000));
  if (theta < 1) config.refuse("rope_theta", "it must be 1 or more");
  std::vector<float> frequencies(info.head_width / 2);
  const double ratio = whole_root(theta, frequencies.size());
  for (std::size_t i = 0; i < frequencies.size(); ++i)
    frequencies[i] = 1 / static_cast<float>(whole_power(ratio, i));

  const std::string kind = rope.text("rope_type", rope.text("type", "default"));
  if (kind == "llama3") {
    scale_as_llama3(rope, info.context, frequencies);
  } else if (kind == "linear") {
    for (float& frequency : frequencies) frequency /= static_cast<float>(rope.number("factor"));
  } else if (kind != "default") {
    rope.refuse(rope.value("rope_type").is_null() ? "type" : "rope_type",
                "only default, linear and llama3 are implemented");
  }
  rope.finish();
  return frequencies;
}

}  // namespace reside::models
