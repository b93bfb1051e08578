// The caller's own arrays, on the host or on a device, as the solver takes them.
#pragma once

#include <cstdint>
#include <optional>
#include <ranges>
#include <reside/buffer.hpp>
#include <reside/sparse_matrix.hpp>

namespace reside::sparse {

/// Refers to numbers, and copies none: a contiguous range on the host, or a buffer of one axis with
/// any stride. Values are float or double, and indices have 32 or 64 bits.
class Numbers {
 public:
  Numbers() = default;

  template <std::ranges::contiguous_range Range>
  Numbers(const Range& range)  // NOLINT(google-explicit-constructor)
      : element_(type_of<std::ranges::range_value_t<Range>>()),
        data_(std::ranges::data(range)),
        size_(std::ranges::size(range)) {}

  Numbers(const RawBuffer& buffer);  // NOLINT(google-explicit-constructor)

  std::size_t size() const { return size_; }
  Type element() const { return element_; }
  const std::optional<RawBuffer>& buffer() const { return buffer_; }

  /// Of the values' type.
  double epsilon() const;

  /// Each throws Error if the elements are of another kind. `name` is for that message.
  void require_values(const std::string& name) const;
  void require_indices(const std::string& name) const;

  /// Copies on the host.
  std::vector<double> values() const;
  std::vector<std::int64_t> indices() const;

 private:
  template <class To, class From>
  std::vector<To> read() const;

  Type element_ = type_of<double>();
  const void* data_ = nullptr;
  std::size_t size_ = 0;
  std::optional<RawBuffer> buffer_;
};

/// A square matrix in compressed sparse rows, with indices from 0, as Eigen, PETSc, SciPy and
/// cuSPARSE have it. A row's columns may be in any order, and repeated ones are added up.
struct Csr {
  /// Throws Error if the types or the lengths don't fit. It reads no element.
  void require_fit() const;

  /// Throws Error as that does, and for an index that is out of range or out of order.
  Entries entries() const;

  /// The same for the rows from `first` on, of a matrix with `size` rows.
  Entries entries(std::uint32_t first, std::uint32_t size) const;

  Numbers starts;  ///< Of each row, and then the count of entries.
  Numbers columns;
  Numbers values;
};

}  // namespace reside::sparse
