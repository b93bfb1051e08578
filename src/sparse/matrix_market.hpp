// Reading only some entries of a Matrix Market file.
#pragma once

#include <functional>
#include <reside/sparse_matrix.hpp>

namespace reside::sparse {

/// Given the matrix's rows and an entry as the file has it. An empty one keeps all.
using KeepEntry = std::function<bool(std::uint32_t, const Entry&)>;

Entries read_path(const std::string& path, bool may_be_plain, const KeepEntry& keep = {});

}  // namespace reside::sparse
