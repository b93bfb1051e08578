// Puts what the device recorded into words. It is inline because headers-only use links no library.
#pragma once

#include <reside/detail/deadline_text.hpp>

namespace reside::detail {

/// Call it once the kernel has ended, or has had time to.
inline Fault recorded_fault(const Signals& signals, const FaultSetting& setting) {
  const FaultRecord& fault = signals.fault;
  const u64 a = fault.detail[0];
  const u64 b = fault.detail[1];
  const u64 c = fault.detail[2];
  const bool from_warp = fault.where.line == 0 && fault.where.doing.activity == Activity::returning;
  const Whereabouts& where = from_warp ? signals.nodes[fault.node].released : fault.where;
  const std::string place = source_place(where);
  const std::string who = joined("\n  Thread ", fault.thread, " of node ", fault.node);
  const auto make = [&](Fault::Kind kind, const auto&... pieces) {
    return Fault(joined(setting.subject, pieces...), kind,
                 {fault.node, fault.ticket < kLoneTicket ? fault.ticket : 0,
                  where.line == 0 ? "" : where.file, where.line});
  };
  const auto region = [&](const char* name, const char* remedy) {
    const bool outside = a > c || b > c - a;
    return make(Fault::Kind::access,
                outside ? " reached outside " : " made a misaligned access to ", name, place, who,
                " asked for ", b, " bytes at offset ", a, ", of ", c, ".\n  ",
                outside ? joined("Check the offset, or ", remedy, ".")
                        : "Make the offset a multiple of the type's alignment.");
  };
  switch (fault.cause) {
    case Cause::deadline:
      if (const auto loop = loop_fault(signals, setting, fault.ticket, fault.deadline_ns))
        return *loop;
      return make(Fault::Kind::deadline, " passed its ",
                  static_cast<double>(fault.deadline_ns) / 1e9, " s deadline",
                  wait_place(fault.where), "\n  ", deadline_account(signals, setting));
    case Cause::absent_thread:
      return make(Fault::Kind::divergence, " left a collective incomplete", place, who,
                  " waited there, but thread ", a,
                  " had already returned.\n  Every thread of a node must reach each node and grid "
                  "collective.");
    case Cause::split_warp:
      return make(
          Fault::Kind::divergence, " left a collective incomplete", place, who,
          " waited there, but thread ", a, " of the same warp ",
          b == 0 ? "had already returned" : joined("was in another collective, on line ", b),
          ".\n  All 32 lanes must reach each collective, so call it outside conditions and loops "
          "that depend on the thread.");
    case Cause::split_wave:
      return make(Fault::Kind::divergence, " left a collective incomplete", place, who,
                  " came there, but thread ", a,
                  " of the same wave was in another branch or had returned.\n  On an AMD GPU, call "
                  "it outside conditions and loops that depend on the thread.",
                  a / kLanes == fault.thread / kLanes
                      ? ""
                      : " With at most 16 warps, they may depend on the warp.");
    case Cause::wave_at_lock:
      return make(Fault::Kind::usage, " took a lock in several lanes at once", place, who,
                  " came there with thread ", a,
                  ", and on an AMD GPU the holder would wait for the other.\n  Use "
                  "reside::with_lock, which gives each its turn.");
    case Cause::span_index:
      return make(Fault::Kind::access, " reached outside a span", place, who, " used index ",
                  static_cast<i64>(a), ", and the size is ", b, ".");
    case Cause::axis_index:
      return make(Fault::Kind::access, " reached outside an array", place, who, " used index ",
                  static_cast<i64>(a), " on axis ", c, ", and the extent is ", b, ".");
    case Cause::view_access: return region("the view", "raise view_bytes");
    case Cause::shared_region: return region("shared memory", "raise shared_bytes");
    case Cause::shared_index:
      return make(Fault::Kind::access, " reached outside shared memory", place, who, " used index ",
                  static_cast<i64>(a), ", and the region has ", b, " elements.");
    case Cause::assertion:
      return make(Fault::Kind::assertion, " failed an assertion", place, who,
                  " found this false: ", fault.text);
    case Cause::scratch_region: return region("scratch", "raise scratch_bytes");
    case Cause::kept_region: return region("kept memory", "raise kept_bytes");
    case Cause::bad_argument:
      return make(Fault::Kind::usage, " passed an argument out of range", place, who, " gave ", a,
                  ", which must be below ", b, ".");
    case Cause::unpaired_barrier:
      return make(Fault::Kind::usage, " did not pair a barrier's arrive with its wait", place,
                  "\n  On node ", fault.node,
                  ", each arrive must be followed by one wait, before any other use of that "
                  "barrier and before the task ends.");
    case Cause::uneven_barriers:
      return make(
          Fault::Kind::divergence, " left a collective incomplete\n  The warps of node ",
          fault.node,
          " passed different numbers of grid barriers.\n  Every thread must reach each one. "
          "`reside check` names the lines.");
    case Cause::not_a_member:
      return make(Fault::Kind::usage, " made a barrier over the wrong nodes", place, "\n  Node ",
                  fault.node, " named ", b, " nodes from node ", a,
                  ". They must include it, and lie within the grid's ", c, ".");
    case Cause::channel_overrun:
      return make(Fault::Kind::usage, " lost a value in the channel", place, who, " wanted round ",
                  b, ", but node ", a, " had already sent round ", c,
                  ".\n  A sender may be only one round ahead of its receivers, so it must also "
                  "receive from them.");
    case Cause::channel_size:
      return make(Fault::Kind::usage, " gave a channel too little memory", place, "\n  It has ", a,
                  " words, and needs ", b, ".");
    case Cause::group_width:
      return make(Fault::Kind::usage, " passed an argument out of range", place, who,
                  " gave the width ", a, ", which must be a power of two up to ", b,
                  ", and the same in all lanes.");
    case Cause::interrupted_sum:
      return make(Fault::Kind::usage, " used an ExactSum out of order", place, "\n  On node ",
                  fault.node,
                  ", it must be constructed, sent once and received once, with no other grid "
                  "collective in between.");
    case Cause::ring_state:
      return make(Fault::Kind::usage, " made a ring outside shared memory", place,
                  "\n  Take its State from node.shared.");
    case Cause::ring_tile:
      return make(Fault::Kind::usage, " fetched a tile that the ring can't take", place, who,
                  " gave ", a, " bytes at ", b,
                  " past a multiple of 16. A tile lies in device memory, its address and size are "
                  "multiples of 16, and it fits a slot of ",
                  c, ".");
    case Cause::ring_full:
      return make(Fault::Kind::usage, " fetched a tile into a full ring", place, who, " found ", a,
                  " slots fetched, ", b, " taken and ", c,
                  " released.\n  A slot is free after its release and then a node barrier.");
    case Cause::ring_empty:
      return make(Fault::Kind::usage, " took a tile from an empty ring", place, who,
                  " had taken every tile that it had fetched.");
    case Cause::overlap:
      return make(Fault::Kind::usage, " gave spans that overlap", place,
                  "\n  The output must begin where the input does, with elements of the same size, "
                  "or lie apart from it.");
    case Cause::workspace_size:
      return make(
          Fault::Kind::usage, " has too small a workspace", place, "\n  It needs ", a,
          " bytes, and has ", b,
          ". Pass the array as an argument of the task, or raise scratch_bytes to its size.");
    case Cause::closed_pipe:
      return make(
          Fault::Kind::usage, " sent to a closed pipe", place, who,
          " would have lost the record. Close a pipe only after its last send, or use try_send.");
    case Cause::stencil_offset:
      return make(Fault::Kind::access, " reached past a stencil's radius", place, who,
                  " used the offset ", static_cast<i64>(a), " on axis ", c, ", and the radius is ",
                  b, ".\n  Raise R in reside::stencil<R>.");
    case Cause::window_access:
      return region("a record, a request, a response or a part of a view",
                    "the size that it was given");
    case Cause::misaligned_pointer:
      return make(Fault::Kind::access, " made a misaligned access through a pointer", place, who,
                  " gave an address ", a, " past a multiple of ", b, ".");
    case Cause::nested_records:
      return make(Fault::Kind::usage, " nested too many pushes and pops", place, who, " had ", a,
                  " bytes of records open at once, and a warp can have ", b, ".");
    case Cause::trap:
      return make(Fault::Kind::assertion, " called mesh_rt_trap", place, who, " stopped the task.");
    case Cause::other_rank:
      return make(Fault::Kind::usage, " was ended in a collective of ranks", place);
    case Cause::block_shape:
    case Cause::none: break;
  }
  return make(Fault::Kind::usage, " was launched as ", b, " blocks of ", a, " threads", place,
              "\n  A block must be a whole number of 32-lane warps, and a grid has at most ",
              kMaxNodes, " blocks.");
}

}  // namespace reside::detail
