#include "backend/cpu/examiner.hpp"

#include <atomic>

#include "support/text.hpp"

namespace reside::detail {
namespace {

/// Enough for each waiting thread to have noted what it waits for.
constexpr unsigned kIdleRoundsOfDeadlock = 64;

bool same_site(Site a, Site b) {
  return a.line == b.line && (a.file == b.file || std::string_view(a.file) == b.file);
}

}  // namespace

Examiner::Examiner(std::shared_ptr<Examination> examination, const CpuServices& services)
    : examination_(std::move(examination)), services_(services), schedule_(*examination_) {}

void Examiner::begin_launch(const Launch& launch, std::vector<NodeThreads> nodes) {
  launch_ = launch;
  nodes_ = std::move(nodes);
  written_.assign(nodes_.size(), std::vector<bool>(launch.resources.shared_bytes));
  grid_steps_.clear();
  parting_.clear();
  starting_nodes_ = 0;
  started_ = false;
  examination_->unwritten_read.clear();
}

bool Examiner::is_plumbing(const void* at) const {
  return lies_in(at, &services_) || lies_in(at, launch_.host) || lies_in(at, launch_.device);
}

void Examiner::on_shared_access(const FiberThread& thread, std::size_t offset, std::size_t bytes,
                                bool writes) {
  std::vector<bool>& written = written_[thread.node];
  for (std::size_t at = offset; at < std::min(offset + bytes, written.size()); ++at) {
    if (writes) written[at] = true;
    if (written[at] || !examination_->unwritten_read.empty()) continue;
    examination_->unwritten_read = fmt::format(
        "Thread {} of node {} read byte {} of shared memory before any thread wrote it. Its latest "
        "checked access was{}.",
        thread.thread, thread.node, at,
        thread.notes.access.line == 0 ? " none" : at_site(thread.notes.access));
  }
}

void Examiner::on_suspend(FiberThread& thread) {
  const u32 before = std::exchange(thread.wait_edges_seen, thread.notes.wait_edges);
  if (!thread.in_wait() || before != thread.notes.wait_edges) idle_rounds_ = 0;
}

/// Threads then leave by themselves, from wherever they are.
bool Examiner::stopping() const {
  return launch_.host->signals.faulted != 0 || std::atomic_ref(launch_.host->signals.stop) != 0;
}

void Examiner::follow_grid(const FiberThread& thread) {
  const auto& [doing, site] = thread.notes.grid_step;
  if (doing.step == 0 || !parting_.empty()) return;
  const GridStep first =
      grid_steps_.try_emplace(doing.step, GridStep{thread.node, site}).first->second;
  if (!same_site(first.site, site)) {
    parting_ = fmt::format(
        "The nodes first parted at grid collective {} of the task: node {} was{}, and node {}{}.",
        doing.step, first.node, at_site(first.site), thread.node, at_site(site));
  }
  constexpr std::size_t kStepsKept = 4;  // No node can be more than two ahead of another.
  if (grid_steps_.size() > kStepsKept) grid_steps_.erase(grid_steps_.begin());
}

bool Examiner::on_node_barrier(unsigned node) {
  const NodeThreads& threads = nodes_[node];
  if (threads[0]->notes.starting && !started_) {
    ++starting_nodes_;
    return false;
  }
  const ThreadNotes::Call& first = threads[0]->notes.call;
  const bool together = std::ranges::all_of(threads, [&](const FiberThread* thread) {
    const ThreadNotes::Call& call = thread->notes.call;
    return call.kind == first.kind && call.bytes == first.bytes && same_site(call.site, first.site);
  });
  follow_grid(*threads[0]);
  if (together || stopping()) return true;
  if (!verdict_) verdict_ = describe_standstill({threads}, "");
  return false;
}

void Examiner::on_round() {
  started_ = started_ || starting_nodes_ == nodes_.size() || stopping();
  if (++idle_rounds_ > kIdleRoundsOfDeadlock && !verdict_ && !stopping())
    verdict_ = describe_standstill(nodes_, parting_);
}

}  // namespace reside::detail
