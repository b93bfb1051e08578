// The timeline of each node's thread 0. Without RESIDE_TRACE, all of it compiles to nothing.
#pragma once

#include <reside/detail/abi/trace_event.hpp>
#include <reside/device/detail/fault/fault.hpp>

namespace reside {
namespace detail {

#ifdef RESIDE_TRACE
constexpr bool kTraces = true;
#else
constexpr bool kTraces = false;
#endif

struct TraceLocal {
  TraceEvent* events;
  u64* kept_count;
  u64 count;
  u32 room;
  bool waiting;
};

RESIDE_DEVICE TraceLocal& trace_local() { return arch::node_local<TraceLocal, kTraceLocal>(); }

/// Callers: thread 0, at the start of a launch.
RESIDE_DEVICE void open_trace(TraceEvent* all, u64* kept_count) {
  if constexpr (kTraces) {
    const u32 room = kTraceEvents / arch::node_count();
    trace_local() = {all + usize{room} * arch::node_index(), kept_count, *kept_count, room, false};
  }
}

/// An event that lasts from `begin` to the end of its scope.
class TraceSpan {
 public:
  RESIDE_DEVICE TraceSpan() {}  // NOLINT(modernize-use-equals-default): see Grid.
  TraceSpan(const TraceSpan&) = delete;
  TraceSpan& operator=(const TraceSpan&) = delete;

  RESIDE_DEVICE ~TraceSpan() {
    if constexpr (kTraces) {
      if (event_ == nullptr) return;
      event_->end_ns = arch::now_ns();
      trace_local().waiting = false;
    }
  }

  RESIDE_DEVICE void begin(TraceEvent::Kind kind, u32 which, u32 line, const char* name = "") {
    if constexpr (kTraces) {
      if (arch::thread_index() != 0) return;
      TraceLocal& trace = trace_local();
      *trace.kept_count = ++trace.count;
      trace.waiting = kind == TraceEvent::Kind::wait && trace.count <= trace.room;
      if (trace.count > trace.room) return;
      event_ = &trace.events[trace.count - 1];
      event_->ticket = node_watch().ticket;
      event_->kind = kind;
      event_->which = which;
      event_->line = line;
      copy_text(event_->name, name);
      event_->begin_ns = arch::now_ns();
    }
  }

  /// Does nothing if called again, within another wait, or for a wait within the node.
  template <class Describe>
  RESIDE_DEVICE void begin_wait(Describe describe, Site site) {
    if constexpr (kTraces) {
      if (begun_ || arch::thread_index() != 0 || trace_local().waiting) return;
      begun_ = true;
      const WaitInfo doing = describe();
      if (!waits_within_node(doing))
        begin(TraceEvent::Kind::wait, static_cast<u32>(doing.activity), site.line);
    }
  }

 private:
  TraceEvent* event_ = nullptr;
  bool begun_ = false;
};

}  // namespace detail

/// Marks its scope in the trace, as thread 0 passes through it. The name is cut to 27 bytes.
class Region {
 public:
  RESIDE_DEVICE explicit Region(const char* name, Site site = Site()) {
    span_.begin(detail::TraceEvent::Kind::region, 0, site.line, name);
  }

 private:
  detail::TraceSpan span_;
};

}  // namespace reside
