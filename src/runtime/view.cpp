// The host's side of the view.
#include <reside/mesh.hpp>

#include "support/text.hpp"

namespace reside {
namespace {

using detail::refuse;

/// Calls `use` with an atomic reference to an unsigned integer of the type's size.
template <class Use>
auto with_word(std::span<std::byte> view, Type type, std::size_t offset, Use use) {
  if (type.form != Form::value || type.scalar == Scalar::none || type.scalar == Scalar::other)
    refuse("the view holds numbers, not {}", to_string(type));
  if (offset > view.size() || type.bytes > view.size() - offset) {
    refuse("a {} at offset {} is outside the view, which has {} bytes", to_string(type), offset,
           view.size());
  }
  if (offset % type.bytes != 0)
    refuse("the offset of a {} in the view must be a multiple of {}, not {}", to_string(type),
           type.bytes, offset);
  const auto as = [&]<class Word>(Word) {
    return use(std::atomic_ref(*reinterpret_cast<Word*>(&view[offset])));
  };
  switch (type.bytes) {
    case 1: return as(std::uint8_t{});
    case 2: return as(std::uint16_t{});
    case 4: return as(std::uint32_t{});
    default: return as(std::uint64_t{});
  }
}

}  // namespace

Value MeshView::get(Type type, std::size_t offset) const {
  return Value::from_bits(
      type.scalar,
      with_word(bytes_, type, offset, [](auto word) -> std::uint64_t { return word.load(); }));
}

void MeshView::set(Type type, std::size_t offset, const Value& value) const {
  const auto bits = value.to_bits(type.scalar);
  if (!bits) refuse("the value {} does not fit the type {}", to_string(value), to_string(type));
  with_word(bytes_, type, offset, [stored = *bits](auto word) { word.store(stored); });
}

}  // namespace reside
