// Zeroed pages that take up memory only once they are touched.
#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cstddef>

#include "support/text.hpp"

namespace reside::detail {

class Mapping {
 public:
  explicit Mapping(std::size_t bytes)
      : bytes_(std::max<std::size_t>(bytes, 1)),
        data_(mmap(nullptr, bytes_, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) {
    if (data_ == MAP_FAILED)
      refuse("cannot allocate {} bytes on the CPU: {}", bytes, last_system_error());
  }
  ~Mapping() { munmap(data_, bytes_); }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;

  unsigned char* data() const { return static_cast<unsigned char*>(data_); }
  std::size_t size() const { return bytes_; }

 private:
  std::size_t bytes_;
  void* data_;
};

}  // namespace reside::detail
