// Reads a file through the system's zlib, which is opened on first use.
#pragma once

#include <array>
#include <streambuf>
#include <string>

#include "support/library.hpp"

namespace reside::sparse {

/// Throws Error, also from its reads, for a file that is missing, cut or damaged.
class GzipFile : public std::streambuf {
 public:
  explicit GzipFile(std::string path);
  ~GzipFile() override;
  GzipFile(const GzipFile&) = delete;
  GzipFile& operator=(const GzipFile&) = delete;

 private:
  int_type underflow() override;

  std::string path_;
  detail::Library zlib_{{"libz.so.1"}};
  int (*close_)(void*) = nullptr;
  void* file_ = nullptr;
  std::array<char, 1 << 16> block_{};
};

}  // namespace reside::sparse
