#include "runtime/array_fit.hpp"

#include "runtime/internals.hpp"
#include "support/text.hpp"

namespace reside::detail {
namespace {

bool is_all_of(const Field& field, Scalar scalar) {
  if (field.fields.empty()) return field.scalar == scalar || field.scalar == Scalar::other;
  return std::ranges::all_of(field.fields,
                             [&](const Field& inner) { return is_all_of(inner, scalar); });
}

}  // namespace

void ParameterFit::refuse_argument(const std::string& problem, bool wrong_type) const {
  throw ArgumentError(
      fmt::format("argument {} of the task {} {}", index_ + 1, to_string(task_), problem),
      wrong_type);
}

void ParameterFit::mismatch(const std::string& got) const {
  refuse_argument(fmt::format("must fit {}, and got {}", to_string(wanted_), got), true);
}

void ParameterFit::check(const StructLayout& given) const {
  if (wanted_.layout == nullptr) mismatch("a struct");
  const std::string difference = wanted_.layout->difference(given);
  if (difference.empty()) return;
  refuse_argument(fmt::format("has {}, and must have {}: {}", to_string(given),
                              to_string(*wanted_.layout), difference),
                  true);
}

void ParameterFit::check(const PipeState& pipe, const Backend& backend, bool input) const {
  const bool has_fields = wanted_.layout != nullptr && pipe.record.layout != nullptr;
  const bool same = pipe.record.scalar == wanted_.scalar && pipe.record.bytes == wanted_.bytes;
  if (!(input ? wanted_.form == Form::value : is_pipe(wanted_)) || !(same || has_fields))
    mismatch("a pipe of " + to_string(pipe.record));
  if (has_fields) check(*pipe.record.layout);
  if (const Backend& home = Internals::storage(pipe.memory())->backend(); &home != &backend)
    mismatch(
        fmt::format("a pipe on {}, while the mesh is on {}", home.info().id, backend.info().id));
  const bool sends = wanted_.form == Form::sender;
  if (pipe.ends == (sends ? PipeEnds::from_host : PipeEnds::to_host))
    refuse_argument(
        fmt::format("is a pipe that only the host can {}", sends ? "send to" : "receive from"));
  if (wanted_.form == Form::receiver && pipe.is_served)
    refuse_argument("is a pipe that a service takes all records from. Stop that first");
}

Axes ParameterFit::without_struct_axes(const RawBuffer& buffer) const {
  const Type number = buffer.element();
  if (number.scalar != Scalar::u8 && !is_all_of(*wanted_.layout, number.scalar)) {
    refuse_argument(fmt::format("is an array of {}, and its elements must be {}. Pass an array of "
                                "such structs, or their bytes as u8",
                                to_string(number), to_string(*wanted_.layout)),
                    true);
  }
  const Axes axes = buffer.axes();
  std::size_t outer = axes.size();
  std::size_t bytes = number.bytes;
  while (outer > wanted_.rank && (wanted_.rank != 0 || bytes < wanted_.bytes))
    bytes *= axes[--outer].extent;
  if (axes.size() < wanted_.rank) return axes;
  if (bytes != wanted_.bytes && outer == axes.size() && wanted_.rank != 0) {
    refuse_argument(fmt::format("has {} axes, and needs another for the numbers of each {}",
                                axes.size(), to_string(*wanted_.layout)));
  }
  if (bytes != wanted_.bytes) {
    refuse_argument(
        fmt::format("has rows of {} bytes, and each must be one struct of {}",
                    wanted_.rank != 0 || axes.empty() ? bytes : axes.back().extent * number.bytes,
                    wanted_.bytes));
  }
  if (buffer.size() != 0 && !Geometry(axes.subspan(outer), number.bytes).contiguous) {
    refuse_argument(
        fmt::format("is not contiguous within each struct: it has {}. Pass a "
                    "contiguous copy",
                    shape_and_strides(axes, number.bytes)));
  }
  return axes.first(outer);
}

void ParameterFit::check_memory(const Storage& storage, Axes axes) const {
  const bool writes = wanted_.form == Form::span;
  if (writes && storage.memory().read_only) {
    refuse_argument(
        "is read-only, and the task may write to it. Pass a writable array, or make the "
        "parameter's elements const");
  }
  if (storage.geometry().count == 0) return;
  auto bits = reinterpret_cast<std::uintptr_t>(storage.address());
  for (const Axis& axis : axes) bits |= axis.extent > 1 ? axis.byte_stride : 0;
  const std::size_t alignment = wanted_.layout ? wanted_.layout->alignment() : wanted_.bytes;
  if ((bits & (alignment - 1)) != 0) {
    refuse_argument(fmt::format(
        "is misaligned: its address and its strides must be multiples of {} bytes", alignment));
  }
  if (writes && !storage.geometry().contiguous && overlaps_itself(axes, wanted_.bytes)) {
    refuse_argument(
        fmt::format("has elements that overlap, and the task may write to them: it has "
                    "{}. Pass a copy, or make the parameter's elements const",
                    shape_and_strides(axes, wanted_.bytes)));
  }
}

Axes ParameterFit::check(const RawBuffer& buffer, const Backend& backend) const {
  const Storage* storage = Internals::storage(buffer).get();
  if (storage == nullptr) mismatch("a buffer that was moved from");
  const Type element = buffer.element();
  const bool folds = wanted_.scalar == Scalar::other && element.scalar != Scalar::other;
  const bool has_fields = wanted_.layout != nullptr && element.layout != nullptr;
  const bool same = element.scalar == wanted_.scalar && element.bytes == wanted_.bytes;
  if (wanted_.form == Form::value || is_pipe(wanted_) || !(same || folds || has_fields))
    mismatch("a buffer of " + to_string(element));
  if (has_fields) check(*element.layout);
  if (const Backend& home = storage->backend(); &home != &backend) {
    mismatch(
        fmt::format("a buffer on {}, while the mesh is on {}", home.info().id, backend.info().id));
  }
  const Axes axes = folds ? without_struct_axes(buffer) : storage->axes();
  if (wanted_.rank == 0 && !storage->geometry().contiguous) {
    refuse_argument(
        fmt::format("is not contiguous in C order: it has {}. Pass a contiguous copy, "
                    "or make the parameter an MdSpan",
                    shape_and_strides(storage->axes(), element.bytes)));
  }
  if (wanted_.rank != 0 && axes.size() != wanted_.rank) {
    refuse_argument(fmt::format("has {} ax{}s, and must have {}", axes.size(),
                                axes.size() == 1 ? 'i' : 'e', wanted_.rank));
  }
  check_memory(*storage, axes);
  return axes;
}

}  // namespace reside::detail
