#include <algorithm>
#include <reside/sparse_arrays.hpp>
#include <utility>

#include "support/text.hpp"

namespace reside::sparse {

using detail::refuse;

Numbers::Numbers(const RawBuffer& buffer)
    : element_(buffer.element()), size_(buffer.size()), buffer_(buffer) {
  if (buffer.axes().size() != 1)
    refuse("a buffer for the solver has one axis, not {}", buffer.axes().size());
}

double Numbers::epsilon() const {
  return element_.scalar == Scalar::f32 ? std::numeric_limits<float>::epsilon()
                                        : std::numeric_limits<double>::epsilon();
}

void Numbers::require_values(const std::string& name) const {
  if (element_.scalar != Scalar::f32 && element_.scalar != Scalar::f64)
    refuse("{} must be of f32 or f64, not {}", name, to_string(element_));
}

void Numbers::require_indices(const std::string& name) const {
  using enum Scalar;
  const Scalar kind = element_.scalar;
  if (kind != i32 && kind != u32 && kind != i64 && kind != u64)
    refuse("{} must be integers of 32 or 64 bits, not {}", name, to_string(element_));
}

template <class To, class From>
std::vector<To> Numbers::read() const {
  std::vector<From> fetched(buffer_ ? size_ : 0);
  if (buffer_) buffer_->read_bytes(std::as_writable_bytes(std::span(fetched)));
  const From* first = buffer_ ? fetched.data() : static_cast<const From*>(data_);
  return {first, first + size_};
}

std::vector<double> Numbers::values() const {
  require_values("the values");
  return element_.bytes == 4 ? read<double, float>() : read<double, double>();
}

std::vector<std::int64_t> Numbers::indices() const {
  require_indices("the indices");
  // No index in range needs an unsigned type's highest bit.
  return element_.bytes == 4 ? read<std::int64_t, std::int32_t>()
                             : read<std::int64_t, std::int64_t>();
}

void Csr::require_fit() const {
  starts.require_indices("the rows' starts");
  columns.require_indices("the columns");
  values.require_values("the matrix's values");
  if (starts.size() == 0) refuse("the rows' starts are empty, and need one more than the rows");
  if (columns.size() != values.size())
    refuse("the matrix has {} columns' indices for {} values", columns.size(), values.size());
  if (starts.size() - 1 > kMaxRows || values.size() > kMaxEntries)
    refuse("the solver takes at most 100 million rows and 1,000 million entries");
}

Entries Csr::entries() const { return entries(0, starts.size() - 1); }

Entries Csr::entries(std::uint32_t first, std::uint32_t size) const {
  require_fit();
  const std::vector<std::int64_t> bounds = starts.indices();
  if (bounds.front() != 0 || std::cmp_not_equal(bounds.back(), values.size()) ||
      !std::ranges::is_sorted(bounds))
    refuse("the rows' starts must rise from 0 to the count of entries, {}", values.size());
  const auto rows = static_cast<std::uint32_t>(bounds.size() - 1);
  const std::vector<std::int64_t> places = columns.indices();
  const std::vector<double> numbers = values.values();
  Entries all{size, size, {}};
  all.items.reserve(numbers.size());
  for (std::uint32_t row = 0; row < rows; ++row) {
    for (std::int64_t at = bounds[row]; at < bounds[row + 1]; ++at) {
      if (places[at] < 0 || places[at] >= size)
        refuse("row {} has the column {}, and the matrix has {}, from 0", first + row, places[at],
               size);
      all.items.push_back({first + row, static_cast<std::uint32_t>(places[at]), numbers[at]});
    }
  }
  return all;
}

}  // namespace reside::sparse
