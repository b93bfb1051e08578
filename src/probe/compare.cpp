// The changes between two reports.
#include <algorithm>
#include <cmath>

#include "probe/tables.hpp"

namespace reside {
namespace {

/// A change must exceed both rows' spreads together, and what two quiet runs differ by.
ProbeChange::Kind judge(const ProbeRow& before, const ProbeRow& after) {
  using enum ProbeChange::Kind;
  if (before.status != after.status) return after.status == ProbeRow::Status::ok ? better : worse;
  constexpr double kLeastShare = 0.05;
  const double noise = std::max(before.high - before.low + after.high - after.low,
                                kLeastShare * std::max(before.median, after.median));
  if (std::abs(after.median - before.median) <= noise) return same;
  return (after.median > before.median) == (after.unit == "GB/s") ? better : worse;
}

}  // namespace

std::vector<ProbeChange> compare(const ProbeReport& before, const ProbeReport& after) {
  std::map<probing::Identity, const ProbeRow*> unmatched;
  for (const ProbeRow& row : before.rows) {
    if (row.status != ProbeRow::Status::skipped) unmatched[probing::identity(row)] = &row;
  }
  std::vector<ProbeChange> changes;
  for (const ProbeRow& row : after.rows) {
    if (row.status == ProbeRow::Status::skipped) continue;
    if (const auto old = unmatched.extract(probing::identity(row))) {
      changes.push_back({judge(*old.mapped(), row), *old.mapped(), row});
    } else {
      changes.push_back({ProbeChange::Kind::added, std::nullopt, row});
    }
  }
  for (const auto& [key, row] : unmatched)
    changes.push_back({ProbeChange::Kind::removed, *row, std::nullopt});
  return changes;
}

}  // namespace reside
