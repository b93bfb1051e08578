// A Cell for each word of memory that has been touched, or for each byte where accesses are
// narrower than that.
#pragma once

#include <deque>
#include <reside/detail/abi/base.hpp>
#include <span>
#include <vector>

#include "backend/cpu/mapping.hpp"

namespace reside::detail {

constexpr usize kShadowPageBytes = 4096;

template <class Cell>
class ShadowMemory {
 public:
  struct Cells {
    std::span<Cell> cells;
    unsigned shift;  ///< Each stands for 2 to this power of bytes.
  };

  /// For bytes within one page.
  Cells cells(usize address, usize bytes) {
    Page& page = page_at(address);
    if (page.cells == nullptr || ((address | bytes) % 4 != 0 && page.shift != 0)) [[unlikely]]
      refine(page, (address | bytes) % 4 == 0 ? 2 : 0);
    return {{page.cells + (address % kShadowPageBytes >> page.shift), bytes >> page.shift},
            page.shift};
  }

  /// The quick way to an aligned word's cell. Null if that won't do.
  [[gnu::always_inline]] Cell* word(usize address) {
    const Page& page = page_at(address);
    return page.shift == 2 && address % 4 == 0 ? page.cells + address % kShadowPageBytes / 4
                                               : nullptr;
  }

  template <class Visit>
  void each(Visit visit) {
    for (Owned& owned : owned_)
      for (Cell& cell : owned.cells) visit(cell);
  }

  std::size_t size() const { return size_; }

  /// Of the whole pages that these bytes lie in.
  void forget(usize address, usize bytes) {
    for (usize at = address; at < address + bytes; at += kShadowPageBytes) {
      const Page& page = page_at(at);
      if (page.cells != nullptr) std::ranges::fill(owned_[page.owned].cells, Cell{});
    }
  }

  void clear() {
    for (const Owned& owned : owned_) *owned.page = {};
    owned_.clear();
    size_ = 0;
  }

 private:
  static constexpr unsigned kAddressBits = 48;
  static constexpr unsigned kTableBits = 30;

  struct Page {
    Cell* cells;
    u32 shift;
    u32 owned;
  };

  struct Owned {
    Page* page;
    std::vector<Cell> cells;
  };

  Page& page_at(usize address) {
    Page*& table =
        reinterpret_cast<Page**>(root_.data())[address % (usize{1} << kAddressBits) >> kTableBits];
    if (table == nullptr) [[unlikely]] {
      tables_.emplace_back((usize{1} << kTableBits) / kShadowPageBytes * sizeof(Page));
      table = reinterpret_cast<Page*>(tables_.back().data());
    }
    return table[address % (usize{1} << kTableBits) / kShadowPageBytes];
  }

  [[gnu::noinline]] void refine(Page& page, unsigned shift) {
    std::vector<Cell> cells(kShadowPageBytes >> shift);
    if (page.cells == nullptr) {
      page.owned = owned_.size();
      owned_.push_back({&page, {}});
    } else {
      for (usize byte = 0; byte < kShadowPageBytes; ++byte)
        cells[byte] = page.cells[byte >> page.shift];
    }
    size_ += cells.size();
    page = {cells.data(), shift, page.owned};
    owned_[page.owned].cells = std::move(cells);
  }

  Mapping root_{sizeof(Page*) << (kAddressBits - kTableBits)};
  std::deque<Mapping> tables_;
  std::vector<Owned> owned_;
  std::size_t size_ = 0;
};

}  // namespace reside::detail
