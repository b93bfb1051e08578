// How a compiled program describes its tasks and constants. The host finds these records in the
// compiled image by their mark, so it needs no device to read them.
#pragma once

#include <reside/detail/abi/queue.hpp>
#include <reside/device/small_floats.hpp>

namespace reside {

/// `other` is any struct.
enum class Scalar : unsigned char {
  none,
  boolean,
  i8,
  u8,
  i16,
  u16,
  i32,
  u32,
  i64,
  u64,
  f32,
  f64,
  f16,
  bf16,
  other
};
enum class Form : unsigned char { value, span, const_span, sender, receiver };

class StructLayout;

struct Type {
  Scalar scalar = Scalar::none;
  Form form = Form::value;
  unsigned bytes = 0;                    ///< Of the value, or of one element.
  unsigned rank = 0;                     ///< The axes of an MdSpan, and 0 for anything else.
  const StructLayout* layout = nullptr;  ///< On the host, a struct's fields if they are known.
};

namespace detail {

template <class T>
inline constexpr Scalar kScalar = kSame<T, bool>   ? Scalar::boolean
                                  : kFloat<T>      ? (sizeof(T) == 4 ? Scalar::f32 : Scalar::f64)
                                  : kSame<T, Half> ? Scalar::f16
                                  : kSame<T, Bf16> ? Scalar::bf16
                                  : !kInteger<T>   ? Scalar::other
                                  : sizeof(T) == 1 ? (kSigned<T> ? Scalar::i8 : Scalar::u8)
                                  : sizeof(T) == 2 ? (kSigned<T> ? Scalar::i16 : Scalar::u16)
                                  : sizeof(T) == 4 ? (kSigned<T> ? Scalar::i32 : Scalar::u32)
                                                   : (kSigned<T> ? Scalar::i64 : Scalar::u64);

enum class Declared : u32 { nothing, constant, mention, node_task, grid_task };

constexpr u32 kNameBytes = 64;

struct Declaration {
  u64 mark[2] = {0x9d1c5e3a7b40f2e6, 0x31c8a4d7e95b60f3};
  char name[kNameBytes] = {};  ///< Empty for the init task.
  Declared what = Declared::nothing;
  u32 index = 0;
  Type type;               ///< Of the constant, or of the task's result.
  u32 records_offset = 0;  ///< In bytes, from here to the TypeRecords of the parameters.
  u32 records = 0;
  i64 default_integer = 0;
  double default_real = 0;
  bool can_serve = false;      ///< The task's first word is the address of a ServiceState, or 0.
  bool has_workspace = false;  ///< Its next are kWorkspaceWords.
};

}  // namespace detail
}  // namespace reside
