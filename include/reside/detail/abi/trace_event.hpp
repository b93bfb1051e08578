// What a traced node records, for the host to turn into a timeline.
#pragma once

#include <reside/detail/abi/base.hpp>

namespace reside::detail {

/// Each node has an equal share of them.
constexpr u32 kTraceEvents = 1U << 19;

struct TraceEvent {
  enum class Kind : u32 { task, wait, region };

  u64 begin_ns;
  u64 end_ns;  ///< 0 until it has ended.
  u64 ticket;
  Kind kind;
  u32 which;  ///< A task's index, or a wait's Activity.
  u32 line;
  char name[28];  ///< Of a region.
};

}  // namespace reside::detail
