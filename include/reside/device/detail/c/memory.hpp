// The checked accesses of <mesh/rt.h>: to views, to shared memory, and to the request window.
#pragma once

#include <reside/device/detail/c/context.hpp>

namespace reside::detail {

RESIDE_DEVICE mesh_view c_view(u8* data, usize bytes, Cause cause) {
  return {data, bytes, static_cast<u32>(cause)};
}

/// Null, with a fault, unless the view has these bytes at such an address.
RESIDE_DEVICE u8* view_bytes(mesh_view view, u64 offset, u64 bytes, usize alignment, Site site) {
  if (offset <= view.mesh_bytes && bytes <= view.mesh_bytes - offset &&
      (reinterpret_cast<usize>(view.mesh_data) + offset) % alignment == 0) {
    return view.mesh_data + offset;
  }
  record_fault(static_cast<Cause>(view.mesh_cause), WaitInfo{}, site, offset, bytes,
               view.mesh_bytes);
  return nullptr;
}

template <class T>
RESIDE_DEVICE T read_view(mesh_view view, u64 offset, Site site) {
  break_spin(site);
  const auto* at = reinterpret_cast<Bits<T>*>(view_bytes(view, offset, sizeof(T), sizeof(T), site));
  return at != nullptr ? bit_cast<T>(atomic<kLoad, kRelaxed, Scope::system>(at)) : T{};
}

template <class T>
RESIDE_DEVICE void write_view(mesh_view view, u64 offset, T value, Site site) {
  auto* at = reinterpret_cast<Bits<T>*>(view_bytes(view, offset, sizeof(T), sizeof(T), site));
  if (at != nullptr) atomic<kStore, kRelaxed, Scope::system>(at, bit_cast<Bits<T>>(value));
}

/// Null, with a fault, outside the region. Volatile, since C programs may poll an element.
template <class T>
RESIDE_DEVICE volatile T* shared_element(mesh_shared region, u64 index, Site site) {
  if (index >= region.mesh_bytes / sizeof(T)) {
    record_fault(Cause::shared_index, WaitInfo{}, site, index, region.mesh_bytes / sizeof(T));
    return nullptr;
  }
  const u32 offset = region.mesh_offset + static_cast<u32>(index * sizeof(T));
  if (region.mesh_offset % sizeof(T) != 0) {
    record_fault(Cause::shared_region, WaitInfo{}, site, offset, sizeof(T),
                 node_resources().shared_bytes);
    return nullptr;
  }
  return reinterpret_cast<T*>(arch::shared_memory() + offset);
}

template <class T>
RESIDE_DEVICE T read_shared(mesh_shared region, u64 index, Site site) {
  // On a GPU, a look at the clock would cost as much as the read.
  if constexpr (!arch::kBranchesAreSlow) break_spin(site);
  const volatile T* at = shared_element<T>(region, index, site);
  return at != nullptr ? *at : T{};
}

}  // namespace reside::detail

// NOLINTBEGIN(misc-definitions-in-headers): a program has one C++ unit, and C calls these.
MESH_RT_FUNCTION uint32_t mesh_f32_bits(float x) { return reside::detail::bit_cast<uint32_t>(x); }
MESH_RT_FUNCTION float mesh_f32_from_bits(uint32_t x) { return reside::detail::bit_cast<float>(x); }

MESH_RT_FUNCTION uint8_t* mesh_view_ptr(mesh_view view) { return view.mesh_data; }
MESH_RT_FUNCTION bool mesh_view_is_empty(mesh_view view) { return view.mesh_bytes == 0; }

/// Scratch may be larger than this can say.
MESH_RT_FUNCTION uint32_t mesh_view_len(mesh_view view) {
  return static_cast<uint32_t>(reside::detail::lesser<uint64_t>(view.mesh_bytes, ~0U));
}

MESH_RT_FUNCTION mesh_view mesh_ctx_view(const mesh_ctx* /*c*/) {
  using namespace reside::detail;
  return c_view(node_resources().view, node_resources().view_bytes, Cause::view_access);
}

MESH_RT_FUNCTION mesh_view mesh_ctx_scratch_view(const mesh_ctx* /*c*/) {
  using namespace reside::detail;
  return c_view(node_resources().scratch, node_resources().scratch_bytes, Cause::scratch_region);
}

MESH_RT_FUNCTION uint32_t mesh_ctx_view_len(const mesh_ctx* c) { return c->node.view().size(); }

MESH_RT_FUNCTION uint32_t mesh_ctx_shared_len(const mesh_ctx* /*c*/) {
  return reside::detail::node_resources().shared_bytes;
}

MESH_RT_FUNCTION uint32_t mesh_ctx_scratch_bytes(const mesh_ctx* c) {
  return mesh_view_len(mesh_ctx_scratch_view(c));
}

MESH_RT_FUNCTION uint8_t* mesh_ctx_scratch_ptr(const mesh_ctx* c, uint32_t* length) {
  *length = mesh_ctx_scratch_bytes(c);
  return *length != 0 ? mesh_ctx_scratch_view(c).mesh_data : nullptr;
}

