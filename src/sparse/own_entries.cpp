#include <reside/sparse_ranks.hpp>

#include "sparse/checks.hpp"
#include "sparse/matrix_market.hpp"
#include "sparse/together.hpp"
#include "support/text.hpp"

namespace reside::sparse {
namespace {

bool are_all_empty(const Communicator& ranks, const OwnEntries& entries) {
  return bounds_of(ranks, entries.items.size()).back() == 0;
}

/// Adds to sorted entries what the checks of symmetry need: other ranks' in the own columns, and
/// the diagonals of their rows.
Entries with_opposites(const Communicator& ranks, const OwnEntries& entries) {
  const std::vector<std::uint64_t> bounds = bounds_of(ranks, entries.own.count);
  std::vector<std::vector<Entry>> wanted(ranks.size());
  const std::span<const Entry> items = entries.items;
  for (auto first = items.begin(), end = first; first != items.end(); first = end) {
    end = std::find_if(first, items.end(),
                       [&](const Entry& entry) { return entry.row != first->row; });
    const auto diagonal =
        std::find_if(first, end, [](const Entry& entry) { return entry.column == entry.row; });
    for (const Entry& entry : std::span(first, end)) {
      if (has(entries.own, entry.column)) continue;
      std::vector<Entry>& list = wanted[owner_in(bounds, entry.column)];
      if (diagonal != end && (list.empty() || list.back().row != entry.row))
        list.push_back(*diagonal);
      list.push_back(entry);
    }
  }
  Entries all{entries.rows, entries.columns, {}};
  std::vector<std::vector<Entry>> received = ranks.all_to_all(wanted);
  for (unsigned rank = 0; rank < ranks.size(); ++rank) {
    sort_and_add_up(received[rank]);
    const std::vector<Entry>& list = rank == ranks.rank() ? entries.items : received[rank];
    all.items.insert(all.items.end(), list.begin(), list.end());
  }
  return all;
}

Entries opposites_too(const Communicator& ranks, const OwnEntries& entries) {
  return telling_others(ranks, [&] { return with_opposites(ranks, entries); });
}

}  // namespace

OwnEntries own_entries(const Communicator& ranks, const Csr& rows) {
  together(ranks, [&] { rows.require_fit(); });
  const std::vector<std::uint64_t> bounds = bounds_of(ranks, rows.starts.size() - 1);
  if (bounds.back() > kMaxRows)
    throw SharedError("the solver takes at most 100 million rows, of all ranks together");
  OwnEntries made{{}, {bounds[ranks.rank()], rows.starts.size() - 1, bounds.back()}};
  together(ranks,
           [&] { static_cast<Entries&>(made) = rows.entries(made.own.first, made.own.total); });
  return made;
}

OwnEntries read_matrix_market(const Communicator& ranks, const std::string& path) {
  OwnEntries made{};
  const auto keep = [&](std::uint32_t rows, const Entry& entry) {
    if (made.own.total != rows) made.own = ranks.even_share(rows);
    return has(made.own, entry.row) || has(made.own, entry.column);
  };
  together(ranks, [&] { static_cast<Entries&>(made) = read_path(path, false, keep); });
  made.own = ranks.even_share(made.rows);
  std::erase_if(made.items, [&](const Entry& entry) { return !has(made.own, entry.row); });
  const std::vector<std::uint32_t> sizes = ranks.gather(made.rows);
  if (std::ranges::count(sizes, made.rows) != ranks.size())
    throw SharedError(fmt::format("{} is another file on some ranks", path));
  return made;
}

std::vector<double> read_vector(const Communicator& ranks, const std::string& path,
                                std::size_t size) {
  const Share own = ranks.even_share(size);
  const auto keep = [&](std::uint32_t /*rows*/, const Entry& entry) {
    return has(own, entry.row + entry.column);
  };
  std::vector<double> values;
  together(ranks, [&] { values = dense_part(read_path(path, true, keep), own, path); });
  return values;
}

Matrix poisson_matrix(const Communicator& ranks, std::uint64_t side) {
  Matrix rows;
  together(ranks, [&] { rows = poisson_rows(side, ranks.even_share(side * side)); });
  return rows;
}

bool is_symmetric(const Communicator& ranks, OwnEntries& entries) {
  if (entries.rows != entries.columns || are_all_empty(ranks, entries)) return false;
  sort_and_add_up(entries.items);
  return bounds_of(ranks, are_symmetric(opposites_too(ranks, entries), entries.own) ? 0 : 1)
             .back() == 0;
}

Matrix symmetric_matrix(const Communicator& ranks, OwnEntries entries, const std::string& name,
                        double epsilon) {
  together(ranks, [&, is_empty = are_all_empty(ranks, entries)] {
    sort_and_check(entries, is_empty, name);
  });
  const Entries all = opposites_too(ranks, entries);
  entries.items = {};
  together(ranks, [&] { require_symmetric(all, entries.own, name, epsilon); });
  together(ranks, [&] { require_positive_diagonal(all, entries.own, name); });
  together(ranks, [&] { require_positive_minors(all, entries.own, name); });
  Matrix rows;
  together(ranks, [&] { rows = compressed(all, entries.own, name); });
  return rows;
}

Matrix general_matrix(const Communicator& ranks, OwnEntries entries, const std::string& name) {
  Matrix rows;
  together(ranks, [&, is_empty = are_all_empty(ranks, entries)] {
    sort_and_check(entries, is_empty, name);
    rows = compressed(entries, entries.own, name);
  });
  return rows;
}

}  // namespace reside::sparse
