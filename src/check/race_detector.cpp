#include "check/race_detector.hpp"

#include <cstring>

namespace reside::detail {
namespace {

constexpr History kNoHistory{~0U, ~0U};

}  // namespace

void RaceDetector::restart(CodeRange code) {
  code_ = code;
  shadow_.clear();
  histories_.clear();
  forget_numbers();
  model_.forget_all();
  nodes_.clear();
  ends_.clear();
}

void RaceDetector::forget_numbers() {
  constexpr std::size_t kLeast = std::size_t{1} << 18;
  collect_at_ = kLeast + 2 * histories_.size() + shadow_.size() / 2;
  std::ranges::fill(recent_, Recent{});
  std::ranges::fill(steps_, Step{});
}

void RaceDetector::start_nodes(u32 count, u32 threads, std::span<const u32> after,
                               std::span<const u8> own) {
  for (const std::vector<ModelThread>& node : nodes_) ends_.push_back(node[0].clock);
  first_node_ = ends_.size();
  Clock start;
  for (const u32 node : after) model_.order().join(start, ends_[node]);
  nodes_.clear();
  for (u32 node = 0; node < count; ++node)
    nodes_.push_back(model_.start_node(first_node_ + node, threads, start));
  written_.assign(count, {});
  shadow_.forget(reinterpret_cast<usize>(own.data()), own.size());
  model_.forget(own);
}

u32 RaceDetector::number_of(CpuCaller caller) {
  const auto [entry, fresh] = backtrace_numbers_.try_emplace(hash(caller), backtraces_.size());
  if (fresh) {
    Backtrace& calls = backtraces_.emplace_back();
    walk(caller, [&](unsigned depth, usize at) { calls[depth] = at - 1; });
  }
  return entry->second;
}

void RaceDetector::renew(Recent& recent, Source source, const FiberThread& thread, AccessKind kind,
                         CpuCaller caller) {
  if (histories_.size() > collect_at_) {
    histories_.collect(spare_, [&](auto renumber) { shadow_.each(renumber); });
    forget_numbers();
  }
  const PastAccess access{source.since, model_of(thread).id, number_of(caller), source.sums_sent,
                          kind};
  recent = {source, histories_.add(access), kNoHistory, {}};
  if (changes_memory(kind)) written_[thread.node].any = access;
}

void RaceDetector::apply(Recent& recent, const FiberThread& thread, usize address, usize bytes) {
  while (bytes != 0) {
    const usize part = std::min(bytes, kShadowPageBytes - address % kShadowPageBytes);
    const auto [histories, shift] = shadow_.cells(address, part);
    for (History& history : histories) {
      if (history != recent.before) step(recent, history, thread, address);
      history = recent.after;
      address += usize{1} << shift;
    }
    bytes -= part;
  }
}

void RaceDetector::step(Recent& recent, History history, const FiberThread& thread, usize address) {
  Step& known =
      steps_[((u64{history.write} << 32 | history.later) + recent.access * kMixer) * kMixer >>
             (64 - kRecentBits)];
  if (known.access != recent.access || known.before != history) {
    const ModelThread& model = model_of(thread);
    const PastAccess next = histories_[recent.access];
    const auto summed_since = [&](const PastAccess& past) {
      return past.sums_sent < thread.notes.sums_received;
    };
    const u32 conflict = histories_.find_conflict(history, next, [&](const PastAccess& past) {
      return !race_ && !model.surely_follows(past.epoch()) &&
             (changes_memory(past.kind) || !summed_since(past)) &&
             !model_.order().has(model.clock, past.epoch());
    });
    if (conflict != 0) {
      const PastAccess& past = histories_[conflict];
      const bool observed = std::ranges::any_of(model.observed, [&](const Clock& clock) {
        return model_.order().has(clock, past.epoch());
      });
      race_ = {reinterpret_cast<const void*>(address), past, next,  // NOLINT(*-no-int-to-ptr)
               summed_since(past) ? Race::Lack::relaxed_sum
               : observed         ? Race::Lack::relaxed_read
                                  : Race::Lack::nothing_between};
    }
    known = {recent.access, history, histories_.extend(history, recent.access, model)};
    // A long epoch renews nothing by itself.
    if (histories_.size() > collect_at_) recent.source = {};
  }
  recent.before = history;
  recent.after = known.after;
}

void RaceDetector::barrier(const FiberThread& last, CpuMeeting kind) {
  const std::span<ModelThread> node = nodes_[last.node];
  if (kind == CpuMeeting::node) {
    model_.node_barrier(node);
  } else {
    model_.warp_barrier(node.subspan(usize{last.thread} / kLanes * kLanes, kLanes));
  }
}

void RaceDetector::fence(const FiberThread& thread, MemoryOrder order, Scope scope) {
  model_.fence(model_of(thread), order, scope);
}

void RaceDetector::atomic(const FiberThread& thread, const CpuAtomic& atomic, CpuCaller caller,
                          bool in_view) {
  using enum AccessKind;
  const auto holds_operand = [&] {
    return std::memcmp(atomic.at, atomic.operand, atomic.bytes) == 0;
  };
  const bool writes = atomic.op != kLoad && (atomic.op != kCompareExchange || holds_operand());
  if (atomic.scope == Scope::system) {
    // Accesses to the view can't tear, but which of two comes first is still left to chance.
    if (writes || !thread.in_wait())
      access(thread, atomic.at, atomic.bytes,
             !writes           ? read
             : holds_operand() ? same_write
                               : write,
             caller);
    if (writes && in_view) written_[thread.node].view = written_[thread.node].any;
    return;
  }
  ModelThread& model = model_of(thread);
  if (atomic.op != kStore) model_.read(model, atomic.at, atomic.order, atomic.scope);
  const bool narrow = atomic.scope == Scope::node;
  access(thread, atomic.at, atomic.bytes,
         writes ? (narrow ? node_atomic_write : atomic_write)
                : (narrow ? node_atomic_read : atomic_read),
         caller);
  if (writes) model_.write(model, atomic.at, atomic.order, atomic.scope, atomic.op != kStore);
}

void RaceDetector::complete(const FiberThread& thread) {
  const ModelThread& model = model_of(thread);
  const auto& [any, view] = written_[thread.node];
  const std::optional<PastAccess>& write = view ? view : any;
  if (race_ || !write) return;
  if (!model.fenced[1].by_barriers_has(write->epoch()) ||
      (view && model.fence_scope != Scope::system))
    race_ = {nullptr, *write, *write, Race::Lack::fence_for_host};
}

}  // namespace reside::detail
