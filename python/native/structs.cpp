#include "structs.hpp"

#include <fmt/format.h>
#include <nanobind/stl/string.h>

#include <algorithm>
#include <cstring>

namespace reside::python {
namespace {

Field field_from(const nb::tuple& description) {
  Field field{nb::cast<std::string>(description[0]),
              scalar_named(nb::cast<std::string>(description[1])),
              nb::cast<std::size_t>(description[2]), nb::cast<std::size_t>(description[3]),
              nb::cast<std::size_t>(description[4])};
  for (const nb::handle inner : nb::object(description[5]))
    field.fields.push_back(field_from(nb::cast<nb::tuple>(inner)));
  return field;
}

/// A struct or one of its fields, and the place of its bytes.
class FieldWriter {
 public:
  FieldWriter(const Field& field, std::byte* to, const FieldWriter* outer = nullptr,
              std::size_t index = 0)
      : field_(field), to_(to), outer_(outer), index_(index) {}

  void write(nb::handle given) const {
    if (field_.scalar != Scalar::other) return write_number(given);
    if (PyTuple_CheckExact(given.ptr()) || PyList_CheckExact(given.ptr())) return in_order(given);
    if (PyDict_CheckExact(given.ptr())) return by_name(nb::borrow<nb::dict>(given));
    if (PyBytes_Check(given.ptr())) return write_bytes(nb::borrow<nb::bytes>(given));
    nb::list names;
    for (const Field& member : field_.fields) names.append(member.name);
    const nb::object plain = nb::module_::import_("reside._structs").attr("unpack")(given, names);
    if (plain.is_none()) refuse_type(given);
    if (!nb::hasattr(plain, "element")) return write(plain);
    Field whole = field_;
    whole.name.clear();
    whole.offset = 0;
    const StructLayout& theirs = *nb::cast<Type>(plain.attr("element")).layout;
    if (const std::string why = StructLayout::describe(whole).layout->difference(theirs);
        !why.empty())
      refuse(PyExc_TypeError, fmt::format("is {}", to_string(theirs)), ": " + why);
    write(plain.attr("data"));
  }

 private:
  std::string path() const {
    if (outer_ == nullptr) return "";
    const std::string before = outer_->path();
    if (outer_->field_.items != 0) return fmt::format("{}[{}]", before, index_);
    return before + (before.empty() ? "" : ".") +
           (field_.name.empty() ? std::to_string(index_ + 1) : field_.name);
  }

  [[noreturn]] void raise(PyObject* exception, const std::string& problem) const {
    throw Misfit{exception, outer_ == nullptr
                                ? problem
                                : fmt::format("has a field {} that {}", path(), problem)};
  }

  [[noreturn]] void refuse(PyObject* exception, const std::string& what,
                           const std::string& more = "") const {
    Field unnamed = field_;
    unnamed.name.clear();
    raise(exception, fmt::format("{}, and must be {}{}", what, to_string(unnamed), more));
  }

  [[noreturn]] void refuse_type(nb::handle given) const {
    refuse(PyExc_TypeError, fmt::format("is of the type {}", nb::inst_name(given).c_str()),
           field_.fields.empty() ? ". Its fields are unknown, so pass its bytes"
           : field_.items != 0   ? ". Pass a sequence"
                                 : ". Pass a tuple, a dict or an element of a structured array");
  }

  void write_number(nb::handle given) const {
    try {
      const Type type{field_.scalar, Form::value, static_cast<unsigned>(field_.bytes)};
      const std::uint64_t bits = *number_for(type, given).to_bits(field_.scalar);
      std::memcpy(to_, &bits, field_.bytes);
    } catch (const Misfit& misfit) {
      raise(misfit.exception, misfit.problem);
    }
  }

  /// Text may be shorter than its array.
  void write_bytes(const nb::bytes& given) const {
    const bool is_text = field_.items == field_.bytes;
    if (is_text ? given.size() > field_.bytes : given.size() != field_.bytes)
      refuse(PyExc_ValueError, fmt::format("has {} bytes", given.size()),
             fmt::format(", which has {}", field_.bytes));
    std::memcpy(to_, given.c_str(), given.size());
  }

  FieldWriter part(std::size_t index) const {
    const Field& inner = field_.fields[field_.items != 0 ? 0 : index];
    return {inner, to_ + (field_.items != 0 ? index * inner.bytes : inner.offset), this, index};
  }

  void in_order(nb::handle given) const {
    if (field_.fields.empty()) refuse_type(given);
    const std::size_t count = field_.items != 0 ? field_.items : field_.fields.size();
    const std::size_t length = nb::len(given);
    if (length != 1 && field_.items == 0 && count == 1 && field_.fields[0].items != 0)
      return part(0).in_order(given);
    if (length != count)
      refuse(PyExc_TypeError, fmt::format("has {} item{}", length, length == 1 ? "" : "s"));
    for (std::size_t i = 0; i < count; ++i) part(i).write(nb::object(given[i]));
  }

  void by_name(const nb::dict& given) const {
    if (field_.fields.empty() || field_.items != 0) refuse_type(given);
    if (field_.fields[0].name.empty()) {
      refuse(PyExc_TypeError, "names its fields",
             ", whose names the program's text doesn't show. Pass a tuple");
    }
    for (const auto& [key, value] : given) {
      if (std::ranges::count(field_.fields, nb::str(key).c_str(), &Field::name) == 0)
        refuse(PyExc_TypeError, fmt::format("has the key {}", nb::repr(key).c_str()));
    }
    for (std::size_t i = 0; i < field_.fields.size(); ++i) {
      const char* name = field_.fields[i].name.c_str();
      if (!given.contains(name)) refuse(PyExc_TypeError, fmt::format("lacks the field {}", name));
      part(i).write(nb::object(given[name]));
    }
  }

  const Field& field_;
  std::byte* to_;
  const FieldWriter* outer_;
  std::size_t index_;
};

}  // namespace

Type struct_type(const nb::tuple& description) {
  return StructLayout::describe(field_from(description));
}

void write_struct(const StructLayout& layout, nb::handle given, std::byte* to) {
  FieldWriter(layout, to).write(given);
}

}  // namespace reside::python
