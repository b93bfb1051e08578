#include "runtime/loaded_kernel.hpp"

#include <atomic>

#include "compile/manifest.hpp"
#include "runtime/host_backoff.hpp"
#include "support/text.hpp"

namespace reside::detail {

namespace {

/// The most shared memory that a node can have beyond `taken`, with all nodes still resident.
u32 find_spare_bytes(const Kernel& kernel, unsigned nodes, std::size_t taken) {
  constexpr std::size_t kStep = 1024;
  const std::size_t first = std::min(padded_bytes(taken), kernel.max_shared_bytes);
  const auto steps =
      std::views::iota(std::size_t{1}, (kernel.max_shared_bytes - first) / kStep + 1);
  const auto fits = [&](std::size_t count) {
    return kernel.max_nodes(first + count * kStep) >= nodes;
  };
  return static_cast<u32>(kStep * (std::ranges::partition_point(steps, fits) - steps.begin()));
}

}  // namespace

std::shared_ptr<void> allocate_checked(Backend& backend, std::size_t bytes,
                                       std::string_view purpose) {
  const DeviceInfo& device = backend.info();
  if (bytes > device.memory_bytes)
    refuse("{} needs {} bytes, and {} has {} in all", purpose, bytes, device.id,
           device.memory_bytes);
  return backend.allocate(bytes, Placement::device);
}

LoadedKernel::LoadedKernel(Backend& backend, const Built& built, const Program& program,
                           unsigned nodes, const MeshMode& mode, std::shared_ptr<void> view)
    : backend_(backend),
      nodes_(nodes),
      // A CPU needs time to run each of a large mesh's threads to its exit.
      grace_(2 + nodes * program.manifest().warps * kLanes / 1e5),
      kernel_(backend.load(built.image, program.manifest().warps, mode.hooks)) {
  const Manifest& manifest = program.manifest();
  const std::string& device = backend.info().id;
  if (manifest.shared_bytes > kernel_->max_shared_bytes) {
    refuse("shared_bytes is {}, and a node on {} can have at most {}. Lower it in program.toml.",
           manifest.shared_bytes, device, kernel_->max_shared_bytes);
  }
  const std::size_t on_chip = on_chip_bytes(manifest.shared_bytes, manifest.kept_bytes);
  if (std::max(manifest.kept_bytes, on_chip) > kernel_->max_shared_bytes) {
    refuse(
        "kept_bytes is {} and shared_bytes is {}, and a node on {} can have at most {} together, "
        "each rounded up to 128. Lower them in program.toml, or use more nodes.",
        manifest.kept_bytes, manifest.shared_bytes, device, kernel_->max_shared_bytes);
  }
  const unsigned limit = std::min(kernel_->max_nodes(on_chip), kMaxNodes);
  if (nodes > limit) {
    refuse(
        "{} nodes don't fit on {}: it can keep at most {} resident, with {} warps and {} shared "
        "bytes each. Use fewer nodes, warps or shared bytes.",
        nodes, device, limit, manifest.warps, on_chip);
  }
  const unsigned multiprocessors = backend.info().multiprocessors;
  const unsigned crowding = (nodes + multiprocessors - 1) / multiprocessors;
  const ArgumentNeeds needs(built.interface);
  host_ = backend.allocate(needs.extra_words ? sizeof(HostQueueWithExtra) : sizeof(HostQueue),
                           Placement::mapped);
  device_ = backend.allocate(sizeof(DeviceQueue), Placement::device);
  view_ = view ? std::move(view) : backend.allocate(manifest.view_bytes, Placement::mapped);
  if (is_c(manifest) && manifest.scratch_bytes <= backend.info().memory_bytes) {
    const std::size_t padded = padded_bytes(manifest.scratch_bytes);
    scratch_ = allocate_checked(backend, padded + ports_bytes(manifest, nodes), "scratch_bytes");
    ports_ = reinterpret_cast<Ports*>(static_cast<u8*>(scratch_.get()) + padded);
    backend.copy(ports_, mode.links->ports_for(manifest).get(), sizeof(Ports));
  } else {
    scratch_ = allocate_checked(backend, manifest.scratch_bytes, "scratch_bytes");
  }
  if (manifest.kept_bytes != 0)
    parked_ = allocate_checked(backend, nodes * padded_bytes(manifest.kept_bytes), "kept_bytes");
  if (program.debugging().trace) {
    trace_ = backend.allocate(kTraceEvents * sizeof(TraceEvent), Placement::device);
    common_.trace = static_cast<TraceEvent*>(trace_.get());
  }
  common_.host = static_cast<HostQueue*>(host_.get());
  common_.device = static_cast<DeviceQueue*>(device_.get());
  common_.resources = {static_cast<u8*>(view_.get()),
                       static_cast<u8*>(scratch_.get()),
                       common_.device->counts.counters,
                       manifest.view_bytes,
                       manifest.scratch_bytes,
                       static_cast<u32>(manifest.shared_bytes),
                       manifest.param,
                       static_cast<u32>(manifest.kept_bytes),
                       static_cast<u8*>(parked_.get())};
  common_.spare_bytes = needs.workspace ? find_spare_bytes(*kernel_, nodes, on_chip) : 0;
  share_ =
      static_cast<double>(crowding) * multiprocessors / kernel_->max_nodes(on_chip_bytes(common_));
  for (unsigned node = 0; node < nodes; ++node)
    host().signals.nodes[node].first.doing.activity = Activity::idle;
  const u64 first = mode.init_ticket;
  const QueueCounts counts{{}, first, first, first};
  backend.copy(&common_.device->counts, &counts, sizeof(counts));
}

std::span<std::byte> LoadedKernel::view() const {
  return {static_cast<std::byte*>(view_.get()), common_.resources.view_bytes};
}

std::array<u64, kCounters> LoadedKernel::counters() const {
  std::array<u64, kCounters> values{};
  backend_.copy_words(values.data(), common_.device->counts.counters, kCounters);
  return values;
}

void LoadedKernel::set_counters(const std::array<u64, kCounters>& values) {
  backend_.copy_words(common_.device->counts.counters, values.data(), kCounters);
}

std::vector<Tally> LoadedKernel::tallies() const {
  std::vector<Tally> all(nodes_);
  backend_.copy_words(reinterpret_cast<u64*>(all.data()),
                      reinterpret_cast<u64*>(common_.device->tallies),
                      all.size() * sizeof(Tally) / sizeof(u64));
  return all;
}

void LoadedKernel::read_trace(std::span<TraceEvent> to, std::size_t first) const {
  backend_.copy(to.data(), common_.trace + first, to.size_bytes());
}

u64 LoadedKernel::started() const { return std::atomic_ref(host().signals.started).load(); }

bool LoadedKernel::running() const noexcept {
  try {
    return kernel_->running();
  } catch (const Error&) {
    return false;
  }
}

void LoadedKernel::launch(u64 number, u64 first_ticket, u64 posts, unsigned one_task_nodes) {
  LaunchWith<kExtraWords> launch{common_, {}};
  launch.number = number;
  launch.first_ticket = first_ticket;
  launch.posts = posts;
  launch.one_task_nodes = one_task_nodes;
  kernel_->launch(nodes_, launch);
}

void LoadedKernel::launch_lone(Stream stream, const Call& call, std::span<const u64> extra,
                               u64 number) {
  LaunchWith<kExtraWords> launch{common_, {}};
  std::ranges::copy(extra, launch.extra);
  launch.lone_extra = extra.data();
  launch.lone_number = number;
  if (number == 0) captured_ = true;
  launch.lone_call = call;
  kernel_->launch(nodes_, launch, stream);
}

bool LoadedKernel::lone_has_started(u64 number) const {
  return std::ranges::any_of(std::span(host().lone, nodes_), [&](LoneReport& node) {
    return std::atomic_ref(node.started).load() >= number;
  });
}

bool LoadedKernel::lone_has_ended(u64 number) const {
  return number == 0 || std::ranges::all_of(std::span(host().lone, nodes_), [&](LoneReport& node) {
           return std::atomic_ref(node.ended).load() >= number;
         });
}

bool LoadedKernel::take_refused_replay() {
  const std::atomic_ref state(host().lone[0].state);
  if (state.load() != LoneReport::refused) return false;
  state.store(LoneReport::absent);
  return true;
}

void LoadedKernel::ask_to_stop() { std::atomic_ref(host().signals.stop).store(1); }

void LoadedKernel::refuse_launches() noexcept {
  try {
    const u64 halt = 1;
    backend_.copy_words(&common_.device->grid.alarm.halt, &halt, 1);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a failed driver launches nothing.
  }
}

bool LoadedKernel::in_lone_launch(unsigned node) const {
  return std::atomic_ref(host().lone[node].state).load() == LoneReport::running &&
         std::atomic_ref(host().signals.nodes[node].gone).load() == 0;
}

bool LoadedKernel::executing_lone() const {
  return std::ranges::any_of(std::views::iota(0U, nodes_),
                             [&](unsigned node) { return in_lone_launch(node); });
}

bool LoadedKernel::executing() const {
  return executing_lone() ||
         std::ranges::any_of(std::span(host().signals.nodes, nodes_), [](NodeReport& report) {
           return std::atomic_ref(report.first.doing.activity).load() != Activity::idle &&
                  std::atomic_ref(report.gone).load() == 0;
         });
}

bool LoadedKernel::await_end() const {
  constexpr Seconds kQueuedGrace{0.1};
  for (const HostBackoff backoff; running_or_replaying(); backoff.pause()) {
    if (backoff.elapsed() > kQueuedGrace && !executing()) return true;
    if (backoff.elapsed() > grace_) return false;
  }
  kernel_->flush_prints();
  return true;
}

}  // namespace reside::detail
