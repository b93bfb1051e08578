#include "runtime/links.hpp"

#include "compile/manifest.hpp"
#include "runtime/internals.hpp"
#include "support/text.hpp"

namespace reside::detail {
namespace {

PipeCursors& cursors_of(const RawPipe& pipe) { return *Internals::state(pipe).on_device().cursors; }

ViewWindow view_window(Manifest::Window window) {
  return {static_cast<u32>(window.offset), static_cast<u32>(window.bytes)};
}

RawPipe make_inbox(const Device& device, const Manifest::Inbox& inbox) {
  const Type record{Scalar::other, Form::value, static_cast<unsigned>(inbox.record_bytes)};
  return {device, record, inbox.capacity, PipeEnds::between_meshes};
}

/// The type that the first program to feed `name` gives its records.
std::string fed_type(std::span<const Program> programs, const std::string& name) {
  for (const Program& program : programs) {
    const auto& feeds = program.manifest().feeds;
    if (feeds.contains(name)) return feeds.at(name);
  }
  refuse(R"(there is a pipe for "{}", but no program has that name, or has it in its feeds)", name);
}

}  // namespace

std::vector<std::shared_ptr<Links>> Links::connect(const Device& device,
                                                   std::span<const Program> programs,
                                                   const NamedPipes& pipes) {
  const auto slots = std::make_shared<std::vector<Slot>>();
  const auto has = [&](const std::string& name) {
    return std::ranges::count(*slots, name, &Slot::name) != 0;
  };
  for (const Program& program : programs) {
    const Manifest& manifest = program.manifest();
    check_manifest(manifest);
    if (has(manifest.name))
      refuse(R"(two programs are named "{}". Give one another name in its program.toml.)",
             manifest.name);
    Slot& slot = slots->emplace_back(
        Slot{manifest.name, manifest.inbox_type, {}, pipes.contains(manifest.name)});
    if (slot.is_callers && !manifest.inbox)
      refuse(R"(there is a pipe for "{}", whose program.toml has no inbox)", manifest.name);
    if (manifest.inbox)
      slot.inbox = slot.is_callers ? pipes.at(slot.name) : make_inbox(device, *manifest.inbox);
  }
  for (const auto& [name, pipe] : pipes) {
    if (&Internals::storage(Internals::state(pipe).memory())->backend() !=
        &Internals::backend(device))
      refuse(R"(the pipe for "{}" is not on {}, where the programs are)", name, device.info().id);
    if (!has(name)) slots->push_back({name, fed_type(programs, name), pipe, true});
  }
  if (slots->size() > kMaxSlots)
    refuse("at most {} programs and pipes can be connected, not {}", kMaxSlots, slots->size());
  std::vector<std::shared_ptr<Links>> all;
  for (const Program& program : programs) {
    all.emplace_back(new Links(device, slots, all.size()));
    all.back()->ports_for(program.manifest());
  }
  return all;
}

Links::Links(const Device& device, std::shared_ptr<const std::vector<Slot>> slots, unsigned own)
    : device_(device), slots_(std::move(slots)), own_(own) {
  const Slot& slot = (*slots_)[own_];
  if (!slot.inbox) return;
  if (slot.inbox->ends() == PipeEnds::to_host)
    refuse(R"(only the host can receive from the pipe for "{}", so it can't be its inbox)",
           slot.name);
  if (Internals::state(*slot.inbox).is_served.exchange(true))
    refuse(R"(a service or another program already takes the records of the pipe for "{}")",
           slot.name);
  holds_inbox_ = true;
}

std::unique_ptr<Ports> Links::ports_for(const Manifest& manifest) const {
  auto ports = std::make_unique<Ports>();
  ports->own_slot = own_;
  ports->slots = slots_->size();
  ports->multiprocessors = device_.info().multiprocessors;
  ports->request = view_window(manifest.request);
  ports->response = view_window(manifest.response);
  for (unsigned index = 0; index < slots_->size(); ++index) {
    const Slot& slot = (*slots_)[index];
    Port& port = ports->of[index];
    port.name_length = slot.name.size();
    slot.name.copy(port.name, sizeof(port.name));
    const bool pops = index == own_ && manifest.inbox;
    const bool feeds = manifest.feeds.contains(slot.name);
    if (!pops && !feeds) continue;
    if (!slot.inbox) {
      refuse(R"("{}" {} "{}", which was loaded with no inbox)", manifest.name,
             pops ? "has an inbox, and can't replace" : "feeds", slot.name);
    }
    const RawPipe& pipe = *slot.inbox;
    if (pops &&
        (manifest.inbox_type != slot.type || manifest.inbox->record_bytes != pipe.record().bytes)) {
      refuse(
          R"(the inbox of "{}" is for {} records of {} bytes, and its pipe has {} records of {})",
          manifest.name, manifest.inbox_type, manifest.inbox->record_bytes, slot.type,
          pipe.record().bytes);
    }
    if (feeds && manifest.feeds.at(slot.name) != slot.type) {
      refuse(R"("{}" feeds {} records to "{}", which takes {} records)", manifest.name,
             manifest.feeds.at(slot.name), slot.name, slot.type);
    }
    if (feeds && pipe.ends() == PipeEnds::from_host)
      refuse(R"("{}" feeds "{}", to whose pipe only the host can send)", manifest.name, slot.name);
    if (feeds && slot.name.size() > kSlotNameBytes)
      refuse(R"(a name in feeds has at most {} bytes, and "{}" has more)", kSlotNameBytes,
             slot.name);
    port.inbox = Internals::state(pipe).on_device();
    port.may_push = pipe.ends() != PipeEnds::from_host ? 1 : 0;
    port.has_host = pipe.ends() != PipeEnds::between_meshes ? 1 : 0;
  }
  return ports;
}

std::vector<RawPipe> Links::pipes(const Manifest& manifest) const {
  std::vector<RawPipe> all;
  if (const std::optional<RawPipe> own = inbox()) all.push_back(*own);
  for (const Slot& slot : *slots_) {
    if (slot.inbox && manifest.feeds.contains(slot.name)) all.push_back(*slot.inbox);
  }
  return all;
}

void Links::return_reservations(const Manifest& manifest, Ports* on_device) const {
  if (!manifest.inbox && manifest.feeds.empty()) return;
  Backend& backend = Internals::backend(device_);
  for (unsigned index = 0; index < slots_->size(); ++index) {
    const std::optional<RawPipe>& pipe = (*slots_)[index].inbox;
    u64 unused = 0;
    if (pipe) backend.copy_words(&unused, &on_device->of[index].reservations, 1);
    if (!pipe || unused == 0) continue;
    const u64 none = 0;
    backend.copy_words(&on_device->of[index].reservations, &none, 1);
    PipeState& state = Internals::state(*pipe);
    const std::scoped_lock lock(state.returned_mutex);
    state.returned += unused;
    backend.copy_words(&cursors_of(*pipe).returned, &state.returned, 1);
  }
}

void Links::leave() {
  const Slot& slot = (*slots_)[own_];
  const u64 abandoned = 1;
  release_inbox();
  if (slot.inbox && !slot.is_callers)
    Internals::backend(device_).copy_words(&cursors_of(*slot.inbox).abandoned, &abandoned, 1);
}

void Links::release_inbox() {
  const std::optional<RawPipe>& pipe = (*slots_)[own_].inbox;
  if (std::exchange(holds_inbox_, false) && pipe) Internals::state(*pipe).is_served = false;
}

std::size_t ports_bytes(const Manifest& manifest, unsigned nodes) {
  const bool stages = manifest.inbox || !manifest.feeds.empty();
  return sizeof(Ports) + (stages ? std::size_t{nodes} * manifest.warps * kStagingBytes : 0);
}

}  // namespace reside::detail
