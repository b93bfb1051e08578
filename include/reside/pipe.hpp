// A bounded queue of records between meshes, or to or from the host.
// docs/reference/pipes.md is the reference.
#pragma once

#include <optional>
#include <reside/buffer.hpp>
#include <reside/detail/abi/pipe.hpp>
#include <reside/ticket.hpp>

namespace reside {
namespace detail {
class PipeState;
}

/// All of a pipe's senders are on one side, the host or the device, and so are all its receivers.
enum class PipeEnds { between_meshes, from_host, to_host };

/// A pipe whose type of record is known only at run time. Copies are the same pipe, which lasts as
/// long as they and its tasks do, whatever becomes of a mesh. Any number of threads may use it.
class RawPipe {
 public:
  struct Transfer {
    std::size_t records;
    PipeStatus status;  ///< Why it stopped there, or `done` if it moved all.
  };

  /// For up to 2^30 records, of up to 4,096 bytes each.
  RawPipe(const Device& device, Type record, std::size_t capacity, PipeEnds ends);

  // With no move, a pipe is never empty of its state.
  RawPipe(const RawPipe&) = default;
  RawPipe& operator=(const RawPipe&) = default;
  ~RawPipe() = default;

  Type record() const;
  std::size_t capacity() const;
  PipeEnds ends() const;

  /// The records that wait, as of a moment ago.
  std::size_t size() const;

  /// Each moves whole records, as many as it can at once. They throw Error on the device's side of
  /// the pipe, like the rest.
  Transfer try_send_bytes(std::span<const std::byte> records) const;
  Transfer try_receive_bytes(std::span<std::byte> records) const;

  /// Sends all. Throws an Error that says how many went if the pipe is closed, or stays full for
  /// `deadline`.
  void send_bytes(std::span<const std::byte> records, Seconds deadline = kDefaultDeadline) const;

  /// Waits for a record, and takes as many as are there and fit. It returns 0 if the pipe is closed
  /// and has no more, and throws Error if it stays empty for `deadline`.
  std::size_t receive_bytes(std::span<std::byte> records,
                            Seconds deadline = kDefaultDeadline) const;

  /// No sender can add a record after it. Those that are there still arrive.
  void close() const;

 private:
  friend struct detail::Internals;
  std::shared_ptr<detail::PipeState> state_;
};

/// What a task receives as a Sender<T> or a Receiver<T>.
template <class T>
class Pipe : public RawPipe {
 public:
  static_assert(std::is_trivially_copyable_v<T>, "a pipe's records are copied as bytes");

  Pipe(const Device& device, std::size_t capacity, PipeEnds ends = PipeEnds::between_meshes)
      : RawPipe(device, type_of<T>(), capacity, ends) {}

  PipeStatus try_send(const T& record) const {
    return try_send_bytes(std::as_bytes(std::span(&record, 1))).status;
  }
  PipeStatus try_receive(T& record) const {
    return try_receive_bytes(std::as_writable_bytes(std::span(&record, 1))).status;
  }

  void send(const T& record, Seconds deadline = kDefaultDeadline) const {
    send(std::span(&record, 1), deadline);
  }
  void send(std::span<const T> records, Seconds deadline = kDefaultDeadline) const {
    send_bytes(std::as_bytes(records), deadline);
  }

  std::optional<T> receive(Seconds deadline = kDefaultDeadline) const {
    T record{};
    return receive(std::span(&record, 1), deadline) == 1 ? std::optional(record) : std::nullopt;
  }
  std::size_t receive(std::span<T> records, Seconds deadline = kDefaultDeadline) const {
    return receive_bytes(std::as_writable_bytes(records), deadline);
  }
};

}  // namespace reside
