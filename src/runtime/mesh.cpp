// The public handles: Mesh, Ticket, Stream and Batch.
#include "runtime/mesh_versions.hpp"
#include "runtime/trace.hpp"
#include "support/text.hpp"

namespace reside {
namespace {

using detail::Dispatched;
using detail::Engine;
using detail::Outcome;
using detail::refuse;
using detail::Request;

/// Returns nothing, and queues nothing, after a wait of `timeout`.
std::optional<Ticket> submit_within(detail::MeshVersions& versions, Request& request,
                                    Seconds timeout) {
  for (detail::MemoryWait wait;; versions.await_change()) {
    std::shared_ptr<Engine> engine = versions.engine();
    versions.check(*engine, request);
    Outcome* outcome = nullptr;
    std::uint64_t number = 0;
    std::span<Request> requests(&request, 1);
    const Dispatched end = dispatch(versions.scheduler(), *engine, requests, timeout, wait,
                                    [&](Outcome& made, std::uint64_t ticket) {
                                      outcome = &made;
                                      number = ticket;
                                    });
    if (outcome != nullptr) return Engine::ticket(std::move(engine), *outcome, number);
    if (end == Dispatched::timed_out) return std::nullopt;
  }
}

}  // namespace

Value Ticket::wait() const {
  engine_->await(number_, Seconds::max());
  return engine_->result(number_, *outcome_);
}

bool Ticket::wait_for(Seconds timeout) const {
  if (!engine_->await(number_, timeout)) return false;
  engine_->result(number_, *outcome_);
  return true;
}

Ticket::Status Ticket::status(Seconds timeout) const {
  detail::u64 bits = 0;
  return engine_->await(number_, timeout) ? engine_->status(number_, *outcome_, bits)
                                          : Status::pending;
}

void Ticket::cancel() const { engine_->cancel(number_, number_ + 1); }
void Stream::wait(const Ticket& ticket) const { ticket.engine_->precede(*this, ticket.number_); }

/// `arguments` point into `structs`, and into `buffers`, which therefore never grows.
struct Batch::Entry {
  TaskOptions options;
  std::string task;
  std::vector<RawBuffer> buffers;
  std::vector<std::vector<std::byte>> structs;
  std::vector<Argument> arguments;
};

struct Batch::Tasks {
  std::deque<Entry> entries;
  std::vector<Request> requests;
};

Batch::Batch() = default;
Batch::Batch(Batch&&) noexcept = default;
Batch& Batch::operator=(Batch&&) noexcept = default;
Batch::~Batch() = default;

void Batch::add(const TaskOptions& options, std::string_view task,
                std::span<const Argument> arguments) {
  if (!tasks_) tasks_ = std::make_unique<Tasks>();
  Entry& entry = tasks_->entries.emplace_back(Entry{options, std::string(task), {}, {}, {}});
  entry.buffers.reserve(arguments.size());
  for (const Argument& argument : arguments) {
    if (const RawBuffer* buffer = detail::Internals::buffer(argument)) {
      entry.arguments.emplace_back(entry.buffers.emplace_back(*buffer));
    } else if (const StructLayout* layout = detail::Internals::layout(argument)) {
      const auto* bytes = static_cast<const std::byte*>(detail::Internals::struct_bytes(argument));
      entry.arguments.emplace_back(*layout,
                                   entry.structs.emplace_back(bytes, bytes + layout->bytes).data());
    } else {
      entry.arguments.push_back(argument);
    }
  }
  tasks_->requests.emplace_back(entry.options, entry.task, entry.arguments);
  tickets_.reserve(tasks_->requests.capacity());
}

Mesh::Mesh(std::unique_ptr<detail::MeshVersions> versions) : versions_(std::move(versions)) {}
Mesh::Mesh(Mesh&&) noexcept = default;

Mesh& Mesh::operator=(Mesh&& other) noexcept {
  Mesh old(std::move(other));
  std::swap(versions_, old.versions_);
  return *this;
}

Mesh::~Mesh() {
  // Its destructor would wait for threads that only the parent of this process has.
  if (versions_ && versions_->inherited()) {
    [[maybe_unused]] const auto* leaked = versions_.release();
  }
}

Ticket Mesh::submit(const TaskOptions& options, std::string_view task,
                    std::span<const Argument> arguments) {
  Request request(options, task, arguments);
  return submit_within(*versions_, request, Seconds::max()).value();
}

std::optional<Ticket> Mesh::try_submit(const TaskOptions& options, std::string_view task,
                                       std::span<const Argument> arguments) {
  Request request(options, task, arguments);
  return submit_within(*versions_, request, Seconds::zero());
}

void Mesh::submit(Batch& batch) {
  batch.tickets_.clear();
  for (; batch.tasks_; versions_->await_change()) {
    const std::shared_ptr<Engine> engine = versions_->engine();
    std::span<Request> rest = std::span(batch.tasks_->requests).subspan(batch.tickets_.size());
    for (Request& request : rest) versions_->check(*engine, request);
    const auto keep = [&](Outcome& outcome, std::uint64_t number) {
      batch.tickets_.push_back(Engine::ticket(engine, outcome, number));
    };
    detail::MemoryWait wait;
    if (dispatch(versions_->scheduler(), *engine, rest, Seconds::max(), wait, keep) ==
        Dispatched::all)
      return;
  }
}

void Mesh::launch(Stream stream, std::string_view task, std::span<const Argument> arguments) {
  const TaskOptions options;
  for (Request request(options, task, arguments);; versions_->await_change()) {
    const std::shared_ptr<Engine> engine = versions_->engine();
    versions_->check(*engine, request, stream);
    if (dispatch_lone(versions_->scheduler(), versions_->backend(), *engine, stream, request) ==
        Dispatched::all)
      return;
  }
}

void Mesh::drain() { versions_->drain(); }

void Mesh::finish() {
  const std::shared_ptr<Engine> engine = versions_->engine();
  engine->drain(engine->backlog());
  engine->throw_unseen_fault();
}

void Mesh::close() { versions_->close(); }
void Mesh::cancel() { versions_->engine()->cancel(0, ~std::uint64_t{0}); }
void Mesh::reset() { versions_->reset(); }
void Mesh::upgrade(const Program& program, const Constants& constants) {
  versions_->upgrade(&program, constants);
}
void Mesh::upgrade(const Constants& constants) { versions_->upgrade(nullptr, constants); }
void Mesh::park() { versions_->engine()->park(); }

void Mesh::set_park_delay(Seconds delay) {
  if (!(delay.count() >= 0))
    refuse("a park delay must be 0 or more seconds, not {}", delay.count());
  versions_->settings().park_delay = delay;
}

void Mesh::set_deadline(Seconds deadline) {
  versions_->settings().deadline_ns = detail::deadline_in_ns(deadline);
}

unsigned Mesh::nodes() const { return versions_->engine()->loaded().nodes(); }
Manifest Mesh::manifest() const { return versions_->engine()->manifest(); }
Interface Mesh::interface() const { return versions_->engine()->interface(); }
std::uint64_t Mesh::launches() const { return versions_->engine()->launches(); }

/// The engine owns the bytes, and knows when freeing them won't wait for a kernel.
MeshView Mesh::view() const {
  const std::shared_ptr<Engine> engine = versions_->engine();
  return {engine->loaded().view(), engine};
}

std::shared_ptr<Engine> detail::Internals::engine(const Mesh& mesh) {
  return mesh.versions_->engine();
}

std::array<detail::u64, detail::kCounters> detail::Internals::counters(const Mesh& mesh) {
  return mesh.versions_->engine()->loaded().counters();
}

std::map<std::string, std::uint64_t> Mesh::counters() const {
  const std::shared_ptr<Engine> engine = versions_->engine();
  const auto values = engine->loaded().counters();
  std::map<std::string, std::uint64_t> named;
  for (std::size_t i = 0; i < values.size(); ++i) named[engine->manifest().counters[i]] = values[i];
  named.erase("");
  return named;
}

MeshActivity Mesh::activity() const {
  const std::shared_ptr<Engine> engine = versions_->engine();
  MeshActivity activity{{}, engine->launches()};
  for (const detail::Tally& tally : engine->loaded().tallies())
    activity.nodes.push_back({tally.tasks, std::chrono::nanoseconds(tally.busy_ns)});
  return activity;
}

std::string Mesh::trace() const {
  const std::shared_ptr<Engine> engine = versions_->engine();
  return detail::chrome_trace(engine->loaded(), engine->manifest().name, engine->interface());
}

}  // namespace reside
