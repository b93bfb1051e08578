#include "models/safetensors.hpp"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "models/settings.hpp"
#include "support/text.hpp"

namespace reside::models {

using detail::refuse;

/// It is read and not mapped: mapped pages would count as the process's memory, and a file that
/// shrinks would be a signal.
class OpenFile {
 public:
  explicit OpenFile(std::string name)
      : path(std::move(name)), descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    if (descriptor_ < 0) refuse("cannot read {}: {}", path, detail::last_system_error());
  }
  ~OpenFile() { close(descriptor_); }
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;

  std::size_t size() const {
    struct stat status{};
    if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode))
      refuse("cannot read {}: it is not a file", path);
    return status.st_size;
  }

  void read(std::size_t offset, std::span<std::byte> to) const {
    while (!to.empty()) {
      const ssize_t got = pread(descriptor_, to.data(), to.size(), static_cast<off_t>(offset));
      if (got < 0 && errno == EINTR) continue;
      if (got < 0) refuse("cannot read {}: {}", path, detail::last_system_error());
      if (got == 0) refuse("{} is cut short: it ends before byte {}", path, offset + to.size());
      offset += got;
      to = to.subspan(got);
    }
  }

  const std::string path;

 private:
  int descriptor_;
};

namespace {

std::string read_header(const OpenFile& file) {
  constexpr std::uint64_t kMostHeaderBytes = 100'000'000;  // The format's own limit.
  const std::size_t size = file.size();
  std::uint64_t length = 0;
  file.read(0, std::as_writable_bytes(std::span(&length, 1)));
  if (std::string_view(reinterpret_cast<const char*>(&length), sizeof length) == "version ")
    refuse("{} is a pointer of Git LFS, not the weights. `git lfs pull` fetches them", file.path);
  if (length > kMostHeaderBytes) refuse("{} is not a safetensors file", file.path);
  if (sizeof length + length > size)
    refuse("{} is cut short, within its header. Download it again", file.path);
  std::string header(length, '\0');
  file.read(sizeof length, std::as_writable_bytes(std::span(header)));
  return header;
}

std::optional<Shape> whole_numbers(const Json& entry, const char* key) {
  if (!entry.contains(key) || !entry.at(key).is_array()) return {};
  Shape numbers;
  for (const Json& item : entry.at(key)) {
    if (!item.is_number_unsigned() || item.get<std::size_t>() >> 60 != 0) return {};
    numbers.push_back(item.get<std::size_t>());
  }
  return numbers;
}

}  // namespace

const std::string& StoredTensor::path() const { return file->path; }

Elements StoredTensor::elements() const {
  if (dtype != "F32" && dtype != "F16" && dtype != "BF16")
    refuse("{}: {} has the dtype {}. Only BF16, F16 and F32 are implemented", path(), name, dtype);
  Elements found{dtype == "F32" ? Scalar::f32 : dtype == "F16" ? Scalar::f16 : Scalar::bf16, {}};
  std::size_t bytes = found.bytes_each();
  bool overflows = false;
  for (const std::size_t extent : shape) overflows |= __builtin_mul_overflow(bytes, extent, &bytes);
  if (overflows || bytes != end - begin)
    refuse("{} is inconsistent: {} has {} bytes, which is not {} of {}", path(), name, end - begin,
           shape, dtype);
  found.read = [file = file, begin = begin, each = found.bytes_each()](std::size_t first,
                                                                       std::span<std::byte> to) {
    file->read(begin + first * each, to);
  };
  return found;
}

std::vector<StoredTensor> open_safetensors(const std::filesystem::path& path) {
  const auto file = std::make_shared<const OpenFile>(path.string());
  const std::string text = read_header(*file);
  const Json header = parse_object(text, "the header of " + file->path);
  const std::size_t data = sizeof(std::uint64_t) + text.size();

  std::vector<StoredTensor> tensors;
  for (const auto& [name, entry] : header.items()) {
    if (name == "__metadata__") continue;
    const auto shape = whole_numbers(entry, "shape");
    const Shape range = whole_numbers(entry, "data_offsets").value_or(Shape{});
    if (!shape || range.size() != 2 || range[0] > range[1] || !entry.contains("dtype") ||
        !entry.at("dtype").is_string())
      refuse("{} is inconsistent: {} needs a dtype, a shape and two offsets", file->path, name);
    tensors.push_back({file, name, entry.at("dtype").get<std::string>(), *shape, data + range[0],
                       data + range[1]});
  }

  std::ranges::sort(tensors, {}, [](const auto& t) { return std::pair(t.begin, t.end); });
  std::size_t end = data;
  for (const StoredTensor& tensor : tensors) {
    if (tensor.begin != end)
      refuse("{} is inconsistent: {} {}", file->path, tensor.name,
             tensor.begin < end ? "overlaps another tensor" : "comes after a gap");
    end = tensor.end;
  }
  if (end != file->size())
    refuse("{} is {}: it has {} bytes, and its header describes {}. Download it again", file->path,
           end > file->size() ? "cut short" : "inconsistent", file->size(), end);
  return tensors;
}

}  // namespace reside::models
