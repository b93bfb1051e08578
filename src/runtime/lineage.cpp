#include "runtime/lineage.hpp"

#include "compile/compiler.hpp"
#include "compile/manifest.hpp"
#include "support/address_notes.hpp"
#include "support/text.hpp"

namespace reside::detail {
namespace {

constexpr const char* kDestroyed = ": the mesh was destroyed before the task ended";
constexpr const char* kReset = ": the mesh was reset before the task ended";

/// By name, and those with none by place.
std::array<u64, kCounters> carried_counters(const Engine& from, const Manifest& to) {
  const auto& names = from.manifest().counters;
  const std::array<u64, kCounters> old = from.residency().counters();
  std::array<u64, kCounters> carried{};
  for (std::size_t i = 0; i < kCounters; ++i) {
    for (std::size_t j = 0; j < kCounters; ++j) {
      if (names[j] == to.counters[i] && (i == j || !names[j].empty())) carried[i] = old[j];
    }
  }
  return carried;
}

}  // namespace

Target target_for(const Backend& backend, const Manifest& manifest) {
  const unsigned multiprocessors = backend.info().multiprocessors;
  const unsigned nodes = manifest.nodes.value_or(multiprocessors);
  const unsigned crowding = std::min((nodes + multiprocessors - 1) / multiprocessors,
                                     backend.max_crowding(manifest.warps));
  return {backend.info().target, crowding, nodes <= backend.max_cluster() ? nodes : 1};
}

Lineage::Lineage(Backend& backend, const Program& program, const Constants& constants,
                 Seconds deadline, MeshMode mode)
    : backend_(backend), mode_(std::move(mode)), version_(compile(program, constants)) {
  settings_->deadline_ns = deadline_in_ns(deadline);
  engine_ = load(version_, mode_, nullptr);
  try {
    engine_->run_init();
  } catch (...) {
    engine_->close(kDestroyed);
    throw;
  }
}

Lineage::~Lineage() {
  engine_->close(kDestroyed);
  engine_.reset();
  Roster::of(backend_).tidy();
}

Lineage::Version Lineage::compile(const Program& program, const Constants& constants) const {
  const Manifest& manifest = program.manifest();
  check_manifest(manifest);
  const unsigned nodes = manifest.nodes.value_or(backend_.info().multiprocessors);
  Target target = target_for(backend_, manifest);
  target.check = mode_.examination != nullptr;
  Built built = build(program, target, constants);
  if (program.debugging().sanitize && !address_notes::active()) {
    refuse(
        "a sanitized program needs AddressSanitizer in its process. Link the host with "
        "-fsanitize=address, or start it with LD_PRELOAD={}",
        sanitizer_library().string());
  }
  return {program, constants, nodes, std::move(built)};
}

std::shared_ptr<Engine> Lineage::load(const Version& version, const MeshMode& mode,
                                      std::shared_ptr<Memory> view) {
  Roster& roster = Roster::of(backend_);
  const Roster::Lock lock = roster.lock_for_load();
  auto residency = std::make_unique<Residency>(backend_, version.built.image, version.program,
                                               version.nodes, mode, std::move(view));
  auto engine = std::make_shared<Engine>(backend_, version.program, version.built.interface,
                                         std::move(residency), mode, settings_);
  roster.enrol(*engine);
  return engine;
}

void Lineage::reset() {
  const std::scoped_lock lock(change_mutex_);
  change_to(version_, true);
}

void Lineage::upgrade(const Program* program, Constants constants) {
  const std::scoped_lock lock(change_mutex_);
  if (program == nullptr) constants.insert(version_.constants.begin(), version_.constants.end());
  Version next = compile(program != nullptr ? *program : version_.program, constants);
  change_to(next, false);
  version_ = std::move(next);
}

void Lineage::change_to(const Version& version, bool cancels) {
  const std::shared_ptr<Engine> old = engine();
  const std::span<std::byte> view = old->residency().view();
  const Manifest& manifest = version.program.manifest();
  MeshMode mode = mode_;
  // The new init task takes the place of the latest ticket, so that the next one follows on.
  mode.init_ticket = old->seal(true) - 1;
  std::shared_ptr<Engine> next;
  std::vector<std::byte> saved;
  try {
    if (cancels) old->stop(kReset);
    old->drain();
    old->park();
    if (old->is_runaway()) {
      refuse(
          "the mesh can't start afresh, since a task that can't be stopped may still write to "
          "its view. End the process, or wait for that task.");
    }
    const bool keeps_view = manifest.view_bytes == view.size();
    next = load(version, mode, keeps_view ? old->residency().view_memory() : nullptr);
    next->residency().set_counters(carried_counters(*old, manifest));
    if (!keeps_view)
      std::ranges::copy(view.first(std::min(view.size(), manifest.view_bytes)),
                        next->residency().view().begin());
    if (keeps_view && version.built.interface.init) saved.assign(view.begin(), view.end());
    next->run_init();
  } catch (...) {
    if (next) next->close(kDestroyed);
    std::ranges::copy(saved, view.begin());
    old->seal(false);
    throw;
  }
  {
    const std::scoped_lock lock(engine_mutex_);
    engine_ = next;
  }
  old->close(kReset);
}

}  // namespace reside::detail
