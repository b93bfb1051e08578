#include "runtime/request.hpp"

#include <cstring>
#include <reside/detail/abi/service.hpp>

#include "runtime/array_fit.hpp"
#include "runtime/internals.hpp"
#include "support/text.hpp"

namespace reside::detail {
namespace {

/// The commonest argument, which a signed and an unsigned parameter hold alike. Value::to_bits
/// would take a fifth of a submit's time.
inline std::optional<u64> small_integer(const Value& value, const Type& wanted) {
  const auto* natural = std::get_if<std::uint64_t>(&value.variant());
  const auto* whole = std::get_if<std::int64_t>(&value.variant());
  const u64 word = natural != nullptr ? *natural : whole != nullptr ? *whole : ~u64{0};
  const bool integer =
      wanted.form == Form::value && wanted.scalar >= Scalar::i8 && wanted.scalar <= Scalar::u64;
  return integer && word >> (8 * wanted.bytes - 1) == 0 ? std::optional(word) : std::nullopt;
}

u64 number_word(const Interface::Task& task, std::size_t index, const Value& value) {
  const Type& wanted = task.parameters[index];
  if (const std::optional<u64> word = small_integer(value, wanted)) return *word;
  const auto bits = wanted.form == Form::value ? value.to_bits(wanted.scalar) : std::nullopt;
  if (!bits) ParameterFit(task, index).mismatch(to_string(value));
  return *bits;
}

u32 words_of(const Type& parameter) {
  if (parameter.form == Form::value) return (parameter.bytes + 7) / 8;
  return is_pipe(parameter) ? kPipeWords : std::max(2U, 1 + 2 * parameter.rank);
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

ArgumentNeeds::ArgumentNeeds(const Interface& interface) {
  const auto add = [&](const Interface::Task& task) {
    // A service also holds its state and its input.
    u32 arrays = (task.has_workspace ? 1 : 0) + (task.can_serve ? 2 : 0);
    u32 words = (task.has_workspace ? kWorkspaceWords : 0) + (task.can_serve ? 1 : 0);
    for (const Type& parameter : task.parameters) {
      arrays += parameter.form != Form::value ? 1 : 0;
      words += words_of(parameter);
    }
    buffers = std::max(buffers, arrays);
    extra_words = extra_words || words > kCallArguments;
    workspace = workspace || task.has_workspace;
  };
  for (const Interface::Task& task : interface.tasks) add(task);
  if (interface.init) add(*interface.init);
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
  words = kCallWords - kCallArguments;
  buffer_count = 0;
  u64* next = call.arguments;
  const auto add = [&](u64 word) {
    if (words == kCallWords) next = extra.data();
    *next++ = word;
    if (words < kCallWords) call.header |= word >> 63 << words;
    ++words;
  };
  const u64 state = service != nullptr ? reinterpret_cast<std::uintptr_t>(service->address()) : 0;
  u32 outputs = 0;
  has_buffers = service != nullptr;
  if (task->can_serve) add(state);
  if (task->has_workspace) {
    has_buffers = true;
    add(workspace ? reinterpret_cast<std::uintptr_t>(workspace->address()) : 0);
    add(workspace ? workspace->size() : 0);
    add(spare_bytes);
  } else {
    workspace.reset();
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Type& wanted = task->parameters[i];
    if (const RawBuffer* buffer = arguments[i].buffer()) {
      const Axes axes = ParameterFit(*task, i).check(*buffer, backend);
      const Storage& storage = *Internals::storage(*buffer);
      has_buffers = true;
      if (storage.region() != nullptr) {
        const Usage usage =
            (wanted.form == Form::span ? kWrites : 0) | (options->concurrent ? kConcurrent : 0);
        all_buffers[buffer_count++] = {storage.region(), usage};
      }
      if (!storage.memory().in_device_memory) call.header |= kBorrowsCall;
      add(reinterpret_cast<std::uintptr_t>(storage.address()));
      u64 count = 1;
      for (const Axis& axis : axes) {
        count *= axis.extent;
        if (wanted.rank == 0) continue;
        add(axis.extent);
        add(axis.byte_stride);
      }
      if (wanted.rank == 0) add(count);
    } else if (const RawPipe* pipe = Internals::pipe(arguments[i])) {
      const PipeState& connected = Internals::state(*pipe);
      ParameterFit(*task, i).check(connected, backend, serves_pipe && i == 0);
      has_buffers = true;
      const auto end = std::bit_cast<std::array<u64, kPipeWords - 1>>(connected.on_device());
      // The device puts each record in place of a service's input.
      for (u32 k = 0; k < words_of(wanted); ++k)
        add(!is_pipe(wanted) ? 0
            : k < end.size() ? end[k]
            : serves_pipe    ? state + outputs % kMaxOutputs
                             : 0);
      outputs += wanted.form == Form::sender ? 1 : 0;
    } else if (const StructLayout* layout = Internals::layout(arguments[i])) {
      if (wanted.form != Form::value) ParameterFit(*task, i).mismatch("a struct");
      ParameterFit(*task, i).check(*layout);
      const auto* bytes = static_cast<const std::byte*>(Internals::struct_bytes(arguments[i]));
      for (std::size_t at = 0; at < wanted.bytes; at += sizeof(u64)) {
        u64 word = 0;
        std::memcpy(&word, bytes + at, std::min(sizeof(u64), wanted.bytes - at));
        add(word);
      }
    } else {
      add(number_word(*task, i, Internals::value(arguments[i])));
    }
  }
  if (words > kHeadWords) call.header |= kLongCall;
  if (words > kCallWords) call.header |= kExtraCall;
}

}  // namespace reside::detail
