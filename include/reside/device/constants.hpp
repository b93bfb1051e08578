// RESIDE_CONSTANT. The host lists the values that were set in RESIDE_SETTINGS, ahead of the source.
#pragma once

#include <reside/detail/abi/declaration.hpp>

#ifndef RESIDE_SETTINGS
#define RESIDE_SETTINGS
#endif

/// Declares `constexpr type name`, which the manifest, `--set` or the API can set.
#define RESIDE_CONSTANT(type, name, ...)                                       \
  RESIDE_EXPORTED const ::reside::detail::Declaration reside_constant_##name = \
      ::reside::detail::declare_constant<type>(#name, __VA_ARGS__);            \
  [[maybe_unused]] constexpr type name = ::reside::detail::constant_value<type>(#name, __VA_ARGS__)

namespace reside::detail {

/// A value that was set, and the types that can hold it, as a bit for each Scalar.
struct Setting {
  const char* name;
  u32 fits;
  u64 integer;
  u32 float_bits;
  u64 double_bits;
};

RESIDE_DEVICE constexpr bool same_name(const char* a, const char* b) {
  for (; *a == *b; ++a, ++b) {
    if (*a == 0) return true;
  }
  return false;
}

RESIDE_DEVICE constexpr Declaration declare(const char* name, Declared what, Type type) {
  Declaration out{};
  for (u32 i = 0; name[i] != 0; ++i) out.name[i] = name[i];
  out.what = what;
  out.type = type;
  return out;
}

template <class T, usize NameBytes>
RESIDE_DEVICE constexpr Declaration declare_constant(const char (&name)[NameBytes], T fallback) {
  static_assert(kSame<T, bool> || kFloat<T> || (kInteger<T> && sizeof(T) >= 2),
                "a constant is a bool, a 16-, 32- or 64-bit integer, a float or a double");
  static_assert(NameBytes <= kNameBytes, "a constant's name has at most 63 characters");
  Declaration out = declare(name, Declared::constant, {kScalar<T>, Form::value, sizeof(T)});
  if constexpr (kFloat<T>) {
    out.default_real = fallback;
  } else {
    out.default_integer = static_cast<i64>(fallback);
  }
  return out;
}

/// A setting that does not fit is passed over here, so that the program still compiles and the host
/// can refuse the setting with a list of what the program declares.
template <class T>
RESIDE_DEVICE constexpr T constant_value(const char* name, T fallback) {
  const Setting settings[] = {RESIDE_SETTINGS{"", 0, 0, 0, 0}};
  for (const Setting& setting : settings) {
    if (same_name(setting.name, name) &&
        ((setting.fits >> static_cast<u32>(kScalar<T>)) & 1) != 0) {
      if constexpr (kSame<T, float>) return __builtin_bit_cast(T, setting.float_bits);
      if constexpr (kSame<T, double>) return __builtin_bit_cast(T, setting.double_bits);
      return static_cast<T>(setting.integer);
    }
  }
  return fallback;
}

}  // namespace reside::detail
