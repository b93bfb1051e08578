// The machine code of one executable or shared library.
#pragma once

#include <link.h>

#include <array>
#include <cstdint>
#include <span>

namespace reside::detail {

/// Addresses in the calls that led somewhere, from the innermost, and then zeros.
using Backtrace = std::array<std::uintptr_t, 8>;

struct CodeRange {
  static CodeRange around(const void* function) {
    CodeRange found{0, reinterpret_cast<std::uintptr_t>(function), 0};
    dl_iterate_phdr(
        [](dl_phdr_info* file, std::size_t /*bytes*/, void* result) {
          CodeRange& wanted = *static_cast<CodeRange*>(result);
          for (const auto& segment : std::span(file->dlpi_phdr, file->dlpi_phnum)) {
            const CodeRange range{file->dlpi_addr, file->dlpi_addr + segment.p_vaddr,
                                  segment.p_memsz};
            if (segment.p_type != PT_LOAD || !range.contains(wanted.begin)) continue;
            wanted = range;
            return 1;
          }
          return 0;
        },
        &found);
    return found;
  }

  bool contains(std::uintptr_t at) const { return at - begin < bytes; }

  std::uintptr_t base = 0;  ///< What was added to the file's addresses.
  std::uintptr_t begin = 0;
  std::size_t bytes = 0;
};

}  // namespace reside::detail
