// One safetensors file: a length, a JSON header, and then the tensors' bytes with no gaps.
#pragma once

#include "models/tensors.hpp"

namespace reside::models {

class OpenFile;

struct StoredTensor {
  const std::string& path() const;

  /// Throws Error unless they are F32, F16 or BF16, and fill its bytes. They keep the file open.
  Elements elements() const;

  std::shared_ptr<const OpenFile> file;
  std::string name;
  std::string dtype;
  Shape shape;
  std::size_t begin = 0;  ///< In the file.
  std::size_t end = 0;
};

/// Reads the header alone. Throws Error if the file is cut or inconsistent.
std::vector<StoredTensor> open_safetensors(const std::filesystem::path& path);

}  // namespace reside::models
