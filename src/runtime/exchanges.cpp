#include "runtime/exchanges.hpp"

#include "runtime/mesh_versions.hpp"
#include "support/text.hpp"

namespace reside::detail {
namespace {

// MESH_OP_REQ, MESH_OP_JOB and MESH_R_JOB_FAIL.
constexpr u32 kRequestOp = 2;
constexpr u32 kJobOp = 0xfe;
constexpr u32 kJobFailed = 0xffffffff;

constexpr unsigned kJobAttempts = 3;
constexpr std::size_t kMostJobs = std::size_t{1} << 24;

std::string view_text(const Engine& engine, std::size_t offset, std::size_t bytes) {
  return {reinterpret_cast<const char*>(engine.loaded().view().data()) + offset, bytes};
}

const Manifest& of_jobs(const Engine& engine, u64 last_item) {
  const Manifest& manifest = engine.manifest();
  if (manifest.policy != Manifest::Policy::job)
    refuse(R"("{}" runs no jobs: its program.toml lacks policy = "job")", manifest.name);
  if (last_item >> 32 != 0 && manifest.job_base.bytes == 0)
    refuse("the item {} needs job_base in program.toml, since an argument has 32 bits", last_item);
  return manifest;
}

}  // namespace

std::unique_lock<std::timed_mutex> Exchanges::lock() {
  if (mesh_.inherited()) refuse_inherited_mesh();
  std::unique_lock lock(mutex_, std::try_to_lock);
  while (!lock &&
         !lock.try_lock_until(std::chrono::system_clock::now() + std::chrono::milliseconds(5)))
    InterruptibleWaits::poll();
  return lock;
}

std::shared_ptr<Engine> Exchanges::begin() {
  for (const Ticket& ticket : running_.tickets()) ticket.status(Seconds::max());
  running_ = {};
  const auto no_change = mesh_.lock_for_change();
  return mesh_.engine();
}

std::unique_lock<std::mutex> Exchanges::hold_view(const Engine& engine) {
  std::unique_lock lock = mesh_.lock_for_change();
  if (mesh_.engine().get() != &engine)
    throw Cancelled("the mesh was reset before its answer was read");
  return lock;
}

std::string Exchanges::request(Mesh& mesh, std::string_view bytes) {
  const auto alone = lock();
  const std::shared_ptr<Engine> engine = begin();
  const Manifest& manifest = engine->manifest();
  if (manifest.request.bytes == 0)
    refuse(R"("{}" takes no requests: its program.toml lacks the key request)", manifest.name);
  if (bytes.size() > manifest.request.bytes) {
    refuse(R"(a request to "{}" has at most {} bytes, not {})", manifest.name,
           manifest.request.bytes, bytes.size());
  }
  std::ranges::copy(std::as_bytes(std::span(bytes)),
                    &engine->loaded().view()[manifest.request.offset]);
  running_.add("task", kRequestOp, bytes.size());
  mesh.submit(running_);
  const Ticket ticket = running_.tickets()[0];
  const Value result = ticket.wait();
  running_ = {};
  const auto view = hold_view(*engine);
  u64 answer = 0;
  mesh_.backend().copy_words(&answer, &engine->loaded().ports()->answer, 1);
  const u32 length = static_cast<u32>(answer) - 1;
  if (answer >> 32 != static_cast<u32>(ticket.number()) || length > manifest.response.bytes) {
    refuse(R"("{}" returned {} from the request (ticket {}), and did not call mesh_ctx_respond)",
           manifest.name, to_string(result), ticket.number());
  }
  return view_text(*engine, manifest.response.offset, length);
}

std::vector<JobResult> Exchanges::run_jobs(Mesh& mesh, std::uint64_t first, std::size_t count) {
  if (count > kMostJobs) refuse("one call runs at most {} items, not {}", kMostJobs, count);
  const u64 last = first + count - (count != 0 ? 1 : 0);
  if (last < first) refuse("an item's number must be below 2^64");
  const unsigned fanout = of_jobs(*mesh_.engine(), last).fanout;
  std::vector<JobResult> results(count);
  std::vector<JobResult*> batch;
  for (std::size_t next = 0; next < count || !batch.empty();) {
    while (next < count && batch.size() < fanout &&
           (batch.empty() || batch[0]->item >> 32 == (first + next) >> 32)) {
      results[next].item = first + next;
      batch.push_back(&results[next++]);
    }
    attempt(mesh, batch);
    std::erase_if(
        batch, [](const JobResult* job) { return !job->failed || job->attempts == kJobAttempts; });
  }
  return results;
}

void Exchanges::attempt(Mesh& mesh, std::span<JobResult* const> jobs) {
  const auto alone = lock();
  const std::shared_ptr<Engine> engine = begin();
  const Manifest& manifest = of_jobs(*engine, jobs.back()->item);
  if (manifest.job_base.bytes != 0)
    mesh.view().set(manifest.job_base.offset, jobs[0]->item >> 32 << 32);
  for (const JobResult* job : jobs) running_.add("task", kJobOp, static_cast<u32>(job->item));
  mesh.submit(running_);
  const std::vector<Ticket> tickets = running_.tickets();
  for (std::size_t i = 0; i < jobs.size(); ++i) jobs[i]->result = tickets[i].wait().as<u32>();
  running_ = {};
  // Other threads' tasks can come in between, if the queue is full. Two may then share a record.
  if (tickets.back().number() - tickets[0].number() >= kJobRecords) {
    for (JobResult* job : jobs) job->failed = true;
    return;
  }
  const auto view = hold_view(*engine);
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    JobResult& job = *jobs[i];
    const auto record_of = [&](Manifest::Window first) {
      return view_text(*engine, first.offset + tickets[i].number() % kJobRecords * first.bytes,
                       job.failed ? 0 : first.bytes);
    };
    ++job.attempts;
    job.failed = job.result == kJobFailed;
    job.record = record_of(manifest.job_out);
    job.payload = record_of(manifest.job_payload);
  }
}

}  // namespace reside::detail
