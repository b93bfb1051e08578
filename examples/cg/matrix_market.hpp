// Reading and writing the Matrix Market format. Bad input throws reside::Error.
#pragma once

#include <cstdint>
#include <istream>
#include <span>
#include <string>
#include <vector>

namespace cg {

constexpr std::uint64_t kMaxRows = 100'000'000;
constexpr std::uint64_t kMaxEntries = 1'000'000'000;

struct Entry {
  std::uint32_t row;  ///< From 0.
  std::uint32_t column;
  double value;
};

/// In the file's order, with its symmetry written out. Repeated entries are to be added up.
struct Entries {
  std::uint32_t rows = 0;
  std::uint32_t columns = 0;
  std::vector<Entry> items;
};

/// Reads a real, integer or pattern matrix or vector. `name` is for messages.
Entries read_matrix_market(std::istream& in, const std::string& name);
Entries read_matrix_market(const std::string& path);

/// One column as an array, which reads back to the same bits.
std::string format_matrix_market(std::span<const double> column);

}  // namespace cg
