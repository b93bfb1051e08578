// Choosing a device, and making meshes and buffers on it.
#include <array>

#include "compile/compiler.hpp"
#include "runtime/internals.hpp"
#include "runtime/mesh_versions.hpp"
#include "support/text.hpp"

namespace reside {
namespace {

using detail::Backend;
using detail::refuse;

struct GpuKind {
  std::string_view name;
  std::string_view vendor;
  const std::vector<Backend*>& (*backends)();
};

constexpr std::array kGpuKinds{GpuKind{"cuda", "NVIDIA", detail::cuda_backends},
                               GpuKind{"hip", "AMD", detail::hip_backends}};

struct Survey {
  std::vector<Backend*> all;
  Backend* best = nullptr;
  std::vector<std::string> notes;
};

Survey survey() {
  Survey found;
  for (const GpuKind& kind : kGpuKinds) {
    try {
      const std::vector<Backend*>& gpus = kind.backends();
      found.all.insert(found.all.end(), gpus.begin(), gpus.end());
    } catch (const Error& error) {
      found.notes.push_back(fmt::format("{}: {}", kind.name, error.what()));
    }
  }
  found.all.push_back(&detail::cpu_backend());
  for (Backend* backend : found.all) {
    try {
      require_compiler(backend->info().target);
      if (found.best == nullptr) found.best = backend;
    } catch (const Error& error) {
      found.notes.push_back(fmt::format("{}: {}", backend->info().id, error.what()));
    }
  }
  if (found.best == nullptr) found.best = found.all.back();
  return found;
}

Backend& find_backend(const std::string& id) {
  if (id == "auto") return *survey().best;
  if (id == "cpu") return detail::cpu_backend();
  const std::string_view name = detail::split(id, ':')[0];
  if (name == "vulkan")
    refuse(
        "Vulkan devices run no programs. Only the probe is offered there: reside probe --device {}",
        id);
  const auto* kind = std::ranges::find(kGpuKinds, name, &GpuKind::name);
  if (kind == kGpuKinds.end())
    refuse("unknown device \"{}\". Use auto, cpu, cuda[:N] or hip[:N].", id);
  const std::vector<Backend*>& gpus = kind->backends();
  for (Backend* gpu : gpus) {
    if (id == kind->name || id == gpu->info().id) return *gpu;
  }
  refuse("there is no device \"{0}\". The {1} GPUs here are {2}:0 to {2}:{3}.", id, kind->vendor,
         kind->name, gpus.size() - 1);
}

detail::MeshMode usual_mode(const Backend& backend) {
  detail::MeshMode mode;
  // A launch that blocks would wait for ever for a resident kernel.
  mode.launch_per_task =
      detail::environment("RESIDE_LAUNCH_PER_TASK") == "1" || backend.traits().launches_block;
  const std::string watchdog = detail::environment("RESIDE_WATCHDOG");
  mode.watchdog = watchdog.empty() ? backend.traits().has_watchdog : watchdog == "1";
  return mode;
}

}  // namespace

Device Device::open(std::string_view id) {
  const detail::ForkGuard guard;
  return Device(find_backend(detail::lower_case(id)));
}

DeviceList Device::list() {
  const detail::ForkGuard guard;
  const Survey found = survey();
  DeviceList list{{}, found.notes};
  for (const Backend* backend : found.all) list.devices.push_back(backend->info());
  list.notes.emplace_back(
      "hip: this back end is compiled, not run on AMD hardware. With such a GPU, `make test` runs "
      "the suite on it.");
  return list;
}

const DeviceInfo& Device::info() const { return backend_->info(); }

Mesh Device::load(const Program& program, const Constants& constants, Seconds deadline) const {
  return detail::Internals::load(*this, program, constants, deadline, usual_mode(*backend_));
}

std::vector<Mesh> Device::load_connected(std::span<const Program> programs, const NamedPipes& pipes,
                                         Seconds deadline) const {
  std::vector<Mesh> meshes;
  for (const auto& links : detail::Links::connect(*this, programs, pipes)) {
    detail::MeshMode mode = usual_mode(*backend_);
    mode.links = links;
    meshes.push_back(detail::Internals::load(*this, programs[meshes.size()], {}, deadline, mode));
  }
  return meshes;
}

Mesh detail::Internals::load(const Device& device, const Program& program,
                             const Constants& constants, Seconds deadline, const MeshMode& mode) {
  return Mesh(std::make_unique<MeshVersions>(*device.backend_, program, constants, deadline, mode));
}

RawBuffer Device::allocate(Type element, const Shape& shape) const {
  const std::vector<Axis> axes = detail::contiguous_axes(shape, element.bytes);
  const detail::Geometry geometry(axes, element.bytes);
  detail::DeviceScheduler& scheduler = detail::DeviceScheduler::of(*backend_);
  scheduler.reap();
  const detail::RoomRequest room(scheduler);
  const std::shared_ptr<void> memory =
      detail::allocate_checked(*backend_, geometry.footprint, "the buffer");
  return {
      std::make_shared<detail::Storage>(*backend_, memory.get(), axes, geometry,
                                        BorrowOptions{.owner = memory, .in_device_memory = true}),
      element};
}

Buffer<std::uint64_t> Device::allocate_on_host(std::size_t words) const {
  const std::size_t bytes = detail::Geometry(detail::contiguous_axes(words, 8), 8).footprint;
  detail::DeviceScheduler& scheduler = detail::DeviceScheduler::of(*backend_);
  scheduler.tidy();
  const detail::RoomRequest room(scheduler);
  std::shared_ptr<void> memory = backend_->allocate(bytes, detail::Placement::mapped);
  auto* const address = static_cast<std::uint64_t*>(memory.get());
  // Any thread may drop it, under any lock, and freeing it would wait for a GPU's kernels.
  if (backend_->traits().is_gpu)
    memory = {address, [&scheduler, memory](void* /*same*/) mutable {
                scheduler.discard(std::move(memory));
              }};
  return borrow(address, words, {.owner = memory});
}

RawBuffer Device::borrow(Type element, void* address, const Shape& shape,
                         BorrowOptions options) const {
  return borrow_strided(element, address, detail::contiguous_axes(shape, element.bytes),
                        std::move(options));
}

RawBuffer Device::borrow_strided(Type element, void* address, std::span<const Axis> axes,
                                 BorrowOptions options) const {
  element.form = Form::value;
  const detail::Geometry geometry(axes, element.bytes);
  if (element.scalar != Scalar::other && geometry.count != 0 &&
      reinterpret_cast<std::uintptr_t>(address) % element.bytes != 0)
    refuse("the address {} is misaligned for a buffer of {}", address, to_string(element));
  if (address == nullptr && geometry.count != 0) refuse("a buffer can't borrow the null address");
  if (!options.in_device_memory) {
    backend_->require_reachable(static_cast<std::byte*>(address) + geometry.lowest,
                                geometry.footprint);
  }
  return {std::make_shared<detail::Storage>(*backend_, address, axes, geometry, std::move(options)),
          element};
}

bool Device::is_busy(Stream stream) const { return backend_->is_busy(stream); }

void Device::wait(Stream stream) const {
  for (const detail::HostBackoff backoff; is_busy(stream);) backoff.pause_interruptibly();
}

}  // namespace reside
