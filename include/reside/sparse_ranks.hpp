// A matrix of which each rank has consecutive rows, in the order of the ranks.
// docs/reference/ranks.md is the reference.
//
// Each function is as its namesake for a whole matrix. All ranks call it, and bad input on one
// makes all throw the same.
#pragma once

#include <reside/communicator.hpp>
#include <reside/sparse_arrays.hpp>

namespace reside::sparse {

/// The entries of a rank's rows. Their indices and the sizes are those of the whole matrix.
struct OwnEntries : Entries {
  Share own;
};

/// The rank's rows, whose columns count in the whole matrix.
OwnEntries own_entries(const Communicator& ranks, const Csr& rows);

// These give each rank an even share. All read the file, and each keeps only its own.
OwnEntries read_matrix_market(const Communicator& ranks, const std::string& path);
std::vector<double> read_vector(const Communicator& ranks, const std::string& path,
                                std::size_t size);
Matrix poisson_matrix(const Communicator& ranks, std::uint64_t side);

// A Matrix is then the rank's rows, with the whole one's columns.
bool is_symmetric(const Communicator& ranks, OwnEntries& entries);
Matrix symmetric_matrix(const Communicator& ranks, OwnEntries entries, const std::string& name,
                        double epsilon = std::numeric_limits<double>::epsilon());
Matrix general_matrix(const Communicator& ranks, OwnEntries entries, const std::string& name);

}  // namespace reside::sparse
