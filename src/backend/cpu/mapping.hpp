// Zeroed pages that take up memory only once they are touched.
#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cstddef>

#include "support/address_notes.hpp"
#include "support/text.hpp"

namespace reside::detail {

/// Under AddressSanitizer it has margins, in which any access is an error.
class Mapping {
 public:
  explicit Mapping(std::size_t bytes)
      : bytes_(bytes),
        margin_(address_notes::active() ? 64 << 10 : 0),
        start_(mmap(nullptr, whole_size(), PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) {
    if (start_ == MAP_FAILED)
      refuse("cannot allocate {} bytes on the CPU: {}", bytes, last_system_error());
    address_notes::poison(start_, margin_);
    address_notes::poison(data() + bytes_, margin_);
  }
  ~Mapping() {
    address_notes::unpoison(start_, whole_size());
    munmap(start_, whole_size());
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;

  unsigned char* data() const { return static_cast<unsigned char*>(start_) + margin_; }
  std::size_t size() const { return bytes_; }

 private:
  std::size_t whole_size() const { return std::max<std::size_t>(bytes_ + 2 * margin_, 1); }

  std::size_t bytes_;
  std::size_t margin_;
  void* start_;
};

}  // namespace reside::detail
