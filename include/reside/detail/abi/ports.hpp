// What a C program knows of the programs that it was loaded with, and of its request window. It
// lies behind the mesh's scratch.
#pragma once

#include <reside/detail/abi/pipe.hpp>

namespace reside::detail {

constexpr u32 kMaxSlots = 64;
constexpr u32 kMaxFanout = 64;
constexpr u32 kSlotNameBytes = 64;

/// Behind the Ports, each warp has this much for the records that it is filling or reading.
constexpr u32 kStagingBytes = 2 * kMaxRecordBytes;

/// A program, or a pipe that stands for one.
struct Port {
  PipeEnd inbox;     ///< Its capacity is 0 if this program has no use of it.
  u64 reservations;  ///< This program's, that have not become records. The device writes it.
  u32 may_push;
  u32 has_host;  ///< Whether the host has one of the cursors.
  u32 name_length;
  char name[kSlotNameBytes];
};

struct ViewWindow {
  u32 offset;
  u32 bytes;
};

struct alignas(128) Ports {
  u32 own_slot;
  u32 slots;
  u32 multiprocessors;
  ViewWindow request;
  ViewWindow response;
  Port of[kMaxSlots];

  // The device writes these.
  u64 answer;               ///< The low half of a ticket, above 1 + the length of its response.
  u64 batches[kMaxFanout];  ///< For each share of a batch, how many have begun.
};

}  // namespace reside::detail