MESH_RT_FUNCTION bool mesh_rt_view_sub(mesh_view view, uint64_t offset, uint64_t length,
                                       mesh_view* out, const char* file, unsigned line) {
  using namespace reside::detail;
  u8* const first = view_bytes(view, offset, length, 1, reside::Site(file, line));
  *out = c_view(first, first != nullptr ? length : 0, Cause::window_access);
  return first != nullptr;
}

MESH_RT_FUNCTION mesh_view mesh_ctx_request(const mesh_ctx* c) {
  using namespace reside::detail;
  const ViewWindow window = own_ports().request;
  return c_view(node_resources().view + window.offset, lesser(c->request_bytes, window.bytes),
                Cause::window_access);
}

MESH_RT_FUNCTION mesh_view mesh_ctx_response(const mesh_ctx* /*c*/) {
  using namespace reside::detail;
  const ViewWindow window = own_ports().response;
  return c_view(node_resources().view + window.offset, window.bytes, Cause::window_access);
}

/// The host looks once the task has ended, so this need publish nothing.
MESH_RT_FUNCTION void mesh_rt_respond(const mesh_ctx* c, uint32_t length, const char* file,
                                      unsigned line) {
  using namespace reside::detail;
  const reside::Site site(file, line);
  c->node.warp().sync(site);
  if (c->node.warp().lane() != 0 || view_bytes(mesh_ctx_response(c), 0, length, 1, site) == nullptr)
    return;
  atomic<kStore, kRelaxed, reside::Scope::device>(&own_ports().answer,
                                                  u64{c->ticket} << 32 | (1 + length));
}

MESH_RT_FUNCTION bool mesh_rt_shared(const mesh_ctx* /*c*/, uint64_t offset, uint64_t count,
                                     uint64_t size, mesh_shared* out, const char* file,
                                     unsigned line) {
  namespace detail = reside::detail;
  const uint32_t limit = detail::node_resources().shared_bytes;
  // The factors are cut short, so that their product can't wrap around to a size that fits.
  const uint64_t bytes = detail::lesser<uint64_t>(count, ~0U) * detail::lesser<uint64_t>(size, ~0U);
  const uint64_t alignment = size & (0 - size);
  const bool fits =
      size != 0 && (offset & (alignment - 1)) == 0 && offset <= limit && bytes <= limit - offset;
  *out = fits ? mesh_shared{static_cast<uint32_t>(offset), static_cast<uint32_t>(bytes)}
              : mesh_shared{};
  if (!fits) {
    detail::record_fault(detail::Cause::shared_region, {}, reside::Site(file, line), offset, bytes,
                         limit);
  }
  return fits;
}

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
#define RESIDE_C_ACCESSES(name, T)                                                               \
  MESH_RT_FUNCTION T mesh_rt_view_##name(mesh_view view, uint64_t offset, const char* file,      \
                                         unsigned line) {                                        \
    return reside::detail::read_view<T>(view, offset, reside::Site(file, line));                 \
  }                                                                                              \
  MESH_RT_FUNCTION void mesh_rt_view_set_##name(mesh_view view, uint64_t offset, T x,            \
                                                const char* file, unsigned line) {               \
    reside::detail::write_view(view, offset, x, reside::Site(file, line));                       \
  }                                                                                              \
  MESH_RT_FUNCTION T mesh_rt_shared_get_##name(mesh_shared region, uint64_t i, const char* file, \
                                               unsigned line) {                                  \
    return reside::detail::read_shared<T>(region, i, reside::Site(file, line));                  \
  }                                                                                              \
  MESH_RT_FUNCTION void mesh_rt_shared_set_##name(mesh_shared region, uint64_t i, T x,           \
                                                  const char* file, unsigned line) {             \
    volatile T* at = reside::detail::shared_element<T>(region, i, reside::Site(file, line));     \
    if (at != nullptr) *at = x;                                                                  \
  }                                                                                              \
  MESH_RT_FUNCTION T* mesh_shared_ptr_##name(mesh_shared region) {                               \
    return reinterpret_cast<T*>(reside::detail::arch::shared_memory() + region.mesh_offset);     \
  }                                                                                              \
  MESH_RT_FUNCTION T mesh_shared_get_unchecked_##name(mesh_shared region, uint32_t i) {          \
    return mesh_shared_ptr_##name(region)[i];                                                    \
  }                                                                                              \
  MESH_RT_FUNCTION void mesh_shared_set_unchecked_##name(mesh_shared region, uint32_t i, T x) {  \
    mesh_shared_ptr_##name(region)[i] = x;                                                       \
  }
// NOLINTEND(bugprone-macro-parentheses)

RESIDE_C_ACCESSES(u8, uint8_t)
RESIDE_C_ACCESSES(u32, uint32_t)
RESIDE_C_ACCESSES(u64, uint64_t)
RESIDE_C_ACCESSES(f32, float)
// NOLINTEND(misc-definitions-in-headers)
