// All that Reside asks of a library that connects ranks. <reside/mpi.hpp> has one over MPI.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace reside {

/// One thread uses it at a time, and no call waits. A failure throws Error. What a `start` was
/// given stays in place until `has_ended` has returned true.
class Transport {
 public:
  struct Notice {
    unsigned rank;
    std::string text;
  };

  virtual ~Transport() = default;

  virtual unsigned rank() const = 0;
  virtual unsigned size() const = 0;

  /// All ranks start these two in the same order. The first adds in place.
  virtual void start_sum(std::span<std::int64_t> words) = 0;
  virtual void start_gather(std::span<const std::byte> own, std::span<std::byte> all) = 0;

  /// A message has at most 2^30 bytes. Those between two ranks keep their order.
  virtual void start_send(unsigned to, std::span<const std::byte> bytes) = 0;
  virtual void start_receive(unsigned from, std::span<std::byte> bytes) = 0;

  /// Whether all that was started has. It throws if a message had another size than was expected.
  virtual bool has_ended() = 0;

  /// Short texts apart from all that, for when something has gone wrong. They may get lost.
  virtual void notify(unsigned to, const std::string& text) = 0;
  virtual std::optional<Notice> next_notice() = 0;
};

}  // namespace reside
