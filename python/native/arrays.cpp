#include "arrays.hpp"

#include <fmt/format.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>

#include <array>
#include <charconv>

namespace reside::python {
namespace {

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
  std::optional<Type> structs{};  ///< If the last axis has the bytes of each.
};

bool is_complex(const Tensor& tensor) {
  return nb::dlpack::dtype_code{tensor.dtype.code} == nb::dlpack::dtype_code::Complex;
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
  // Only __dlpack__ notices a tensor that is to be read as its conjugate.
  if (is_complex(tensor)) return std::nullopt;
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
  const auto [capsule, stream, is_mutable, structs] =
      nb::cast<std::tuple<nb::capsule, std::optional<std::uintptr_t>, std::optional<bool>,
                          std::optional<Type>>>(answer);
  Lent lent{.owner = capsule, .structs = structs};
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

template <class Real>
struct Complex {
  Real real, imaginary;
};

Type element_of(const Tensor& tensor, const Type& parameter) {
  const Type own{scalar_of(tensor.dtype), Form::value, tensor.dtype.bits / 8U};
  if (own.scalar != Scalar::other) return own;
  if (is_complex(tensor) && parameter.scalar == Scalar::other && tensor.dtype.lanes == 1) {
    if (own.bytes == sizeof(Complex<float>)) return type_of<Complex<float>>();
    if (own.bytes == sizeof(Complex<double>)) return type_of<Complex<double>>();
  }
  throw Misfit{PyExc_TypeError,
               fmt::format("is an array of {}, which no task takes{}", numpy_name(tensor.dtype),
                           is_complex(tensor) ? " but as structs of two floats" : "")};
}

/// NumPy's most, and one for the bytes of a struct.
using AxisRoom = std::array<Axis, 65>;

std::span<const Axis> axes_in(const Tensor& tensor, AxisRoom& room) {
  if (tensor.ndim < 0 || std::cmp_greater(tensor.ndim, room.size()))
    throw Misfit{PyExc_ValueError, fmt::format("has {} axes, which is too many", tensor.ndim)};
  const std::ptrdiff_t bytes = tensor.dtype.bits / 8;
  std::size_t dense = 1;
  for (std::size_t axis = tensor.ndim; axis-- > 0; dense *= room[axis].extent) {
    const std::size_t stride = tensor.strides != nullptr ? tensor.strides[axis] : dense;
    room[axis] = {static_cast<std::size_t>(tensor.shape[axis]),
                  static_cast<std::ptrdiff_t>(stride * bytes)};
  }
  return std::span(room).first(tensor.ndim);
}

[[noreturn]] void refuse_place(nb::dlpack::device place, const Device& device) {
  throw Misfit{
      PyExc_ValueError,
      fmt::format("is on {}, and must be on {}. Move it there{}", place_name(place),
                  device.info().id, in_host_memory(place) ? ", such as with device.upload" : "")};
}

}  // namespace

void load_array_routes() {
  const nb::module_ arrays = nb::module_::import_("reside._arrays");
  routes = nb::object(arrays.attr("ROUTES")).release();
  storage_holder = nb::object(arrays.attr("storage_holder")).release();
  requires_grad = PyUnicode_InternFromString("requires_grad");
}

nb::dlpack::device place_of(const Device& device) {
  const std::string& id = device.info().id;
  if (id == "cpu") return {nb::device::cpu::value, 0};
  nb::dlpack::device place{id.starts_with("hip") ? nb::device::rocm::value
                                                 : nb::device::cuda::value};
  std::from_chars(id.data() + id.find(':') + 1, id.data() + id.size(), place.device_id);
  return place;
}

Array borrow_array(const Device& device, nb::handle array, const Type& parameter, Hold hold) {
  const nb::dlpack::device place = place_of(device);
  Lent lent = lend(array, place);
  const Tensor& tensor = lent.tensor;
  const Type element = lent.structs ? *lent.structs : element_of(tensor, parameter);
  AxisRoom room;
  const std::span<const Axis> axes =
      axes_in(tensor, room).first(tensor.ndim - (lent.structs ? 1 : 0));
  const bool empty = std::ranges::count(axes, 0, &Axis::extent) != 0;
  void* address = static_cast<std::byte*>(tensor.data) + tensor.byte_offset;

  const bool host_array = in_host_memory(tensor.device);
  const bool on_cpu = in_host_memory(place);
  const bool at_home = on_cpu ? host_array
                              : tensor.device.device_type == place.device_type &&
                                    tensor.device.device_id == place.device_id;
  const bool managed = tensor.device.device_type == nb::device::cuda_managed::value;
  if (!at_home && (on_cpu || !(host_array || managed))) refuse_place(tensor.device, device);
  if (!empty && tensor.data == nullptr) throw Misfit{PyExc_ValueError, "has no memory"};
  if (!empty && element.scalar != Scalar::other &&
      (reinterpret_cast<std::uintptr_t>(address) & (element.bytes - 1)) != 0) {
    throw Misfit{PyExc_ValueError,
                 fmt::format("is misaligned: its address must be a multiple of {}", element.bytes)};
  }
  nb::object data_pointer;
  if (hold == Hold::storage && !empty) {
    if (const nb::object holder = storage_holder(array); !holder.is_none()) {
      lent.owner = holder;
      data_pointer = holder.attr("data_ptr");
    }
  }
  auto borrow = [&, loan = std::make_shared<Loan>(std::move(lent.owner))]() mutable {
    return device.borrow_strided(element, address, axes,
                                 {std::move(loan), !lent.writable, at_home && !on_cpu});
  };
  // Only the driver knows whether host memory is pinned, and asking it takes time.
  const auto borrow_if_reachable = [&] {
    try {
      const NoGil released;
      return borrow();
    } catch (const Error&) {
      refuse_place(tensor.device, device);
    }
  };
  return {at_home ? borrow() : borrow_if_reachable(), lent.stream, host_array,
          std::move(data_pointer), address};
}

void require_unmoved(const Array& array) {
  if (!array.data_pointer.is_valid() ||
      nb::cast<std::uintptr_t>(array.data_pointer()) ==
          reinterpret_cast<std::uintptr_t>(array.borrowed_address))
    return;
  throw nb::value_error(
      "the buffer borrows a tensor that has been resized since, which freed its memory. Borrow it "
      "again");
}

}  // namespace reside::python
