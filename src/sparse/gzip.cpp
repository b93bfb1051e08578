#include "sparse/gzip.hpp"

namespace reside::sparse {

GzipFile::GzipFile(std::string path) : path_(std::move(path)) {
  if (!zlib_) detail::refuse("cannot read {}: install zlib, or unpack it with gunzip", path_);
  close_ = zlib_["gzclose"];
  void* (*const open)(const char*, const char*) = zlib_["gzopen"];
  file_ = open(path_.c_str(), "rb");
  if (file_ == nullptr) detail::refuse("cannot read {}: {}", path_, detail::last_system_error());
}

GzipFile::~GzipFile() { close_(file_); }

GzipFile::int_type GzipFile::underflow() {
  int (*const read)(void*, void*, unsigned) = zlib_["gzread"];
  const char* (*const last_error)(void*, int*) = zlib_["gzerror"];
  const int count = read(file_, block_.data(), block_.size());
  int code = 0;
  if (const char* message = last_error(file_, &code); code != 0)
    detail::refuse("cannot read {}", message);
  setg(block_.data(), block_.data(), block_.data() + count);
  return count == 0 ? traits_type::eof() : traits_type::to_int_type(block_[0]);
}

}  // namespace reside::sparse
