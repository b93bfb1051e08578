// A matrix's rows as the ranks work on them.
//
// The order of additions ties rows into groups, so a group goes to the rank that was given its
// first row. A rank then numbers what it needs in the matrix's order: ghosts of earlier ranks, its
// own rows, and ghosts of later ranks. With empty rows for the ghosts, that is a square matrix
// again.
#pragma once

#include "sparse/plan.hpp"
#include "sparse/together.hpp"

namespace reside::sparse {

/// All ranks call whatever takes a matrix or a vector.
class Spread {
 public:
  /// `given` has the rank's rows, with the whole matrix's columns. Its groups are those of a
  /// Slicing, or else 32 rows.
  Spread(Communicator ranks, const Matrix& given, bool is_sliced);

  const Communicator& ranks() const { return ranks_; }
  std::size_t total() const { return bounds_.back(); }

  /// The own rows, in the whole matrix and in this rank's numbering.
  Share own() const;
  unsigned first() const { return first_; }

  bool is_own(unsigned local) const { return local - first_ < own().count; }
  unsigned in_whole(unsigned local) const;
  unsigned owner_of(unsigned local) const { return owner_in(bounds_, in_whole(local)); }

  /// With its rows in this rank's numbering.
  const Slicing& slicing() const { return slicing_.value(); }

  /// The own rows that each rank has as ghosts, counted from the first.
  const std::vector<std::vector<unsigned>>& wanted() const { return wanted_; }
  const std::vector<unsigned>& ghosts() const { return ghosts_; }

  /// From what the caller has to this rank's numbering, and back.
  Matrix spread(const Matrix& given) const;
  std::vector<double> spread(const std::vector<double>& given) const;
  std::vector<double> collect(const std::vector<double>& local) const;

  void fill_ghosts(std::vector<double>& local) const;

 private:
  using Bounds = std::vector<std::uint64_t>;

  /// Each rank has the rows of `have`, whose items are `items[starts(row)...]`. It gets those from
  /// its bound in `want` to `beyond` past the next.
  template <class T, class Starts>
  std::vector<T> move(std::span<const T> items, const Bounds& have, const Starts& starts,
                      const Bounds& want, unsigned beyond = 0) const;

  std::vector<std::uint32_t> move_starts(const Matrix& given, const Bounds& want,
                                         unsigned beyond) const;

  /// Returns the rank's first row.
  std::uint64_t slice(const Matrix& given);

  Communicator ranks_;
  Bounds given_bounds_;
  Bounds bounds_;
  std::optional<Slicing> slicing_;
  std::vector<unsigned> ghosts_;  ///< In the whole matrix, ascending.
  unsigned first_ = 0;
  std::vector<std::vector<unsigned>> wanted_;
};

}  // namespace reside::sparse
