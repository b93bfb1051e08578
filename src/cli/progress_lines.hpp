// The lines in which reside-cg says how far a solve has come.
#pragma once

#include <fmt/format.h>

#include <ostream>
#include <reside/sparse.hpp>

namespace reside::cli {

/// Shows only what is new. A terminal's line is overwritten, and a log gets fewer.
class ProgressLines {
 public:
  ProgressLines(std::ostream& out, bool terminal) : out_(&out), terminal_(terminal) {}

  void operator()(sparse::Progress progress) {
    constexpr int kCallsPerLoggedLine = 4;
    if ((!terminal_ && ++calls_ < kCallsPerLoggedLine) || progress.iterations == shown_) return;
    *out_ << fmt::format("iteration {}, residual {:.2e} {}", progress.iterations,
                         progress.relative_residual, terminal_ ? '\r' : '\n');
    shown_ = progress.iterations;
    calls_ = 0;
  }

 private:
  std::ostream* out_;
  bool terminal_;
  std::uint64_t calls_ = 0;
  std::uint64_t shown_ = 0;
};

}  // namespace reside::cli
