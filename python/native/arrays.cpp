#include "arrays.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>

#include <charconv>

#include "runtime/host_backoff.hpp"
#include "runtime/internals.hpp"

namespace reside::python {
namespace {

using detail::Backend;
using Tensor = nb::dlpack::dltensor;

// DLPack 1's layouts, as far as we use them. nanobind declares only the tensor itself.
struct ManagedTensor {
  static constexpr std::uint64_t kReadOnly = 1;
  static constexpr std::uint64_t kCopied = 2;

  std::uint32_t major, minor;
  void* context;
  void* destroy;
  std::uint64_t flags;
  Tensor tensor;
};

struct ExchangeApi {
  std::uint32_t major, minor;
  void *older, *allocate, *lend, *wrap;
  int (*describe)(PyObject*, Tensor*);
  int (*current_stream)(std::int32_t device_type, std::int32_t device_id, void** stream);
};

// They are never released. A guarded static in their place could deadlock with the GIL.
nb::handle routes;
nb::handle storage_holder;
nb::handle requires_grad;

struct Lent {
  nb::object owner;
  Tensor tensor{};
  bool writable = false;
  std::optional<Stream> stream{};
};

nb::dlpack::device place_of(const Device& device) {
  const std::string& id = device.info().id;
  if (id == "cpu") return {nb::device::cpu::value, 0};
  nb::dlpack::device place{id.starts_with("hip") ? nb::device::rocm::value
                                                 : nb::device::cuda::value};
  std::from_chars(id.data() + id.find(':') + 1, id.data() + id.size(), place.device_id);
  return place;
}

bool in_host_memory(nb::dlpack::device place) {
  return place.device_type == nb::device::cpu::value ||
         place.device_type == nb::device::cuda_host::value ||
         place.device_type == nb::device::rocm_host::value;
}

std::string place_name(nb::dlpack::device place) {
  if (in_host_memory(place)) return "cpu";
  if (place.device_type == nb::device::rocm::value) return fmt::format("hip:{}", place.device_id);
  if (place.device_type == nb::device::cuda::value ||
      place.device_type == nb::device::cuda_managed::value)
    return fmt::format("cuda:{}", place.device_id);
  return fmt::format("a device of DLPack's type {}", place.device_type);
}

/// PyTorch's way round __dlpack__, which takes microseconds. Every refusal is left to that.
std::optional<Lent> lend_directly(nb::handle capsule, nb::handle array, nb::dlpack::device place) {
  if (PyCapsule_IsValid(capsule.ptr(), "dlpack_exchange_api") == 0) return std::nullopt;
  const auto& api = *static_cast<const ExchangeApi*>(nb::borrow<nb::capsule>(capsule).data());
  if (api.major != 1 || api.describe == nullptr ||
      nb::getattr(array, requires_grad).ptr() != Py_False)
    return std::nullopt;
  Tensor tensor;
  void* stream = nullptr;
  if ((!in_host_memory(place) &&
       api.current_stream(place.device_type, place.device_id, &stream) != 0) ||
      api.describe(array.ptr(), &tensor) != 0) {
    PyErr_Clear();
    return std::nullopt;
  }
  return Lent{nb::borrow(array), tensor, true, Stream(stream)};
}

/// The capsule is never marked as used, so it stays the tensor's owner.
Lent lend_by_capsule(nb::handle exporter, nb::handle array, nb::dlpack::device place) {
  nb::object answer;
  try {
    answer = exporter(array, place.device_type, place.device_id);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_BufferError)) throw;
    throw Misfit{PyExc_ValueError,
                 fmt::format("can't be shared: {}", nb::str(error.value()).c_str())};
  }
  const auto [capsule, stream, is_mutable] =
      nb::cast<std::tuple<nb::capsule, std::optional<std::uintptr_t>, std::optional<bool>>>(answer);
  Lent lent{capsule};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): Python has a stream's handle as an integer.
  if (stream) lent.stream = Stream(reinterpret_cast<void*>(*stream));
  const auto* managed = static_cast<const ManagedTensor*>(capsule.data());
  if (PyCapsule_IsValid(capsule.ptr(), "dltensor") != 0) {
    lent.tensor = *static_cast<const Tensor*>(capsule.data());
    lent.writable = is_mutable.value_or(false);
  } else if (PyCapsule_IsValid(capsule.ptr(), "dltensor_versioned") != 0 && managed->major == 1) {
    lent.tensor = managed->tensor;
    lent.writable = is_mutable.value_or(true) &&
                    (managed->flags & (ManagedTensor::kReadOnly | ManagedTensor::kCopied)) == 0;
  } else {
    throw Misfit{PyExc_TypeError, "has a __dlpack__ that gives no tensor of DLPack 0 or 1"};
  }
  return lent;
}

Lent lend(nb::handle array, nb::dlpack::device place) {
  const nb::object route = routes[array.type()];
  if (route.is_none()) {
    throw Misfit{PyExc_TypeError,
                 fmt::format("is of the type {}, which is no array", nb::inst_name(array).c_str())};
  }
  if (std::optional<Lent> lent = lend_directly(nb::object(route[0]), array, place))
    return std::move(*lent);
  return lend_by_capsule(nb::object(route[1]), array, place);
}

