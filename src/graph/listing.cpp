#include "graph/listing.hpp"

#include <utility>

#include "support/text.hpp"

namespace reside::graph {
namespace {

struct Loop {
  std::size_t first = 0;
  std::size_t period = 1;
  std::size_t repeats = 1;
};

bool repeats_at(std::span<const Statement> all, std::size_t at, std::size_t period,
                bool is_second) {
  const Statement& before = all[at - period];
  if (all[at].text != before.text) return false;
  for (std::size_t i = 0; !is_second && i < before.numbers.size(); ++i) {
    if (all[at].numbers[i] - before.numbers[i] !=
        before.numbers[i] - all[at - 2 * period].numbers[i])
      return false;
  }
  return true;
}

/// The one that saves the most statements.
Loop find_loop(std::span<const Statement> all) {
  constexpr std::size_t kLongestPeriod = 64;
  Loop best;
  for (std::size_t period = 1; period <= kLongestPeriod; ++period) {
    for (std::size_t first = 0; first + 2 * period <= all.size(); ++first) {
      std::size_t end = first + period;
      while (end < all.size() && repeats_at(all, end, period, end < first + 2 * period)) ++end;
      const std::size_t repeats = (end - first) / period;
      if ((repeats - 1) * period > (best.repeats - 1) * best.period)
        best = {first, period, repeats};
      if (repeats > 3) first = end - 3 * period;
    }
  }
  return best;
}

std::string write(const Statement& statement, const Statement& next, const std::string& indent) {
  std::string text;
  bool is_mark = false;
  for (const std::string_view part : detail::split(statement.text, '@')) {
    if (std::exchange(is_mark, !is_mark)) {
      const std::size_t index = std::stoul(std::string(part));
      const std::int64_t stride = next.numbers[index] - statement.numbers[index];
      text += fmt::to_string(statement.numbers[index]);
      if (stride != 0)
        text += fmt::format(" {} {} * layer", stride < 0 ? '-' : '+', std::abs(stride));
    } else {
      text += part;
    }
  }
  std::string lines;
  for (const std::string_view line : detail::split(text, '\n'))
    lines += fmt::format("{}{}\n", indent, line);
  return lines;
}

}  // namespace

std::string write_statements(std::span<const Statement> statements, const std::string& indent) {
  const Loop loop = find_loop(statements);
  std::string text;
  if (loop.repeats == 1) {
    for (const Statement& statement : statements) text += write(statement, statement, indent);
    return text;
  }
  text = write_statements(statements.first(loop.first), indent);
  text += fmt::format("{0}RESIDE_NO_UNROLL\n{0}for (unsigned layer = 0; layer < {1}; ++layer) {{\n",
                      indent, loop.repeats);
  for (std::size_t i = loop.first; i < loop.first + loop.period; ++i)
    text += write(statements[i], statements[i + loop.period], indent + "  ");
  return text + indent + "}\n" +
         write_statements(statements.subspan(loop.first + loop.repeats * loop.period), indent);
}

}  // namespace reside::graph
