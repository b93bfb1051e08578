#include "runtime/workspace.hpp"

#include "runtime/internals.hpp"
#include "support/text.hpp"

namespace reside::detail {

void Workspace::provide(Request& request, const Interface::Task& task, const Manifest& manifest,
                        std::optional<Stream> stream) {
  std::size_t bytes = std::max(manifest.scratch_bytes, std::size_t{1} << 20);
  for (std::size_t i = 0; i < std::min(request.arguments.size(), task.parameters.size()); ++i) {
    const RawBuffer* buffer = Internals::buffer(request.arguments[i]);
    if (buffer != nullptr && task.parameters[i].form == Form::span)
      bytes = std::max(bytes, buffer->size() * buffer->element().bytes);
  }
  // Allocating and freeing may block, so both stay outside the lock.
  std::unique_lock reading(lock_);
  std::optional<RawBuffer> found = buffer_;
  reading.unlock();
  if (!found || found->size() < bytes) {
    if (stream && backend_.is_capturing(*stream)) {
      refuse(
          "the task {} needs a larger workspace, which can't be allocated while a graph is "
          "captured. Run it once before, on arrays of this size.",
          to_string(task));
    }
    found.reset();
    release();
    found = Internals::device_over(backend_).allocate<u8>(bytes);
    std::optional<RawBuffer> other = found;
    const std::scoped_lock lock(lock_);
    std::swap(buffer_, other);
  }
  request.workspace = std::move(found);
}

void Workspace::release() {
  std::optional<RawBuffer> old;
  const std::scoped_lock lock(lock_);
  std::swap(buffer_, old);
}

}  // namespace reside::detail
