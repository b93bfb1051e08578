// The types of parameters and of a buffer's elements, with the fields of structs.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <reside/detail/abi/type_record.hpp>
#include <span>
#include <string>
#include <vector>

namespace reside {

/// A number, an array, a struct, or bytes of which nothing more is known.
struct Field {
  bool operator==(const Field&) const = default;

  std::string name{};  ///< Empty if it is unknown.
  Scalar scalar = Scalar::other;
  std::size_t offset = 0;  ///< In the struct that it is a member of.
  std::size_t bytes = 0;
  std::size_t items = 0;        ///< Of an array, whose one entry in `fields` is then an item.
  std::vector<Field> fields{};  ///< In the order of their offsets.
};

/// What Type::layout points to. Equal layouts are one object, which lasts as long as the process.
class StructLayout : public Field {
 public:
  /// The type of a struct. Throws Error if its fields overlap or reach outside it.
  static Type describe(Field whole, std::size_t alignment = 1);

  std::size_t alignment() const { return alignment_; }

  /// Why a struct with the layout `given` can't stand for this one, or "". They need the same size,
  /// and the same number at each offset where this one has one. Names may differ, but a name that
  /// both have must be in the same place.
  std::string difference(const StructLayout& given) const;

 private:
  StructLayout(Field whole, std::size_t alignment)
      : Field(std::move(whole)), alignment_(alignment) {}

  std::size_t alignment_;
  const StructLayout* older_ = nullptr;
  mutable std::atomic<const StructLayout*> accepted_ = this;  ///< The latest with no difference.
};

namespace detail {

template <class T, std::size_t N>
  requires(N != 0)
struct ArrayOf<std::array<T, N>> : ArrayOf<T[N]> {};

/// Removes a type's records from the front.
Field take_field(std::span<const TypeRecord>& records);

}  // namespace detail

template <class T>
  requires(detail::kScalar<T> != Scalar::other)
constexpr Type type_of() {
  return {detail::kScalar<T>, Form::value, sizeof(T)};
}

template <class T>
  requires(detail::kScalar<T> == Scalar::other)
Type type_of() {
  static constexpr auto kRecords = detail::records_of<typename detail::Plain<T>::Type>();
  // No guarded static, whose lock a fork could copy while it is held.
  static constinit std::atomic<const StructLayout*> layout = nullptr;
  if (layout == nullptr) {
    std::span<const detail::TypeRecord> records = kRecords.items;
    layout = StructLayout::describe(detail::take_field(records), alignof(T)).layout;
  }
  return {Scalar::other, Form::value, sizeof(T), 0, layout};
}

constexpr bool is_pipe(Type type) {
  return type.form == Form::sender || type.form == Form::receiver;
}

/// Such as "u32", "Span<const f64>" or "MdSpan<8-byte struct, 2>".
std::string to_string(Type type);

/// Such as "{f32 u, f32 v, i32 cells[3]}".
std::string to_string(const Field& field);

}  // namespace reside
