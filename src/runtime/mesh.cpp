// The public handles: Mesh, Ticket, Stream and Batch.
#include "compile/unit.hpp"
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

Ticket::Status Ticket::status(Seconds timeout) const {
  detail::u64 bits = 0;
  return engine_->await(number_, timeout) ? engine_->status(number_, *outcome_, bits)
                                          : Status::pending;
}

void Ticket::cancel() const { engine_->cancel(number_, number_ + 1); }
void Stream::wait(const Ticket& ticket) const { ticket.engine_->precede(*this, ticket.number_); }

struct Batch::Entry {
  TaskOptions options;
  std::string task;
  detail::OwnedArguments arguments;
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
  const Entry& entry = tasks_->entries.emplace_back(
      Entry{options, std::string(task), detail::OwnedArguments(arguments)});
  tasks_->requests.emplace_back(entry.options, entry.task, entry.arguments.all());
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
  return versions_->submit(request, Seconds::max()).value();
}

std::optional<Ticket> Mesh::try_submit(const TaskOptions& options, std::string_view task,
                                       std::span<const Argument> arguments) {
  Request request(options, task, arguments);
  return versions_->submit(request, Seconds::zero());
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

Service Mesh::serve(std::string_view task, std::span<const Argument> arguments) {
  return versions_->services().start(task, {&arguments, 1}, std::nullopt);
}

Service Mesh::repeat(double hz, std::string_view task, std::span<const Argument> arguments) {
  return versions_->services().start(task, {&arguments, 1}, hz);
}

Service Mesh::repeat() {
  const std::shared_ptr<Engine> engine = versions_->engine();
  const Manifest& manifest = engine->manifest();
  if (manifest.policy == Manifest::Policy::job)
    refuse(R"(the program's policy is "job", so it runs the items that run_jobs is given)");
  if (!detail::repeats(manifest))
    refuse(
        R"(the program runs on demand. To repeat it, set policy = "periodic" or "continuous" in program.toml.)");
  const double hz = manifest.policy == Manifest::Policy::periodic ? manifest.hz : kContinuously;
  if (detail::is_c(manifest)) {
    const unsigned shares =
        detail::has_grid_batch(manifest) ? 1 : std::min(manifest.fanout, nodes());
    std::vector<std::array<Argument, 3>> each;
    for (unsigned share = 0; share < shares; ++share)
      each.push_back({share, shares, manifest.fanout});
    return versions_->services().start(
        "batch", std::vector<std::span<const Argument>>(each.begin(), each.end()), hz);
  }
  const auto& tasks = engine->interface().tasks;
  const auto is_bare = [](const Interface::Task& task) { return task.parameters.empty(); };
  if (const auto count = std::ranges::count_if(tasks, is_bare); count != 1)
    refuse("the policy is for the program's one task without parameters, but it has {}", count);
  return repeat(hz, std::ranges::find_if(tasks, is_bare)->name);
}

std::string Mesh::request(std::string_view bytes) {
  return versions_->exchanges().request(*this, bytes);
}

std::vector<JobResult> Mesh::run_jobs(std::uint64_t first, std::size_t count) {
  return versions_->exchanges().run_jobs(*this, first, count);
}

std::optional<RawPipe> Mesh::inbox() const { return versions_->links().inbox(); }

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
void Mesh::rollback() { versions_->rollback(); }
void Mesh::park() { versions_->engine()->park(); }

void Mesh::set_park_delay(Seconds delay) {
  if (!(delay.count() >= 0))
    refuse("a park delay must be 0 or more seconds, not {}", delay.count());
  versions_->settings().park_delay = delay;
}

void Mesh::set_deadline(Seconds deadline) {
  versions_->settings().deadline_ns = detail::deadline_in_ns(deadline);
}

Device Mesh::device() const { return detail::Internals::device_over(versions_->backend()); }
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
