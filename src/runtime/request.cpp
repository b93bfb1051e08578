#include "runtime/request.hpp"

#include "runtime/internals.hpp"
#include "support/text.hpp"

namespace reside::detail {
namespace {

[[noreturn]] void mismatch(const Interface::Task& task, std::size_t index, const std::string& got) {
  refuse("argument {} of the task {} must fit {}, and got {}", index + 1, to_string(task),
         to_string(task.parameters[index]), got);
}

/// The commonest argument, which a signed and an unsigned parameter hold alike. Value::to_bits
/// would take a fifth of a submit's time.
inline std::optional<u64> small_integer(const Value& value, Type wanted) {
  const auto* natural = std::get_if<std::uint64_t>(&value.variant());
  const auto* whole = std::get_if<std::int64_t>(&value.variant());
  const u64 word = natural != nullptr ? *natural : whole != nullptr ? *whole : ~u64{0};
  const bool integer =
      wanted.form == Form::value && wanted.scalar >= Scalar::i8 && wanted.scalar <= Scalar::u64;
  return integer && word >> (8 * wanted.bytes - 1) == 0 ? std::optional(word) : std::nullopt;
}

u64 number_word(const Interface::Task& task, std::size_t index, const Value& value) {
  const Type wanted = task.parameters[index];
  if (const std::optional<u64> word = small_integer(value, wanted)) return *word;
  const auto bits = wanted.form == Form::value ? value.to_bits(wanted.scalar) : std::nullopt;
  if (!bits) mismatch(task, index, to_string(value));
  return *bits;
}

const Storage& storage_for(const Interface::Task& task, std::size_t index, const RawBuffer& buffer,
                           const Backend& backend) {
  const Type wanted = task.parameters[index];
  const Type element = buffer.element();
  const Storage* storage = Internals::storage(buffer).get();
  if (storage == nullptr) mismatch(task, index, "a buffer that was moved from");
  if (wanted.form == Form::value || element.scalar != wanted.scalar ||
      element.bytes != wanted.bytes)
    mismatch(task, index, "a buffer of " + to_string(element));
  if (const Backend& home = storage->backend(); &home != &backend) {
    mismatch(
        task, index,
        fmt::format("a buffer on {}, while the mesh is on {}", home.info().id, backend.info().id));
  }
  return *storage;
}

void check_pin(const Interface::Task& task, unsigned node, unsigned nodes) {
  if (task.grid) refuse("the task {} runs on every node, so it can't be pinned", to_string(task));
  if (node >= nodes)
    refuse("a task can't be pinned to node {}: the mesh has nodes 0 to {}", node, nodes - 1);
}

}  // namespace

u64 deadline_in_ns(Seconds deadline) {
  constexpr Seconds kShortest{1e-9};
  constexpr Seconds kLongest{1e9};
  if (!(deadline.count() > 0))
    refuse("a deadline must be a number of seconds above 0, not {}", deadline.count());
  return std::chrono::ceil<std::chrono::nanoseconds>(std::clamp(deadline, kShortest, kLongest))
      .count();
}

void Request::pack(const Interface::Task& for_task, const Backend& backend, unsigned nodes) {
  task = &for_task;
  if (arguments.size() != task->parameters.size()) {
    refuse("the task {} takes {} argument{}, and got {}", to_string(*task), task->parameters.size(),
           task->parameters.size() == 1 ? "" : "s", arguments.size());
  }
  if (options->node) check_pin(*task, *options->node, nodes);
  call.deadline_ns = options->deadline ? deadline_in_ns(*options->deadline) : 0;
  call.header = u64{task->index} << 32 | (task->grid ? kGridCall : 0) |
                (options->node ? kPinnedCall : 0) | (task->name.empty() ? kInitCall : 0);
  words = kCallWords - kArgumentWords;
  buffer_count = 0;
  u64* next = call.arguments;
  const auto add = [&](u64 word) {
    *next++ = word;
    call.header |= word >> 63 << words++;
  };
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const RawBuffer* buffer = Internals::buffer(arguments[i]);
    if (buffer == nullptr) {
      add(number_word(*task, i, Internals::value(arguments[i])));
      continue;
    }
    const Storage& storage = storage_for(*task, i, *buffer, backend);
    has_buffers = true;
    if (storage.region() != nullptr) {
      const Usage usage = (task->parameters[i].form == Form::span ? kWrites : 0) |
                          (options->concurrent ? kConcurrent : 0);
      all_buffers[buffer_count++] = {storage.region(), usage};
    }
    if (storage.may_be_on_host()) call.header |= kBorrowsCall;
    add(reinterpret_cast<std::uintptr_t>(storage.address()));
    add(buffer->size());
  }
  if (words > kHeadWords) call.header |= kLongCall;
}

}  // namespace reside::detail
