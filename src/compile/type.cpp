#include <algorithm>
#include <array>
#include <memory>
#include <reside/type.hpp>

#include "support/text.hpp"

namespace reside {
namespace {

constexpr std::array kScalarNames{"void", "bool", "i8",  "u8",  "i16", "u16", "i32",
                                  "u32",  "i64",  "u64", "f32", "f64", "f16", "bf16"};

const char* scalar_name(Scalar scalar) { return kScalarNames.at(static_cast<std::size_t>(scalar)); }

void require_nested(const Field& whole) {
  if (whole.items != 0 &&
      (whole.fields.size() != 1 || whole.fields[0].bytes * whole.items != whole.bytes))
    detail::refuse("an array's items must fill it, and those of {} don't", to_string(whole));
  std::size_t end = 0;
  for (const Field& field : whole.fields) {
    if (field.offset < end || field.bytes == 0 || field.offset + field.bytes > whole.bytes) {
      detail::refuse("the fields of {} must have bytes of their own within it, in order",
                     to_string(whole));
    }
    end = field.offset + field.bytes;
    require_nested(field);
  }
}

/// Bytes that hold numbers of one type, or are unknown, or are padding, which is Scalar::none.
struct Run {
  Scalar scalar;
  std::size_t begin;
  std::size_t end;
  std::size_t item_bytes;
  std::string path;
};

Run run_at(const Field& whole, std::size_t at, std::size_t base = 0, const std::string& path = "") {
  if (whole.fields.empty()) return {whole.scalar, base, base + whole.bytes, whole.bytes, path};
  if (whole.items != 0) {
    const Field& item = whole.fields[0];
    if (item.fields.empty()) return {item.scalar, base, base + whole.bytes, item.bytes, path};
    const std::size_t index = (at - base) / item.bytes;
    return run_at(item, at, base + index * item.bytes, fmt::format("{}[{}]", path, index));
  }
  for (std::size_t number = 1; const Field& field : whole.fields) {
    const std::size_t begin = base + field.offset;
    if (at < begin) return {Scalar::none, at, begin, 1, ""};
    const std::string name = field.name.empty() ? std::to_string(number) : field.name;
    if (at < begin + field.bytes)
      return run_at(field, at, begin, path.empty() ? name : fmt::format("{}.{}", path, name));
    ++number;
  }
  return {Scalar::none, at, base + whole.bytes, 1, ""};
}

std::string number_difference(const Field& wanted, const Field& given) {
  for (std::size_t at = 0; at < wanted.bytes;) {
    const Run ours = run_at(wanted, at);
    const Run theirs = run_at(given, at);
    const bool in_step =
        (at - ours.begin) % ours.item_bytes == 0 && (at - theirs.begin) % theirs.item_bytes == 0;
    if (ours.scalar != Scalar::none && ours.scalar != Scalar::other &&
        theirs.scalar != Scalar::other && (ours.scalar != theirs.scalar || !in_step)) {
      return fmt::format("at byte {} it has {}, where {} is {}", at,
                         theirs.scalar == Scalar::none ? "padding"
                         : in_step ? scalar_name(theirs.scalar)
                                   : fmt::format("a part of an {}", scalar_name(theirs.scalar)),
                         ours.path.empty() ? "the element" : "the field " + ours.path,
                         scalar_name(ours.scalar));
    }
    at = std::min(ours.end, theirs.end);
  }
  return "";
}

std::string name_difference(const Field& wanted, const Field& given) {
  for (const Field& ours : wanted.fields) {
    for (const Field& theirs : given.fields) {
      if (ours.offset != theirs.offset && !ours.name.empty() && ours.name == theirs.name) {
        return fmt::format("its field {} is at byte {}, and must be at byte {}", ours.name,
                           theirs.offset, ours.offset);
      }
      if (ours.offset != theirs.offset || ours.bytes != theirs.bytes) continue;
      if (std::string inner = name_difference(ours, theirs); !inner.empty()) return inner;
    }
  }
  return "";
}

}  // namespace

Field detail::take_field(std::span<const TypeRecord>& records) {
  if (records.empty()) refuse("a compiled program's record of a type is incomplete");
  const TypeRecord record = records.front();
  records = records.subspan(1);
  Field field{"", record.type.scalar, record.offset, record.type.bytes, record.items};
  for (u32 part = 0; part < record.parts; ++part) field.fields.push_back(take_field(records));
  return field;
}

Type StructLayout::describe(Field whole, std::size_t alignment) {
  // A list that needs no lock, which a fork could copy while it is held.
  static constinit std::atomic<const StructLayout*> newest = nullptr;
  if (whole.bytes == 0 || !std::in_range<unsigned>(whole.bytes) || alignment == 0)
    detail::refuse("a struct can't have {} bytes, aligned to {}", whole.bytes, alignment);
  require_nested(whole);
  Type type{Scalar::other, Form::value, static_cast<unsigned>(whole.bytes)};
  std::unique_ptr<StructLayout> made(new StructLayout(std::move(whole), alignment));
  made->older_ = newest;
  do {
    for (type.layout = made->older_; type.layout != nullptr; type.layout = type.layout->older_) {
      if (type.layout->alignment_ == alignment && *type.layout == *made) return type;
    }
  } while (!newest.compare_exchange_strong(made->older_, made.get()));
  type.layout = made.release();
  return type;
}

std::string StructLayout::difference(const StructLayout& given) const {
  if (accepted_.load(std::memory_order_relaxed) == &given) return "";
  std::string found = given.bytes != bytes
                          ? fmt::format("it has {} bytes, and must have {}", given.bytes, bytes)
                          : number_difference(*this, given);
  if (found.empty()) found = name_difference(*this, given);
  if (found.empty()) accepted_.store(&given, std::memory_order_relaxed);
  return found;
}

std::string to_string(Type type) {
  std::string element = type.scalar == Scalar::other ? fmt::format("{}-byte struct", type.bytes)
                                                     : scalar_name(type.scalar);
  if (type.form == Form::value) return element;
  if (is_pipe(type))
    return fmt::format("{}<{}>", type.form == Form::sender ? "Sender" : "Receiver", element);
  if (type.form == Form::const_span) element.insert(0, "const ");
  return type.rank == 0 ? fmt::format("Span<{}>", element)
                        : fmt::format("MdSpan<{}, {}>", element, type.rank);
}

std::string to_string(const Field& field) {
  std::string declarator = field.name.empty() ? "" : " " + field.name;
  const Field* item = &field;
  for (; item->items != 0 && !item->fields.empty(); item = item->fields.data())
    declarator += fmt::format("[{}]", item->items);
  if (item->fields.empty()) {
    if (item->scalar != Scalar::other) return scalar_name(item->scalar) + declarator;
    return (item->bytes == 1 ? "byte" : fmt::format("{} bytes", item->bytes)) + declarator;
  }
  std::string members;
  for (const Field& member : item->fields)
    members += (members.empty() ? "" : ", ") + to_string(member);
  return fmt::format("{{{}}}{}", members, declarator);
}

}  // namespace reside
