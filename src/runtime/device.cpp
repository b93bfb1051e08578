// Choosing a device, and making meshes and buffers on it.
#include <limits>

#include "compile/compiler.hpp"
#include "compile/manifest.hpp"
#include "runtime/internals.hpp"
#include "support/address_notes.hpp"
#include "support/text.hpp"

namespace reside {
namespace {

using detail::Backend;
using detail::refuse;

struct Survey {
  std::vector<Backend*> all;
  Backend* best = nullptr;
  std::vector<std::string> notes;
};

Survey survey() {
  Survey found;
  try {
    found.all = detail::cuda_backends();
  } catch (const Error& error) {
    found.notes.push_back(fmt::format("cuda: {}", error.what()));
  }
  found.all.push_back(&detail::cpu_backend());
  for (Backend* backend : found.all) {
    try {
      detail::require_compiler(backend->info().target);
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
  const std::string_view kind = detail::split(id, ':')[0];
  if (kind == "hip") refuse("this version has no back end for AMD GPUs. Use the device cpu.");
  if (kind != "cuda") refuse("unknown device \"{}\". Use auto, cpu, cuda or cuda:N.", id);
  const std::vector<Backend*>& gpus = detail::cuda_backends();
  for (Backend* gpu : gpus) {
    if (id == kind || id == gpu->info().id) return *gpu;
  }
  refuse("there is no device \"{}\". The NVIDIA GPUs here are cuda:0 to cuda:{}.", id,
         gpus.size() - 1);
}

}  // namespace

Device Device::open(std::string_view id) { return Device(find_backend(detail::lower_case(id))); }

DeviceList Device::list() {
  const Survey found = survey();
  DeviceList list{{}, found.notes};
  for (const Backend* backend : found.all) list.devices.push_back(backend->info());
  return list;
}

const DeviceInfo& Device::info() const { return backend_->info(); }

Mesh Device::load(const Program& program, const Constants& constants, Seconds deadline) const {
  // A launch that blocks would wait for ever for a resident kernel.
  const bool launch_per_task =
      detail::environment("RESIDE_LAUNCH_PER_TASK") == "1" ||
      (info().id != "cpu" && detail::environment("CUDA_LAUNCH_BLOCKING") == "1");
  return detail::Internals::load(*this, program, constants, deadline, {launch_per_task, nullptr});
}

Mesh detail::Internals::load(const Device& device, const Program& program,
                             const Constants& constants, Seconds deadline, const MeshMode& mode) {
  Backend& backend = *device.backend_;
  const Manifest& manifest = program.manifest();
  check_manifest(manifest);
  const unsigned multiprocessors = backend.info().multiprocessors;
  const unsigned nodes = manifest.nodes.value_or(multiprocessors);
  const unsigned crowding = std::min((nodes + multiprocessors - 1) / multiprocessors,
                                     backend.max_crowding(manifest.warps));
  const Target target{backend.info().target, crowding, nodes <= backend.max_cluster() ? nodes : 1,
                      mode.examination != nullptr};
  Built built = build(program, target, constants);
  if (program.debugging().sanitize && !address_notes::active()) {
    refuse(
        "a sanitized program needs AddressSanitizer in its process. Link the host with "
        "-fsanitize=address, or start it with LD_PRELOAD={}",
        sanitizer_library().string());
  }
  Mesh mesh(std::make_shared<MeshCore>(backend, std::move(built), manifest, nodes, mode));
  mesh.set_deadline(deadline);
  mesh.core_->submit_init().wait();
  return mesh;
}

RawBuffer Device::allocate(Type element, std::size_t count) const {
  if (element.bytes == 0 || count > std::numeric_limits<std::size_t>::max() / element.bytes) {
    refuse("a buffer can't have {} elements of {} bytes", count, element.bytes);
  }
  element.form = Form::value;
  return {detail::allocate_checked(*backend_, count * element.bytes, "the buffer"), element, count};
}

void RawBuffer::check_range(std::size_t offset, std::size_t bytes) const {
  const std::size_t total = size_ * element_.bytes;
  if (!memory_) refuse("the buffer was moved from");
  if (offset > total || bytes > total - offset)
    refuse("{} bytes at offset {} are outside a buffer of {} bytes", bytes, offset, total);
}

void RawBuffer::read_bytes(std::span<std::byte> to, std::size_t offset) const {
  check_range(offset, to.size());
  memory_->read(to, offset);
}

void RawBuffer::write_bytes(std::span<const std::byte> from, std::size_t offset) {
  check_range(offset, from.size());
  memory_->write(from, offset);
}

}  // namespace reside
