// What a task's parameters can be: how each is described to the host, and read from a Call's words.
#pragma once

#include <reside/detail/abi/type_record.hpp>
#include <reside/device/md_span.hpp>

namespace reside::detail {

template <class T>
inline constexpr bool kIsSpan = false;
template <class T>
inline constexpr bool kIsSpan<Span<T>> = true;
template <class T, unsigned N>
inline constexpr bool kIsSpan<MdSpan<T, N>> = true;

template <class T>
RESIDE_DEVICE constexpr bool holds_span();
template <class... Member>
RESIDE_DEVICE constexpr bool any_holds_span(const Addresses<Member...>* /*of*/) {
  return (holds_span<Member>() || ...);
}
template <class T>
RESIDE_DEVICE constexpr bool holds_span() {
  if constexpr (ArrayOf<T>::kItems != 0) {
    return holds_span<typename ArrayOf<T>::Item>();
  } else if constexpr (HasFields<T>) {
    return any_holds_span(static_cast<decltype(member_addresses<T>())*>(nullptr));
  } else {
    return kIsSpan<T>;
  }
}

/// A number, an enum or a struct.
template <class T>
struct Parameter {
  using Described = typename Choose<__is_enum(T), Plain<T>, Unqualified<T>>::Type::Type;
  static_assert(kScalar<Described> != Scalar::other ||
                    ((__is_class(T) || __is_union(T)) && __is_trivially_copyable(T)),
                "a task's parameters are numbers, bools, enums, trivially copyable structs, "
                "reside::Spans and reside::MdSpans, by value or by const reference");
  static_assert(!holds_span<T>(),
                "a struct can't bring a span to a task: make that a parameter of its own");
  static constexpr u32 kWords = (sizeof(T) + 7) / 8;

  static RESIDE_DEVICE constexpr void describe(TypeWriter& out) { write_type<Described>(out); }

  static RESIDE_DEVICE T read(const u64* words) {
    if constexpr (kScalar<Described> != Scalar::other) {
      return bit_cast<T>(static_cast<Bits<T>>(*words));
    } else {
      Specimen<T> copy;
      arch::copy_bytes(&copy, words, sizeof(T));
      return copy.object;
    }
  }
};

template <class Element>
RESIDE_DEVICE constexpr void describe_elements(TypeWriter& out, Form form, u32 rank) {
  const u32 first = out.count;
  write_type<typename Plain<Element>::Type>(out);
  if (out.records == nullptr) return;
  out.records[first].type.form = form;
  out.records[first].type.rank = rank;
  out.records[first].is_number = kScalar<Element> != Scalar::other;
}

template <class T, u32 Rank>
struct ArrayParameter {
  using Element = typename Unqualified<T>::Type;
  static constexpr u32 kWords = Rank == 0 ? 2 : 1 + 2 * Rank;

  static RESIDE_DEVICE constexpr void describe(TypeWriter& out) {
    describe_elements<Element>(out, kSame<T, Element> ? Form::span : Form::const_span, Rank);
  }

  static RESIDE_DEVICE auto read(const u64* words) {
    // NVRTC makes a broken module of the hint on a pointer to some structs.
    T* data = reinterpret_cast<T*>(arch::in_device_memory(bit_cast<char*>(words[0])));
    if constexpr (Rank == 0) {
      return Span<T>(data, words[1]);
    } else {
      Array<usize, Rank> extents;
      Array<i64, Rank> strides;
      RESIDE_UNROLL
      for (u32 axis = 0; axis < Rank; ++axis) {
        extents[axis] = words[1 + 2 * axis];
        strides[axis] = static_cast<i64>(words[2 + 2 * axis]);
      }
      return MdSpan<T, Rank>(data, extents, strides);
    }
  }
};

template <class T>
struct Parameter<Span<T>> : ArrayParameter<T, 0> {};
template <class T, unsigned N>
struct Parameter<MdSpan<T, N>> : ArrayParameter<T, N> {};
template <class T>
struct Parameter<const T&> : Parameter<T> {};

/// Reads the argument that begins at word `First`.
template <class T, u32 First>
RESIDE_DEVICE auto read_argument(const u64* arguments, const u64* extra) {
  constexpr u32 kWords = Parameter<T>::kWords;
  if constexpr (First + kWords <= kCallArguments) {
    return Parameter<T>::read(arguments + First);
  } else if constexpr (First >= kCallArguments) {
    return Parameter<T>::read(extra + (First - kCallArguments));
  } else {
    u64 words[kWords];
    RESIDE_UNROLL
    for (u32 i = First; i < First + kWords; ++i)
      words[i - First] = i < kCallArguments ? arguments[i] : extra[i - kCallArguments];
    return Parameter<T>::read(words);
  }
}

}  // namespace reside::detail
