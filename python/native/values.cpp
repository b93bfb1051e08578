#include "values.hpp"

#include <fmt/format.h>

#include <array>

namespace reside::python {
namespace {

using Code = nb::dlpack::dtype_code;

struct Element {
  Scalar scalar;
  Code code;
  unsigned bits;
  std::string_view name;
};

constexpr std::array<Element, 13> kElements{{{Scalar::f32, Code::Float, 32, "float32"},
                                             {Scalar::f64, Code::Float, 64, "float64"},
                                             {Scalar::f16, Code::Float, 16, "float16"},
                                             {Scalar::bf16, Code::Bfloat, 16, "bfloat16"},
                                             {Scalar::i8, Code::Int, 8, "int8"},
                                             {Scalar::i16, Code::Int, 16, "int16"},
                                             {Scalar::i32, Code::Int, 32, "int32"},
                                             {Scalar::i64, Code::Int, 64, "int64"},
                                             {Scalar::u8, Code::UInt, 8, "uint8"},
                                             {Scalar::u16, Code::UInt, 16, "uint16"},
                                             {Scalar::u32, Code::UInt, 32, "uint32"},
                                             {Scalar::u64, Code::UInt, 64, "uint64"},
                                             {Scalar::boolean, Code::Bool, 8, "bool"}}};

std::optional<Value> integer_value(nb::handle integer) {
  std::int64_t whole = 0;
  std::uint64_t natural = 0;
  if (nb::try_cast(integer, whole, false)) return whole;
  if (nb::try_cast(integer, natural, false)) return natural;
  return std::nullopt;
}

}  // namespace

std::optional<Value> to_value(nb::handle number) {
  if (PyBool_Check(number.ptr())) return number.ptr() == Py_True;
  if (PyLong_CheckExact(number.ptr())) return integer_value(number);
  if (PyFloat_Check(number.ptr())) return PyFloat_AsDouble(number.ptr());
  // Not __float__ or __index__, which would quietly copy a tensor of one element from its GPU.
  const nb::module_ numpy = nb::module_::import_("numpy");
  if (nb::isinstance(number, numpy.attr("bool_"))) return number.is(numpy.attr("True_"));
  if (nb::isinstance(number, numpy.attr("floating"))) return nb::cast<double>(nb::float_(number));
  if (PyLong_Check(number.ptr()) || nb::isinstance(number, numpy.attr("integer")))
    return integer_value(nb::int_(number));
  return std::nullopt;
}

Value number_for(const Type& parameter, nb::handle given) {
  const std::optional<Value> value = to_value(given);
  if (value && value->to_bits(parameter.scalar)) return *value;
  if (!value && !PyLong_Check(given.ptr())) {
    throw Misfit{PyExc_TypeError, fmt::format("is of the type {}, and must be a number",
                                              nb::inst_name(given).c_str())};
  }
  const bool is_float = value && std::holds_alternative<double>(value->variant());
  const bool is_bool = value && std::holds_alternative<bool>(value->variant());
  const bool takes_integers = parameter.scalar >= Scalar::i8 && parameter.scalar <= Scalar::u64;
  const bool wrong_kind =
      is_bool || parameter.scalar == Scalar::boolean || (is_float && takes_integers);
  throw Misfit{
      wrong_kind ? PyExc_TypeError : PyExc_ValueError,
      fmt::format("is {}, which doesn't fit {}", nb::repr(given).c_str(), to_string(parameter))};
}

nb::object from_value(const Value& value) {
  return std::visit(
      []<class T>(T held) -> nb::object {
        if constexpr (std::is_same_v<T, std::monostate>) {
          return nb::none();
        } else {
          return nb::cast(held);
        }
      },
      value.variant());
}

Constants to_constants(const nb::dict& constants) {
  Constants converted;
  for (const auto& [key, given] : constants) {
    const std::string name = nb::str(key).c_str();
    const std::optional<Value> value = to_value(given);
    if (!value) {
      throw nb::type_error(
          fmt::format("the constant {} must be a bool, a float or an integer of 64 bits, not {}",
                      name, nb::repr(given).c_str())
              .c_str());
    }
    converted[name] = *value;
  }
  return converted;
}

Scalar scalar_of(nb::dlpack::dtype dtype) {
  for (const Element& element : kElements) {
    if (element.code == Code{dtype.code} && element.bits == dtype.bits && dtype.lanes == 1)
      return element.scalar;
  }
  return Scalar::other;
}

nb::dlpack::dtype dtype_of(Scalar scalar) {
  for (const Element& element : kElements) {
    if (element.scalar == scalar)
      return {static_cast<std::uint8_t>(element.code), static_cast<std::uint8_t>(element.bits), 1};
  }
  throw nb::buffer_error("DLPack has no structs");
}

Scalar scalar_named(std::string_view numpy_name) {
  for (const Element& element : kElements) {
    if (element.name == numpy_name) return element.scalar;
  }
  return Scalar::other;
}

std::string numpy_name(Scalar scalar) {
  for (const Element& element : kElements) {
    if (element.scalar == scalar) return std::string(element.name);
  }
  return "structs";
}

std::string numpy_name(nb::dlpack::dtype dtype) {
  if (scalar_of(dtype) != Scalar::other) return numpy_name(scalar_of(dtype));
  if (Code{dtype.code} == Code::Complex) return fmt::format("complex{}", dtype.bits);
  return fmt::format("DLPack's type {} of {} bits", dtype.code, dtype.bits * dtype.lanes);
}

}  // namespace reside::python
