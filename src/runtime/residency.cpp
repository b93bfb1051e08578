#include "runtime/residency.hpp"

#include <atomic>

#include "runtime/patience.hpp"
#include "support/text.hpp"

namespace reside::detail {

std::unique_ptr<Memory> allocate_checked(Backend& backend, std::size_t bytes,
                                         std::string_view purpose) {
  const DeviceInfo& device = backend.info();
  if (bytes > device.memory_bytes)
    refuse("{} needs {} bytes, and {} has {} in all", purpose, bytes, device.id,
           device.memory_bytes);
  return backend.allocate(bytes, Placement::device);
}

Residency::Residency(Backend& backend, const std::string& image, const Manifest& manifest,
                     unsigned nodes, const MeshMode& mode)
    : nodes_(nodes),
      // A CPU needs time to run each of a large mesh's threads to its exit.
      grace_(2 + nodes * manifest.warps * kLanes / 1e5),
      kernel_(backend.load(image, manifest.warps, mode.examination)) {
  const std::string& device = backend.info().id;
  if (manifest.shared_bytes > kernel_->max_shared_bytes()) {
    refuse("shared_bytes is {}, and a node on {} can have at most {}. Lower it in program.toml.",
           manifest.shared_bytes, device, kernel_->max_shared_bytes());
  }
  const unsigned limit = std::min(kernel_->max_nodes(manifest.shared_bytes), kMaxNodes);
  if (nodes > limit) {
    refuse(
        "{} nodes don't fit on {}: it can keep at most {} resident, with {} warps and {} shared "
        "bytes each. Use fewer nodes, warps or shared bytes.",
        nodes, device, limit, manifest.warps, manifest.shared_bytes);
  }
  host_ = backend.allocate(sizeof(HostQueue), Placement::mapped);
  device_ = backend.allocate(sizeof(DeviceQueue), Placement::device);
  view_ = backend.allocate(manifest.view_bytes, Placement::mapped);
  scratch_ = allocate_checked(backend, manifest.scratch_bytes, "scratch_bytes");
  launch_.host = static_cast<HostQueue*>(host_->address());
  launch_.device = static_cast<DeviceQueue*>(device_->address());
  launch_.resources = {static_cast<u8*>(view_->address()),
                       static_cast<u8*>(scratch_->address()),
                       launch_.device->counters,
                       manifest.view_bytes,
                       manifest.scratch_bytes,
                       static_cast<u32>(manifest.shared_bytes),
                       manifest.param};
}

std::span<std::byte> Residency::view() const {
  return {static_cast<std::byte*>(view_->address()), launch_.resources.view_bytes};
}

std::array<u64, kCounters> Residency::counters() const {
  std::array<u64, kCounters> values{};
  device_->read(std::as_writable_bytes(std::span(values)), offsetof(DeviceQueue, counters));
  return values;
}

bool Residency::started() const {
  return std::atomic_ref(host().signals.started).load() == launch_.number;
}
bool Residency::faulted() const { return std::atomic_ref(host().signals.faulted).load() != 0; }

void Residency::wake(u64 ticket) {
  launch(ticket, 0);
  awake_ = true;
}

void Residency::launch_one(u64 ticket, bool grid) { launch(ticket, grid ? nodes_ : 1); }

void Residency::launch(u64 ticket, unsigned one_task_nodes) {
  // Parked nodes are idle and leave at once, but they must see `stop` before it is cleared.
  for (Patience patience; kernel_->running();) patience.rest();
  Signals& signals = host().signals;
  std::atomic_ref(signals.stop).store(0);
  for (unsigned node = 0; node < nodes_; ++node)
    signals.nodes[node].first.doing.activity =
        one_task_nodes == 1 && node > 0 ? Activity::idle : Activity::unknown;
  launch_.one_task_nodes = one_task_nodes;
  launch_.first_ticket = ticket;
  launch_.number = launch_.number % 0xffffffff + 1;
  kernel_->launch(nodes_, launch_);
}

void Residency::park() {
  std::atomic_ref(host().signals.stop).store(1);
  awake_ = false;
}

bool Residency::stop() {
  park();
  try {
    for (Patience patience; kernel_->running(); patience.rest()) {
      if (patience.elapsed() > grace_) {
        grace_ = {};
        return false;
      }
    }
  } catch (const Error&) {
    return true;  // The driver has ended the kernel.
  }
  return true;
}

}  // namespace reside::detail
