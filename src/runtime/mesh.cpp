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

void Ticket::cancel() const { engine_->cancel(number_, number_ + 1); }
void Stream::wait(const Ticket& ticket) const { ticket.engine_->precede(*this, ticket.number_); }

/// `arguments` point into `buffers`, which therefore never grows.
struct Batch::Entry {
  TaskOptions options;
  std::string task;
  std::vector<RawBuffer> buffers;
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
  Entry& entry = tasks_->entries.emplace_back(Entry{options, std::string(task), {}, {}});
  entry.buffers.reserve(arguments.size());
  for (const Argument& argument : arguments) {
    const RawBuffer* buffer = detail::Internals::buffer(argument);
    entry.arguments.push_back(buffer == nullptr ? argument
                                                : Argument(entry.buffers.emplace_back(*buffer)));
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

std::optional<Ticket> detail::Internals::submit_within(Mesh& mesh, const TaskOptions& options,
                                                       std::string_view task,
                                                       std::span<const Argument> arguments,
                                                       Seconds timeout, MemoryWait& wait) {
  for (Request request(options, task, arguments);; mesh.versions_->await_change()) {
    std::shared_ptr<Engine> engine = mesh.versions_->engine();
    engine->check(request);
    Outcome* outcome = nullptr;
    std::uint64_t number = 0;
    std::span<Request> requests(&request, 1);
    const Dispatched end = dispatch(mesh.versions_->scheduler(), *engine, requests, timeout, wait,
                                    [&](Outcome& made, std::uint64_t ticket) {
                                      outcome = &made;
                                      number = ticket;
                                    });
    if (outcome != nullptr) return Engine::ticket(std::move(engine), *outcome, number);
    if (end == Dispatched::timed_out) return std::nullopt;
  }
}

Ticket Mesh::submit(const TaskOptions& options, std::string_view task,
                    std::span<const Argument> arguments) {
  detail::MemoryWait wait;
  return detail::Internals::submit_within(*this, options, task, arguments, Seconds::max(), wait)
      .value();
}

std::optional<Ticket> Mesh::try_submit(const TaskOptions& options, std::string_view task,
                                       std::span<const Argument> arguments) {
  detail::MemoryWait wait;
  return detail::Internals::submit_within(*this, options, task, arguments, Seconds::zero(), wait);
}

void Mesh::submit(Batch& batch) {
  batch.tickets_.clear();
  for (; batch.tasks_; versions_->await_change()) {
    const std::shared_ptr<Engine> engine = versions_->engine();
    std::span<Request> rest = std::span(batch.tasks_->requests).subspan(batch.tickets_.size());
    for (Request& request : rest) engine->check(request);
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
    engine->check(request);
    if (dispatch_lone(versions_->scheduler(), versions_->backend(), *engine, stream, request) ==
        Dispatched::all)
      return;
  }
}

void Mesh::drain() {
  const std::shared_ptr<Engine> engine = versions_->engine();
  Engine::Backlog backlog = engine->backlog();
  engine->drain(backlog);
  versions_->finish_drain();
}

void detail::Internals::finish_drain(Mesh& mesh) { mesh.versions_->finish_drain(); }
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
MeshView Mesh::view() const { return MeshView(versions_->engine()->loaded().view()); }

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
