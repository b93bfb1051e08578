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

template <class Prepare>
Exchanges::Answers Exchanges::run(Mesh& mesh, const Prepare& prepare) {
  // The tasks of an exchange that was interrupted may still be using the view.
  for (const Ticket& ticket : running_.tickets()) ticket.status(Seconds::max());
  running_ = {};
  Answers answers;
  {
    const InterruptibleWaits not_under_the_lock(nullptr);
    const auto no_change = mesh_.lock_for_change();
    answers.engine = mesh_.engine();
    prepare(*answers.engine);
    mesh.submit(running_);
  }
  for (const Ticket& ticket : running_.tickets()) {
    answers.tickets.push_back(ticket.number());
    answers.results.push_back(ticket.wait().as<u32>());
  }
  running_ = {};
  answers.no_change = mesh_.lock_for_change();
  if (mesh_.engine() != answers.engine)
    throw Cancelled("the mesh was reset before its answer was read");
  return answers;
}

std::string Exchanges::request(Mesh& mesh, std::string_view bytes) {
  const auto alone = lock();
  const auto [engine, tickets, results, no_change] = run(mesh, [&](const Engine& present) {
    const Manifest& manifest = present.manifest();
    if (manifest.request.bytes == 0)
      refuse(R"("{}" takes no requests: its program.toml lacks the key request)", manifest.name);
    if (bytes.size() > manifest.request.bytes) {
      refuse(R"(a request to "{}" has at most {} bytes, not {})", manifest.name,
             manifest.request.bytes, bytes.size());
    }
    std::ranges::copy(std::as_bytes(std::span(bytes)),
                      &present.loaded().view()[manifest.request.offset]);
    running_.add("task", kRequestOp, bytes.size());
  });
  const Manifest& manifest = engine->manifest();
  u64 answer = 0;
  mesh_.backend().copy_words(&answer, &engine->loaded().ports()->answer, 1);
  const u32 length = static_cast<u32>(answer) - 1;
  if (answer >> 32 != static_cast<u32>(tickets[0]) || length > manifest.response.bytes) {
    refuse(R"("{}" returned {} from the request (ticket {}), and did not call mesh_ctx_respond)",
           manifest.name, results[0], tickets[0]);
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
  const Answers answers = run(mesh, [&](const Engine& present) {
    const Manifest::Window base = of_jobs(present, jobs.back()->item).job_base;
    if (base.bytes != 0) mesh.view().set(base.offset, jobs[0]->item >> 32 << 32);
    for (const JobResult* job : jobs) running_.add("task", kJobOp, static_cast<u32>(job->item));
  });
  const Manifest& manifest = answers.engine->manifest();
  std::array<unsigned, kJobRecords> users{};
  for (const u64 ticket : answers.tickets) ++users[ticket % kJobRecords];
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    JobResult& job = *jobs[i];
    const std::size_t record = answers.tickets[i] % kJobRecords;
    const auto record_of = [&](Manifest::Window first) {
      return view_text(*answers.engine, first.offset + record * first.bytes,
                       job.failed ? 0 : first.bytes);
    };
    // If another thread's task came in between, two items may have written one record.
    const bool is_lost =
        users[record] > 1 && manifest.job_out.bytes + manifest.job_payload.bytes != 0;
    ++job.attempts;
    job.result = is_lost ? kJobFailed : answers.results[i];
    job.failed = job.result == kJobFailed;
    job.record = record_of(manifest.job_out);
    job.payload = record_of(manifest.job_payload);
  }
}

}  // namespace reside::detail
