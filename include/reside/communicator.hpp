// Several processes that work on one problem, each with a device. docs/reference/ranks.md is the
// reference.
#pragma once

#include <algorithm>
#include <functional>
#include <reside/detail/abi/rank_mail.hpp>
#include <reside/device.hpp>
#include <reside/transport.hpp>

namespace reside {
namespace detail {
class Peers;
class Relay;
}  // namespace detail

/// Another rank has failed, stalled or died.
class RankError : public Error {
 public:
  RankError(const std::string& message, unsigned rank) : Error(message), rank_(rank) {}

  unsigned rank() const { return rank_; }

 private:
  unsigned rank_;
};

constexpr Seconds kDefaultPatience{600};

/// A cheap handle, for one thread at a time. All ranks make its calls in the same order, the
/// constructor too, but for those up to `device`. Once one has failed, it throws that again.
class Communicator {
 public:
  /// No wait for another rank lasts longer than `patience`.
  explicit Communicator(std::unique_ptr<Transport> transport, Seconds patience = kDefaultPatience);

  unsigned rank() const;
  unsigned size() const;

  /// Whether ranks may have given up in different places. One may then never reach MPI_Finalize.
  bool has_failed() const;

  /// This rank's part of `total` things that are shared out evenly.
  Share even_share(std::uint64_t total) const;

  /// The cores that it may use, less those that other ranks have a claim to.
  unsigned cores() const;

  /// As Device::open, but "auto", "cuda" and "hip" give each rank another of its machine's GPUs.
  /// With "auto", the ranks that are left over get the CPU.
  Device device(std::string_view id = "auto") const;

  /// Runs a grid task whose first argument is a Ranks, and serves its collectives on this thread.
  /// It returns once all ranks' tasks have, and calls `on_wait` about twice a second until then.
  /// It throws the rank's own Fault, or a RankError.
  Value run(Mesh& mesh, std::string_view task, std::span<const Argument> arguments,
            const std::function<void()>& on_wait = {}) const;

  template <TaskArgument... Arguments>
  Value run(Mesh& mesh, std::string_view task, const Arguments&... arguments) const {
    const std::array<Argument, sizeof...(Arguments)> all{Argument(arguments)...};
    return run(mesh, task, std::span<const Argument>(all));
  }

  /// Throws Error unless `run` can run it.
  static void require_ranks_first(const Interface::Task& task);

  /// One rank alone may call it. The others' calls then throw a RankError with that text.
  void give_up(const std::string& why) const;

  /// Each rank's value.
  template <class T>
  std::vector<T> gather(const T& value) const {
    return as<T>(gather_bytes(std::as_bytes(std::span(&value, 1))));
  }

  /// Takes a list for each rank, and returns one from each.
  template <class T>
  std::vector<std::vector<T>> all_to_all(const std::vector<std::vector<T>>& lists) const {
    std::vector<std::span<const std::byte>> bytes;
    for (const std::vector<T>& list : lists) bytes.push_back(std::as_bytes(std::span(list)));
    std::vector<std::vector<T>> received;
    for (const Bytes& list : all_to_all_bytes(bytes)) received.push_back(as<T>(list));
    return received;
  }

  /// Of the ranks that give a text, the first one's.
  std::optional<Transport::Notice> first_text(const std::string& own) const;

 private:
  using Bytes = std::vector<std::byte>;

  template <class T>
  static std::vector<T> as(const Bytes& bytes) {
    static_assert(std::is_trivially_copyable_v<T>, "values travel as bytes");
    std::vector<T> values(bytes.size() / sizeof(T));
    std::ranges::copy(bytes, reinterpret_cast<std::byte*>(values.data()));
    return values;
  }

  Bytes gather_bytes(std::span<const std::byte> own) const;
  std::vector<Bytes> all_to_all_bytes(const std::vector<std::span<const std::byte>>& lists) const;

  std::shared_ptr<detail::Peers> peers_;
  std::shared_ptr<detail::Relay> relay_;
  unsigned gpu_index_ = 0;
  unsigned core_sharers_ = 1;
};

}  // namespace reside
