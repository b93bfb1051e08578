// An open GPU, and what CUDA and HIP do differently with it.
#pragma once

#include <optional>

#include "backend/gpu/deferred_frees.hpp"

namespace reside::detail::gpu {

/// All calls but `enter` and `leave` need a Current.
class Context {
 public:
  explicit Context(const Api& functions) : api(functions) {}
  virtual ~Context() = default;

  /// Makes this the calling thread's GPU. `leave` takes the result, and gives the thread its own
  /// back.
  virtual int enter() const = 0;
  virtual void leave(int entered) const = 0;

  /// For copies and fills, which must not wait for a mesh. `allocate` and `copy` use it.
  virtual Handle copy_stream() const = 0;
  virtual Result copy(Address to, Address from, std::size_t bytes) const = 0;

  /// Neither waits for a running mesh, since a busy one never ends.
  Result allocate(void** address, std::size_t bytes) {
    *address = deferred_frees ? deferred_frees->reuse(bytes) : nullptr;
    return *address != nullptr ? kSuccess : allocate_new(address, bytes);
  }
  void free(void* address, std::size_t bytes) {
    if (deferred_frees) return deferred_frees->free(address, bytes);
    free_in_stream_order(address);
  }

  virtual Result allocate_mapped(void** address, std::size_t bytes) const = 0;

  /// Sets `module` as soon as there is one to unload, even if it then throws.
  virtual void load(Handle* module, const std::string& image) const = 0;
  virtual void allow_shared(Handle function, std::size_t bytes) const = 0;

  virtual Result create_mesh_stream(Handle* stream) = 0;

  const Api& api;

  /// Only where there is no free in stream order.
  std::optional<DeferredFrees> deferred_frees;

 private:
  virtual Result allocate_new(void** address, std::size_t bytes) = 0;

  /// For a context without `deferred_frees`.
  virtual void free_in_stream_order(void* /*address*/) {}
};

/// Makes a GPU the calling thread's for a scope. A graph that is being captured meanwhile, perhaps
/// by this thread, takes no offence at what we do on our own streams.
class Current {
 public:
  explicit Current(const Context& context) : context_(context), entered_(context.enter()) {
    context_.api.exchange_capture_mode(&capture_mode_);
  }
  ~Current() {
    context_.api.exchange_capture_mode(&capture_mode_);
    context_.leave(entered_);
  }
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;

 private:
  const Context& context_;
  int entered_;
  int capture_mode_ = kCaptureRelaxed;
};

}  // namespace reside::detail::gpu
