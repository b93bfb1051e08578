#include "models/transposer.hpp"

#include <algorithm>
#include <cstring>
#include <list>
#include <mutex>

namespace reside::models {
namespace {

constexpr std::size_t kPanelColumns = 128;
constexpr std::size_t kKeptPanels = 8;

struct Matrix {
  Elements elements;
  std::size_t rows;
  std::size_t columns;
};

/// Columns from `first` on, each one contiguous.
template <class Word>
std::vector<std::byte> read_panel(const Matrix& matrix, std::size_t first) {
  const std::size_t count = std::min(kPanelColumns, matrix.columns - first);
  std::vector<std::byte> panel(count * matrix.rows * sizeof(Word));
  // Rows come in tiles, so that each line of the panel is written once.
  constexpr std::size_t kTileRows = 32;
  Word tile[kTileRows][kPanelColumns];
  for (std::size_t top = 0; top < matrix.rows; top += kTileRows) {
    const std::size_t rows = std::min(kTileRows, matrix.rows - top);
    for (std::size_t row = 0; row < rows; ++row)
      matrix.elements.read((top + row) * matrix.columns + first,
                           std::as_writable_bytes(std::span(tile[row], count)));
    for (std::size_t column = 0; column < count; ++column)
      for (std::size_t row = 0; row < rows; ++row)
        std::memcpy(&panel[(column * matrix.rows + top + row) * sizeof(Word)], &tile[row][column],
                    sizeof(Word));
  }
  return panel;
}

}  // namespace

class Transposer::Panels {
 public:
  void read(const std::shared_ptr<const Matrix>& matrix, std::size_t column,
            std::span<std::byte> to) {
    const std::size_t column_bytes = matrix->rows * matrix->elements.bytes_each();
    while (!to.empty()) {
      const std::size_t first = column - column % kPanelColumns;
      const std::shared_ptr<Panel> panel = find(matrix, first);
      const std::scoped_lock lock(panel->mutex);
      if (panel->bytes.empty())
        panel->bytes = matrix->elements.bytes_each() == 4
                           ? read_panel<std::uint32_t>(*matrix, first)
                           : read_panel<std::uint16_t>(*matrix, first);
      const std::size_t skipped = (column - first) * column_bytes;
      const std::size_t bytes = std::min(to.size(), panel->bytes.size() - skipped);
      std::memcpy(to.data(), &panel->bytes[skipped], bytes);
      to = to.subspan(bytes);
      column = first + kPanelColumns;
    }
  }

 private:
  struct Panel {
    std::shared_ptr<const Matrix> matrix;
    std::size_t first = 0;
    std::mutex mutex;
    std::vector<std::byte> bytes;  ///< Empty until it is read.
  };

  std::shared_ptr<Panel> find(const std::shared_ptr<const Matrix>& matrix, std::size_t first) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find_if(
        latest_, [&](const auto& kept) { return kept->matrix == matrix && kept->first == first; });
    if (found != latest_.end()) {
      latest_.splice(latest_.begin(), latest_, found);
    } else {
      if (latest_.size() == kKeptPanels) latest_.pop_back();
      Panel& fresh = *latest_.emplace_front(std::make_shared<Panel>());
      fresh.matrix = matrix;
      fresh.first = first;
    }
    return latest_.front();
  }

  std::mutex mutex_;
  std::list<std::shared_ptr<Panel>> latest_;
};

Transposer::Transposer() : panels_(std::make_shared<Panels>()) {}

std::vector<graph::Weight> Transposer::split(Elements elements, std::size_t rows,
                                             std::size_t columns, std::size_t parts) const {
  const auto matrix = std::make_shared<const Matrix>(Matrix{std::move(elements), rows, columns});
  std::vector<graph::Weight> weights;
  for (std::size_t first = 0; first < columns; first += columns / parts) {
    weights.push_back({.type = matrix->elements.type,
                       .rows = columns / parts,
                       .columns = rows,
                       .read = [panels = panels_, matrix, first](std::size_t row, auto to) {
                         panels->read(matrix, first + row, to);
                       }});
  }
  return weights;
}

}  // namespace reside::models
