// A type's fields as a list of records, made at compile time. A program describes its tasks'
// parameters so, and the host its buffers and structs.
#pragma once

#include <reside/detail/abi/declaration.hpp>
#include <reside/detail/abi/members.hpp>

namespace reside::detail {

/// The records of its parts follow it: the members of a struct, or one item of an array.
struct TypeRecord {
  Type type;
  u32 alignment = 0;
  u32 offset = 0;  ///< In the struct that it is a member of.
  u32 parts = 0;
  u32 items = 0;  ///< Of an array.

  /// Of a span's element. An enum or a pointer is not, though it is described as one.
  bool is_number = true;
};

/// With no memory to write to, it only counts.
struct TypeWriter {
  RESIDE_ANYWHERE constexpr void add(const TypeRecord& record) {
    if (records != nullptr) records[count] = record;
    ++count;
  }

  TypeRecord* records = nullptr;
  u32 count = 0;
};

/// What a member is to the host: an enum is its integer, and a pointer its address.
template <class T, bool Enum = __is_enum(T)>
struct Plain {
  using Type = T;
};
template <class T>
struct Plain<T, true> {
  using Type = __underlying_type(T);
};
template <class T>
struct Plain<T*, false> {
  using Type = u64;
};
template <class T>
struct Plain<volatile T, false> : Plain<T> {};

template <class T>
struct ArrayOf {
  static constexpr u32 kItems = 0;
};
template <class T, usize N>
struct ArrayOf<T[N]> {
  using Item = T;
  static constexpr u32 kItems = N;
};
template <class T, unsigned N>
struct ArrayOf<Array<T, N>> : ArrayOf<T[N]> {};

/// Room for a T that is never constructed.
template <class T>
union Specimen {
  RESIDE_ANYWHERE constexpr Specimen() : none() {}

  char none;
  char bytes[sizeof(T)];
  T object;
};
template <class T>
inline constexpr Specimen<T> kSpecimen;

template <class... Member>
struct Addresses {
  const volatile void* at[sizeof...(Member)];
  usize bytes[sizeof...(Member)];
};

struct TakeAddresses {
  template <class... Member>
  RESIDE_ANYWHERE constexpr Addresses<Member...> operator()(const Member&... members) const {
    return {{&members...}, {sizeof(Member)...}};
  }
};

template <class T>
RESIDE_ANYWHERE constexpr auto member_addresses() {
  return Members<T, count_members<T>()>::apply(kSpecimen<T>.object, TakeAddresses{});
}

/// Of the members from the Ith on, which lies at `from` or later.
template <class T, u32 I = 0>
RESIDE_ANYWHERE constexpr Array<u32, kMaxMembers> member_offsets(usize from = 0) {
  if constexpr (I == count_members<T>()) {
    return {};
  } else {
#ifdef __CUDACC_RTC__
    // NVRTC takes two members of a union to be apart, but folds this very expression.
    from = (const char*)member_addresses<T>().at[I] - (const char*)&kSpecimen<T>.object;
#else
    while (member_addresses<T>().at[I] != &kSpecimen<T>.bytes[from]) ++from;
#endif
    auto offsets = member_offsets<T, I + 1>(from + member_addresses<T>().bytes[I]);
    offsets.items[I] = from;
    return offsets;
  }
}

template <u32 Value>
struct Known {};

/// A bit-field or a packed member has no address, so the offsets are then no constants.
template <class T>
concept HasFields = count_members<T>() != 0 && __is_literal_type(Specimen<T>) &&
                    requires { typename Known<member_offsets<T>().items[0]>; };

template <class T>
RESIDE_ANYWHERE constexpr void write_type(TypeWriter& out, u32 offset = 0);

template <class T, class... Member>
RESIDE_ANYWHERE constexpr void write_members(TypeWriter& out, const Addresses<Member...>* /*of*/) {
  constexpr auto kOffsets = member_offsets<T>();
  u32 i = 0;
  (write_type<typename Plain<Member>::Type>(out, kOffsets.items[i++]), ...);
}

template <class T>
RESIDE_ANYWHERE constexpr void write_type(TypeWriter& out, u32 offset) {
  TypeRecord record{{kScalar<T>, Form::value, sizeof(T)}, alignof(T), offset};
  if constexpr (ArrayOf<T>::kItems != 0) {
    record.parts = 1;
    record.items = ArrayOf<T>::kItems;
    out.add(record);
    write_type<typename Plain<typename ArrayOf<T>::Item>::Type>(out);
  } else if constexpr (HasFields<T>) {
    record.parts = count_members<T>();
    out.add(record);
    write_members<T>(out, static_cast<decltype(member_addresses<T>())*>(nullptr));
  } else {
    out.add(record);
  }
}

template <class T>
RESIDE_ANYWHERE constexpr u32 count_records() {
  TypeWriter counter;
  write_type<T>(counter);
  return counter.count;
}

template <class T>
RESIDE_ANYWHERE constexpr Array<TypeRecord, count_records<T>()> records_of() {
  Array<TypeRecord, count_records<T>()> records{};
  TypeWriter writer{records.items};
  write_type<T>(writer);
  return records;
}

}  // namespace reside::detail
