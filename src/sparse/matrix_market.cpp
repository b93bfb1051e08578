#include "sparse/matrix_market.hpp"

#include <charconv>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "sparse/gzip.hpp"
#include "sparse/line_reader.hpp"

namespace reside::sparse {
namespace {

enum class Symmetry { general, symmetric, skew };

struct Banner {
  bool vector = false;
  bool dense = false;
  bool pattern = false;
  Symmetry symmetry = Symmetry::general;
};

/// From the present line.
Banner read_banner(const LineReader& lines) {
  const std::vector<std::string_view>& words = lines.words();
  if ((words[0] != "%%matrixmarket" && words[0] != "%matrixmarket") || words.size() < 5) {
    lines.fail(
        "a Matrix Market file starts with a line such as \"%%MatrixMarket matrix coordinate real "
        "symmetric\". "
        "If this one is in UTF-16, or compressed and not named .gz, save it as plain text.");
  }
  const auto choose = [&](std::size_t position, std::initializer_list<std::string_view> choices) {
    if (std::ranges::find(choices, words[position]) == choices.end())
      lines.fail("the first line has \"{}\" where it needs one of: {}", words[position],
                 fmt::join(choices, ", "));
    return words[position];
  };
  if (words[3] == "complex")
    lines.fail("the values are complex, and only real, integer and pattern files can be solved");
  const std::string_view symmetry =
      choose(4, {"general", "symmetric", "skew-symmetric", "hermitian"});
  const Banner banner{choose(1, {"matrix", "vector"}) == "vector",
                      choose(2, {"coordinate", "array"}) == "array",
                      choose(3, {"real", "double", "integer", "pattern"}) == "pattern",
                      symmetry == "general"          ? Symmetry::general
                      : symmetry == "skew-symmetric" ? Symmetry::skew
                                                     : Symmetry::symmetric};
  if (banner.dense && banner.pattern) lines.fail("an array can't be a pattern");
  return banner;
}

/// Saturates, so that a number with too many digits fails the caller's own limit.
std::uint64_t read_count(const LineReader& lines, std::string_view word) {
  const std::string_view digits = word.substr(word.starts_with('+') ? 1 : 0);
  std::uint64_t count = UINT64_MAX;
  if (digits.empty() || std::from_chars(digits.data(), digits.data() + digits.size(), count).ptr !=
                            digits.data() + digits.size()) {
    lines.fail("\"{}\" is not a size or an index, which is a whole number with no sign", word);
  }
  return count;
}

double read_value(const LineReader& lines, std::string_view word) {
  std::string text(word);
  if (text.find('x') == std::string::npos)
    std::ranges::replace(text, 'd', 'e');  // Fortran writes 1.5D+02.
  char* end = nullptr;
  const double value = std::strtod(text.c_str(), &end);
  if (end != text.c_str() + text.size()) lines.fail("\"{}\" is not a number such as -1.5e3", word);
  return value;
}

/// Sets the shape, and returns how many lines of entries follow.
std::uint64_t read_size(LineReader& lines, const Banner& banner, Entries& entries) {
  if (!lines.next()) lines.fail("the file is cut short before the line that gives its size");
  const std::vector<std::string_view>& words = lines.words();
  if (words.size() != (banner.vector ? 1U : 2U) + (banner.dense ? 0U : 1U)) {
    lines.fail("the size line must be: ROWS{}{}", banner.vector ? "" : " COLUMNS",
               banner.dense ? "" : " ENTRIES");
  }
  const std::uint64_t rows = read_count(lines, words[0]);
  const std::uint64_t columns = banner.vector ? 1 : read_count(lines, words[1]);
  if (std::max(rows, columns) > kMaxRows)
    lines.fail("the matrix is too large: its size is {}, and the limit is {} rows and columns",
               fmt::join(words, " "), kMaxRows);
  if (banner.symmetry != Symmetry::general && rows != columns)
    lines.fail(
        "the matrix is rectangular ({} x {}), so it can't have the symmetry that its first line "
        "claims",
        rows, columns);
  const std::uint64_t below = rows * (rows - 1) / 2;
  const std::uint64_t count = !banner.dense ? read_count(lines, words.back())
                              : banner.symmetry == Symmetry::general ? rows * columns
                              : banner.symmetry == Symmetry::skew    ? below
                                                                     : below + rows;
  if (count > kMaxEntries)
    lines.fail("the matrix is too large: its size is {}, and the limit is {} entries",
               fmt::join(words, " "), kMaxEntries);
  entries.rows = rows;
  entries.columns = columns;
  return count;
}

std::uint32_t read_index(const LineReader& lines, std::string_view word, std::uint32_t size) {
  const std::uint64_t index = read_count(lines, word);
  if (index < 1 || index > size)
    lines.fail("the index {} is outside the matrix, whose indices run from 1 to {}", word, size);
  return index - 1;
}

bool comes_before(const Entry& a, const Entry& b) {
  return std::pair(a.row, a.column) < std::pair(b.row, b.column);
}

/// A symmetric file may use either triangle. With a pair in both, it isn't clear whether to add
/// them.
void refuse_both_triangles(const std::vector<Entry>& stored, const std::string& name) {
  std::vector<Entry> upper;
  std::ranges::copy_if(stored, std::back_inserter(upper),
                       [](const Entry& entry) { return entry.row < entry.column; });
  std::ranges::sort(upper, comes_before);
  for (const Entry& entry : stored) {
    if (std::ranges::binary_search(upper, Entry{entry.column, entry.row, 0}, comes_before)) {
      refuse(
          "{0}: its first line says that only one triangle is stored, but it has both ({1}, {2}) "
          "and ({2}, {1}). "
          "If it stores both, end that line with \"general\".",
          name, entry.row + 1, entry.column + 1);
    }
  }
}

void mirror(Entries& entries, Symmetry symmetry) {
  std::vector<Entry>& items = entries.items;
  const std::size_t stored = items.size();
  items.reserve(2 * stored);
  for (std::size_t i = 0; i < stored; ++i) {
    const Entry entry = items[i];
    if (entry.row != entry.column)
      items.push_back(
          {entry.column, entry.row, symmetry == Symmetry::skew ? -entry.value : entry.value});
  }
}

Entries read_entries(LineReader& lines, const std::string& name, const KeepEntry& keep) {
  const Banner banner = read_banner(lines);
  Entries entries;
  const std::uint64_t count = read_size(lines, banner, entries);
  const std::size_t indices = banner.dense ? 0 : banner.vector ? 1 : 2;
  const std::size_t width = indices + (banner.pattern ? 0 : 1);
  const auto first_row = [&](std::uint32_t column) {
    return banner.symmetry == Symmetry::general ? 0
           : banner.symmetry == Symmetry::skew  ? column + 1
                                                : column;
  };

  // Memory follows the entries that are really there, never the size that the file claims.
  Entry entry{first_row(0), 0, 1};
  for (std::uint64_t done = 0; done < count; ++done) {
    if (!lines.next())
      lines.fail("the file is cut short: it has {} of the {} entries that it announces", done,
                 count);
    const std::vector<std::string_view>& words = lines.words();
    if (words.size() != width) {
      lines.fail("an entry has {} numbers, and this line has {}{}", width, words.size(),
                 words.size() < width ? ". Is the file cut short?" : "");
    }
    if (indices > 0) entry.row = read_index(lines, words[0], entries.rows);
    if (indices > 1) entry.column = read_index(lines, words[1], entries.columns);
    if (!banner.pattern) entry.value = read_value(lines, words.back());
    if ((!banner.dense || entry.value != 0 || std::signbit(entry.value)) &&
        (!keep || keep(entries.rows, entry)))
      entries.items.push_back(entry);
    if (banner.dense && ++entry.row == entries.rows) entry.row = first_row(++entry.column);
  }
  if (lines.next())
    lines.fail("the file goes on after the {} entries that it announces. Correct its size line.",
               count);
  if (banner.symmetry != Symmetry::general) {
    refuse_both_triangles(entries.items, name);
    mirror(entries, banner.symmetry);
  }
  return entries;
}

/// Numbers with spaces, commas or line ends between them. A # starts a comment.
Entries read_numbers(LineReader& lines, const KeepEntry& keep) {
  Entries column{0, 1, {}};
  do {
    for (const std::string_view word : lines.words()) {
      if (word.starts_with('#')) break;
      for (const std::string_view number : detail::split(word, ',')) {
        if (column.rows == kMaxRows) lines.fail("it has more than {} numbers", kMaxRows);
        if (number.empty()) continue;
        const Entry entry{column.rows++, 0, read_value(lines, number)};
        if (!keep || keep(column.rows, entry)) column.items.push_back(entry);
      }
    }
  } while (lines.next());
  return column;
}

Entries read_stream(std::istream& in, const std::string& name, bool may_be_plain,
                    const KeepEntry& keep = {}) {
  LineReader lines(in, name);
  if (!lines.next(false)) lines.fail("the file is empty");
  return may_be_plain && !lines.words()[0].starts_with('%') ? read_numbers(lines, keep)
                                                            : read_entries(lines, name, keep);
}

}  // namespace

Entries read_path(const std::string& path, bool may_be_plain, const KeepEntry& keep) {
  if (std::filesystem::is_directory(path)) refuse("cannot read {}: it is a folder", path);
  if (detail::lower_case(path).ends_with(".gz")) {
    GzipFile file(path);
    std::istream in(&file);
    return read_stream(in, path, may_be_plain, keep);
  }
  std::ifstream in(path, std::ios::binary);
  if (!in) refuse("cannot read {}: {}", path, std::strerror(errno));
  return read_stream(in, path, may_be_plain, keep);
}

Entries read_matrix_market(std::istream& in, const std::string& name) {
  return read_stream(in, name, false);
}

Entries read_matrix_market(const std::string& path) { return read_path(path, false); }

std::vector<double> read_vector(const std::string& path, std::size_t size) {
  return dense_vector(read_path(path, true), size, path);
}

std::string format_matrix_market(std::span<const double> column) {
  return fmt::format("%%MatrixMarket matrix array real general\n{} 1\n{}\n", column.size(),
                     fmt::join(column, "\n"));
}

}  // namespace reside::sparse
