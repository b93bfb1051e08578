// The sizes of sampling, which the host and the program agree on.
#pragma once

namespace reside::graph {

/// Rows that are sampled side by side. Further ones follow in turn.
constexpr unsigned kSampledRows = 8;

/// Top-k and top-p each find their threshold a digit at a time, with a histogram for each digit.
constexpr unsigned kDigitBits = 8;
constexpr unsigned kDigits = 3;
constexpr unsigned kBins = 1U << kDigitBits;

/// Of the workspace. They are zeros at a task's start, and again after each `sample`.
constexpr unsigned kSamplingWords = kSampledRows * 2 * kDigits * kBins;

/// Of Pass::work.
constexpr unsigned kSamplingWorkBytes = 8 * kBins;

}  // namespace reside::graph
