// Finds the members of a plain struct with no help from its author: braces count them, and a
// structured binding reaches them.
#pragma once

#include <reside/detail/abi/base.hpp>

namespace reside {

/// Specialise it as true for a struct whose fields are not to be looked at. Only one with an
/// anonymous struct in it, which standard C++ lacks, needs that.
template <class T>
inline constexpr bool kOpaque = false;

namespace detail {

constexpr u32 kMaxMembers = 32;

/// NVRTC evaluates nothing much larger at compile time.
constexpr usize kMaxDescribedBytes = 1 << 16;

template <class T>
inline constexpr bool kUnion = __is_union(T);
template <class T>
inline constexpr bool kPlainStruct =
    __is_class(T) && __is_aggregate(T) && __is_trivially_copyable(T);
template <class Base, class Derived>
inline constexpr bool kBaseOf = __is_base_of(Base, Derived) && !kSame<Base, Derived>;

/// A structured binding would not give its members.
template <class T>
concept TupleLike =
    requires(T object) { get<0>(object); } || requires(T object) { object.template get<0>(); };

struct AnyType {
  template <class T>
  RESIDE_ANYWHERE operator T() const;  // NOLINT(google-explicit-constructor)
};
struct AnyUnion {
  template <class T>
    requires kUnion<T>
  RESIDE_ANYWHERE operator T() const;  // NOLINT(google-explicit-constructor)
};
template <class Derived>
struct AnyBase {
  template <class T>
    requires kBaseOf<T, Derived>
  RESIDE_ANYWHERE operator T() const;  // NOLINT(google-explicit-constructor)
};

/// kFilled: T has at least N members. kThen: it has another, which a Next converts to.
/// `apply` calls `use` with the members of a T that has exactly N.
template <class T, u32 N>
struct Members {
  static constexpr bool kFilled = true;
  template <class Next>
  static constexpr bool kThen = requires { T{Next{}}; };
};

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
#define RESIDE_MEMBER_ROW_1(f, row) f(row##1)
#define RESIDE_MEMBER_ROW_2(f, row) RESIDE_MEMBER_ROW_1(f, row), f(row##2)
#define RESIDE_MEMBER_ROW_3(f, row) RESIDE_MEMBER_ROW_2(f, row), f(row##3)
#define RESIDE_MEMBER_ROW_4(f, row) RESIDE_MEMBER_ROW_3(f, row), f(row##4)
#define RESIDE_MEMBER_ROW_5(f, row) RESIDE_MEMBER_ROW_4(f, row), f(row##5)
#define RESIDE_MEMBER_ROW_6(f, row) RESIDE_MEMBER_ROW_5(f, row), f(row##6)
#define RESIDE_MEMBER_ROW_7(f, row) RESIDE_MEMBER_ROW_6(f, row), f(row##7)
#define RESIDE_MEMBER_ROW_8(f, row) RESIDE_MEMBER_ROW_7(f, row), f(row##8)
#define RESIDE_MEMBER_LIST_0(f, n) RESIDE_MEMBER_ROW_##n(f, a)
#define RESIDE_MEMBER_LIST_1(f, n) RESIDE_MEMBER_LIST_0(f, 8), RESIDE_MEMBER_ROW_##n(f, b)
#define RESIDE_MEMBER_LIST_2(f, n) RESIDE_MEMBER_LIST_1(f, 8), RESIDE_MEMBER_ROW_##n(f, c)
#define RESIDE_MEMBER_LIST_3(f, n) RESIDE_MEMBER_LIST_2(f, 8), RESIDE_MEMBER_ROW_##n(f, d)
#define RESIDE_MEMBER_BRACES(name) {}
#define RESIDE_MEMBER_NAME(name) member_##name
#define RESIDE_MEMBERS(rows, n)                                                      \
  template <class T>                                                                 \
  struct Members<T, 8 * rows + n> {                                                  \
    static constexpr bool kFilled =                                                  \
        requires { T{RESIDE_MEMBER_LIST_##rows(RESIDE_MEMBER_BRACES, n)}; };         \
    template <class Next>                                                            \
    static constexpr bool kThen =                                                    \
        requires { T{RESIDE_MEMBER_LIST_##rows(RESIDE_MEMBER_BRACES, n), Next{}}; }; \
    template <class Use>                                                             \
    static RESIDE_ANYWHERE constexpr auto apply(const T& object, Use use) {          \
      const auto& [RESIDE_MEMBER_LIST_##rows(RESIDE_MEMBER_NAME, n)] = object;       \
      return use(RESIDE_MEMBER_LIST_##rows(RESIDE_MEMBER_NAME, n));                  \
    }                                                                                \
  };
#define RESIDE_8_MEMBERS(rows)                                                       \
  RESIDE_MEMBERS(rows, 1) RESIDE_MEMBERS(rows, 2) RESIDE_MEMBERS(rows, 3)            \
  RESIDE_MEMBERS(rows, 4) RESIDE_MEMBERS(rows, 5) RESIDE_MEMBERS(rows, 6)            \
  RESIDE_MEMBERS(rows, 7) RESIDE_MEMBERS(rows, 8)
RESIDE_8_MEMBERS(0) RESIDE_8_MEMBERS(1) RESIDE_8_MEMBERS(2) RESIDE_8_MEMBERS(3)
// NOLINTEND(bugprone-macro-parentheses)

/// 0 where a structured binding might not compile: with a base class, a union, which may be
/// anonymous, or a member that braces can't count.
template <class T, u32 Seen = 0>
RESIDE_ANYWHERE constexpr u32 count_members() {
  // clang-format on
  // NOLINTNEXTLINE(bugprone-branch-clone): the second condition can't be compiled for every type.
  if constexpr (!kPlainStruct<T> || TupleLike<T> || kOpaque<T> || sizeof(T) > kMaxDescribedBytes) {
    return 0;
  } else if constexpr (Members<T, 0>::template kThen<AnyBase<T>> ||
                       Members<T, Seen>::template kThen<AnyUnion>) {
    return 0;
  } else if constexpr (Seen < kMaxMembers && Members<T, Seen + 1>::kFilled) {
    return count_members<T, Seen + 1>();
  } else {
    return Members<T, Seen>::template kThen<AnyType> ? 0 : Seen;
  }
}

}  // namespace detail
}  // namespace reside
