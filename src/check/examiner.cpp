#include "check/examiner.hpp"

#include <atomic>

#include "backend/cpu/printing.hpp"
#include "support/text.hpp"

namespace reside::detail {
namespace {

/// Enough for each waiting thread to have noted what it waits for.
constexpr unsigned kIdleRoundsOfDeadlock = 64;

/// Roughly the nanoseconds that they take.
constexpr u32 kTicksPerAccess = 8;
constexpr u32 kTicksPerSwitch = 64;

/// The one whose launch this OS thread runs.
constinit thread_local Examiner* running_examiner = nullptr;

bool same_site(Site a, Site b) {
  return a.line == b.line && (a.file == b.file || std::string_view(a.file) == b.file);
}

}  // namespace

Examiner::Examiner(Examination examination)
    : examination_(std::move(examination)), schedule_(examination_.order, examination_.seed) {}

SourceLine Examiner::line_of(u32 calls) const {
  return find_source_line(library_, code_, races_.backtrace(calls));
}

void Examiner::on_load(const std::string& library, CodeRange code, CpuServices& services) {
  library_ = library;
  code_ = code;
  services_ = &services;
  services.access = on_access;
  services.atomic = on_atomic;
  if (!examination_.prints)
    services.print = [](const char* format, va_list values) {
      return print(format, values, false);
    };
}

void Examiner::on_launch(const Launch& launch, std::span<FiberNode* const> nodes) {
  running_examiner = this;
  launch_ = launch;
  nodes_.assign(nodes.begin(), nodes.end());
  threads_.clear();
  for (const FiberNode* node : nodes) {
    threads_.push_back(node->threads());
    std::ranges::fill(node->on_chip(), examination_.shared_fill);
  }
  if (!after_) races_.restart(code_);
  races_.start_nodes(nodes.size(), threads_[0].size(), after_.value_or(std::vector<u32>()),
                     nodes[0]->on_chip());
  after_.reset();
  written_.assign(nodes.size(), std::vector<u8>(launch.resources.shared_bytes));
  unwritten_read_.reset();
  grid_steps_.clear();
  parting_.reset();
  parting_remark_.clear();
  starting_nodes_ = 0;
  started_ = false;
}

/// Whether an address is the program's, or part of the barriers and sums that it calls.
[[gnu::always_inline]] inline bool Examiner::is_data(const FiberThread& thread,
                                                     const void* at) const {
  if (!thread.in_task) return false;
  if (!lies_in(at, launch_.device)) return !lies_in(at, launch_.host);
  return lies_in(at, &launch_.device->grid) && !lies_in(at, &launch_.device->grid.alarm);
}

/// Lets the schedule stop the thread, and looks for a read of shared memory that nothing wrote.
[[gnu::always_inline]] inline void Examiner::prepare(FiberThread& thread, const void* at,
                                                     usize bytes, bool reads, bool writes,
                                                     CpuCaller caller) {
  ticks_ += kTicksPerAccess;
  if (!thread.in_wait()) {
    for (unsigned passes = schedule_.hold(thread.watched, at, writes); passes > 0; --passes)
      FiberNode::pause();
  }
  if (lies_in(at, thread.shared, launch_.resources.shared_bytes))
    follow_shared(thread, at, bytes, reads, writes, caller);
}

void Examiner::follow_shared(const FiberThread& thread, const void* at, usize bytes, bool reads,
                             bool writes, CpuCaller caller) {
  std::vector<u8>& written = written_[thread.node];
  const usize first = static_cast<const u8*>(at) - thread.shared;
  for (usize byte = first; byte < std::min(first + bytes, written.size()); ++byte) {
    if (reads && written[byte] == 0 && !unwritten_read_)
      unwritten_read_ = {thread_id(thread.node, thread.thread), byte, races_.number_of(caller)};
    if (writes) written[byte] = 1;
  }
}

void Examiner::on_access(const void* at, usize bytes, bool writes, CpuCaller caller) {
  FiberThread* const thread = FiberNode::running_thread();
  Examiner* const self = running_examiner;
  // The program's destructors run outside any fiber.
  if (thread == nullptr || !self->is_data(*thread, at)) return;
  self->prepare(*thread, at, bytes, !writes, writes, caller);
  if (!self->race())
    self->races_.access(*thread, at, bytes, writes ? AccessKind::write : AccessKind::read, caller);
}

void Examiner::on_atomic(CpuAtomic atomic, CpuCaller caller) {
  FiberThread* const thread = FiberNode::running_thread();
  if (thread == nullptr) return;
  Examiner& self = *running_examiner;
  const Launch& launch = self.launch_;
  if (atomic.at == &launch.device->arrivals ||
      lies_in(atomic.at, launch.host->completions, kQueueSlots)) {
    return self.races_.complete(*thread);
  }
  if (atomic.bytes != 0 && !self.is_data(*thread, atomic.at)) return;
  if (self.examination_.alter) self.examination_.alter(atomic);
  if (atomic.bytes == 0) return self.races_.fence(*thread, atomic.order, atomic.scope);
  self.prepare(*thread, atomic.at, atomic.bytes, atomic.op != kStore, atomic.op != kLoad, caller);
  if (self.race()) return;
  self.races_.atomic(*thread, atomic, caller,
                     lies_in(atomic.at, launch.resources.view, launch.resources.view_bytes));
}

void Examiner::on_suspend(FiberThread& thread) {
  ticks_ += kTicksPerSwitch;
  const u32 before = std::exchange(thread.watched.wait_edges, thread.notes.wait_edges);
  if (!thread.in_wait() || before != thread.notes.wait_edges) idle_rounds_ = 0;
}

u32 Examiner::on_ready(std::span<FiberThread*> threads) {
  schedule_.arrange(threads, &FiberThread::thread);
  return ticks_;
}

int Examiner::on_turn(FiberNode& node) {
  std::ranges::copy(node.private_memory(), services_->unwatched);
  if (started_ && !verdict_) node.open_barrier();
  return schedule_.turn();
}

/// Threads then leave by themselves, from wherever they are.
bool Examiner::stopping() const {
  return launch_.host->signals.faulted != 0 || std::atomic_ref(launch_.host->signals.stop) != 0;
}

/// Nodes that part are left to go on, as it says more if that ends in a standstill.
void Examiner::follow_grid(const FiberThread& thread) {
  const auto& [doing, site] = thread.notes.grid_step;
  if (doing.step == 0 || parting_) return;
  const GridStep first =
      grid_steps_.try_emplace(doing.step, GridStep{thread.node, site}).first->second;
  if (!same_site(first.site, site)) {
    parting_remark_ = fmt::format(
        "The nodes first parted at grid collective {} of the task: node {} was{}, and node {}{}.",
        doing.step, first.node, at_site(first.site), thread.node, at_site(site));
    parting_ = describe_parting(thread, parting_remark_);
  }
  constexpr std::size_t kStepsKept = 4;  // No node can be more than two ahead of another.
  if (grid_steps_.size() > kStepsKept) grid_steps_.erase(grid_steps_.begin());
}

bool Examiner::on_barrier(FiberNode& node, const FiberThread& last, CpuMeeting kind) {
  races_.barrier(last, kind);
  if (kind != CpuMeeting::node) return true;
  const NodeThreads& threads = threads_[node.index()];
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
  if (stopping()) return true;
  if (!together && !verdict_) verdict_ = describe_standstill({threads}, "");
  // A node whose task is over is kept from saying so.
  return together && (!parting_ || threads[0]->in_task);
}

std::optional<Verdict> Examiner::on_round(std::span<FiberNode*> nodes) {
  if (!started_ && (starting_nodes_ == nodes_.size() || stopping())) {
    started_ = true;
    ticks_ = 0;
    schedule_.begin_task(launch_.first_ticket);
    std::ranges::sort(nodes, {}, &FiberNode::index);
  }
  const auto has_returned = [](const NodeThreads& node) { return !node[0]->in_task; };
  if (parting_ && std::ranges::all_of(threads_, has_returned) && !stopping()) verdict_ = parting_;
  if (++idle_rounds_ > kIdleRoundsOfDeadlock && !verdict_ && !stopping())
    verdict_ = describe_standstill(threads_, parting_remark_);
  schedule_.arrange(nodes, &FiberNode::index);
  return verdict_;
}

}  // namespace reside::detail