/// Throws Misfit unless the elements lie in C order with no gaps.
std::size_t count_elements(const Tensor& tensor) {
  const std::span<const std::int64_t> shape(tensor.shape, tensor.ndim);
  std::int64_t count = 1;
  bool dense = true;
  for (std::size_t axis = shape.size(); axis-- > 0; count *= shape[axis])
    dense = dense && (!tensor.strides || shape[axis] == 1 || tensor.strides[axis] == count);
  if (dense || count == 0) return count;
  throw Misfit{PyExc_ValueError,
               fmt::format("is not contiguous in C order: it has the shape ({}) and the strides "
                           "({}). Pass a contiguous copy",
                           fmt::join(shape, ", "),
                           fmt::join(std::span(tensor.strides, shape.size()), ", "))};
}

Type element_of(const Tensor& tensor, Type parameter) {
  const Type own{scalar_of(tensor.dtype), Form::value, tensor.dtype.bits / 8U};
  if (own.scalar == Scalar::other) {
    throw Misfit{PyExc_TypeError,
                 fmt::format("is an array of {}, which no task takes", numpy_name(tensor.dtype))};
  }
  if (parameter.scalar != Scalar::other) return own;
  const std::int64_t row = tensor.ndim == 0 ? 0 : tensor.shape[tensor.ndim - 1] * own.bytes;
  if (row != parameter.bytes) {
    throw Misfit{PyExc_ValueError, fmt::format("has rows of {} bytes, and each must be one struct "
                                               "of {}",
                                               row, parameter.bytes)};
  }
  return {Scalar::other, Form::value, parameter.bytes};
}

/// Only the driver knows whether host memory is pinned, and asking it takes time.
bool reaches(Backend& backend, nb::dlpack::device from, nb::dlpack::device place, void* address,
             std::size_t bytes) {
  if (in_host_memory(from)) return in_host_memory(place);
  if (place.device_type == from.device_type) return place.device_id == from.device_id;
  if (!in_host_memory(place) && place.device_type != nb::device::cuda_managed::value) return false;
  try {
    without_gil([&] { backend.require_reachable(address, bytes); });
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

void load_array_routes() {
  const nb::module_ arrays = nb::module_::import_("reside._arrays");
  routes = nb::object(arrays.attr("ROUTES")).release();
  storage_holder = nb::object(arrays.attr("storage_holder")).release();
  requires_grad = PyUnicode_InternFromString("requires_grad");
}

Array borrow_array(const Device& device, nb::handle array, Type parameter, Hold hold) {
  Backend& backend = detail::Internals::backend(device);
  const nb::dlpack::device place = place_of(device);
  Lent lent = lend(array, place);
  const Tensor& tensor = lent.tensor;
  const Type element = element_of(tensor, parameter);
  const std::size_t bytes = count_elements(tensor) * (tensor.dtype.bits / 8U);
  void* address = static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
  if (!reaches(backend, place, tensor.device, address, bytes)) {
    throw Misfit{PyExc_ValueError,
                 fmt::format("is on {}, and must be on {}. Move it there{}",
                             place_name(tensor.device), device.info().id,
                             in_host_memory(tensor.device) ? ", such as with device.upload" : "")};
  }
  // A struct's alignment is unknown, and at most this.
  const unsigned alignment = std::min(1U << std::countr_zero(element.bytes), 16U);
  if (bytes != 0 && tensor.data == nullptr) throw Misfit{PyExc_ValueError, "has no memory"};
  if (bytes != 0 && reinterpret_cast<std::uintptr_t>(address) % alignment != 0) {
    throw Misfit{PyExc_ValueError,
                 fmt::format("is misaligned: its address must be a multiple of {}", alignment)};
  }
  const bool host_array = in_host_memory(tensor.device);
  const bool on_host = host_array || tensor.device.device_type != place.device_type;
  nb::object data_pointer;
  if (hold == Hold::storage && bytes != 0) {
    if (const nb::object holder = storage_holder(array); !holder.is_none()) {
      lent.owner = holder;
      data_pointer = holder.attr("data_ptr");
    }
  }
  auto storage = std::make_shared<detail::Storage>(backend, address, bytes, on_host,
                                                   std::make_shared<Loan>(std::move(lent.owner)));
  return {detail::Internals::buffer_over(std::move(storage), element, bytes / element.bytes),
          lent.writable, lent.stream, host_array, std::move(data_pointer)};
}

void require_unmoved(const Array& array) {
  if (!array.data_pointer.is_valid() ||
      nb::cast<std::uintptr_t>(array.data_pointer()) ==
          reinterpret_cast<std::uintptr_t>(array.buffer.address()))
    return;
  throw nb::value_error(
      "the buffer borrows a tensor that has been resized since, which freed its memory. Borrow it "
      "again");
}

void await_stream(const Device& device, Stream stream) {
  wait_interruptibly([&](Seconds slice) {
    for (const detail::HostBackoff backoff; backoff.elapsed() < slice; backoff.pause()) {
      if (!detail::Internals::backend(device).is_busy(stream)) return true;
    }
    return false;
  });
}

}  // namespace reside::python
