// A task's ends of a pipe: a bounded queue of records between meshes, or to or from the host.
// docs/reference/pipes.md is the reference.
#pragma once

#include <reside/device/service.hpp>
#include <reside/program.hpp>

namespace reside {
namespace detail {

/// Every call of a Sender or a Receiver has this contract.
/// Callers: any thread, by itself.
/// Ordering: a thread's records arrive in the order of its sends. The receiver sees what the
/// sending thread wrote before, and what that one's node wrote before a node barrier. Deadline: a
/// wait records a fault that says whether the pipe was full or empty.
template <class T, bool Sends>
class PipePort {
  static_assert(
      sizeof(T) <= 512 && alignof(T) <= 16,
      "the record of a Sender or a Receiver has at most 512 bytes, and is aligned to at most 16");

 public:
  RESIDE_DEVICE explicit PipePort(const u64* words)
      : pipe_(bit_cast<PipeEnd>(Array{words[0], words[1], words[2]})),
        service_(bit_cast<ServiceState*>(words[3] / kMaxOutputs * kMaxOutputs)),
        output_(words[3] % kMaxOutputs) {}

  RESIDE_DEVICE unsigned capacity() const { return pipe_.capacity; }

 protected:
  /// It has no loop, and so no poll that could end the thread.
  static RESIDE_DEVICE void copy(void* to, const void* from) {
    using Word = Bits<typename Choose<alignof(T) >= 8, u64, Array<u8, alignof(T)>>::Type>;
    RESIDE_UNROLL
    for (u32 k = 0; k < sizeof(T) / sizeof(Word); ++k)
      static_cast<Word*>(to)[k] = static_cast<const Word*>(from)[k];
  }

  PipeEnd pipe_;
  ServiceState* service_;  ///< Null unless the task serves a pipe.
  u32 output_;
};

}  // namespace detail

/// A task's parameter, for which the host passes a Pipe.
template <class T>
class Sender : public detail::PipePort<T, true> {
 public:
  using detail::PipePort<T, true>::PipePort;

  /// Returns at once: `done`, `full` or `closed`.
  RESIDE_DEVICE PipeStatus try_send(Node& node, const T& record, Site site = Site()) const {
    return put(node, record, false, site);
  }

  /// Waits for room. A closed pipe is a fault, since the record would be lost.
  RESIDE_DEVICE void send(Node& node, const T& record, Site site = Site()) const {
    if (put(node, record, true, site) == PipeStatus::closed)
      detail::fail(detail::Cause::closed_pipe, site);
  }

  /// No sender can add a record after it. Those that are there still arrive.
  RESIDE_DEVICE void close() const { detail::close_pipe(this->pipe_); }

 private:
  RESIDE_DEVICE PipeStatus put(Node& node, const T& record, bool waits, Site site) const {
    detail::SendCount* count = nullptr;
    if (const detail::ServiceState* service = this->service_) {
      count = &this->service_->sends[this->output_][node.thread()];
      [[maybe_unused]] const detail::arch::Uninterrupted whole;
      if (count->attempt != service->attempt)
        *count = {service->record, service->attempt,
                  count->record == service->record ? count->sent : 0, 0};
      if (count->calls < count->sent) {
        ++count->calls;
        return PipeStatus::done;
      }
    }
    const auto write = [&](void* slot) {
      this->copy(slot, &record);
      if (count != nullptr) count->calls = ++count->sent;
    };
    return detail::transfer_record<true>(node, this->pipe_, waits, write, site);
  }
};

/// A task's parameter, for which the host passes a Pipe.
template <class T>
class Receiver : public detail::PipePort<T, false> {
 public:
  using detail::PipePort<T, false>::PipePort;

  /// Returns at once: `done`, `empty`, or `closed` if no record will ever come.
  RESIDE_DEVICE PipeStatus try_receive(Node& node, T& record, Site site = Site()) const {
    return take(node, record, false, site);
  }

  /// Waits for a record. False if the pipe is closed, and has no more.
  [[nodiscard]] RESIDE_DEVICE bool receive(Node& node, T& record, Site site = Site()) const {
    return take(node, record, true, site) == PipeStatus::done;
  }

 private:
  RESIDE_DEVICE PipeStatus take(Node& node, T& record, bool waits, Site site) const {
    const auto read = [&](void* slot) { this->copy(&record, slot); };
    return detail::transfer_record<false>(node, this->pipe_, waits, read, site);
  }
};

namespace detail {

template <class Port, class T, Form Kind>
struct PortParameter {
  static constexpr u32 kWords = kPipeWords;

  static RESIDE_DEVICE constexpr void describe(TypeWriter& out) {
    describe_elements<T>(out, Kind, 0);
  }
  static RESIDE_DEVICE Port read(const u64* words) { return Port(words); }
};

template <class T>
struct Parameter<Sender<T>> : PortParameter<Sender<T>, T, Form::sender> {};
template <class T>
struct Parameter<Receiver<T>> : PortParameter<Receiver<T>, T, Form::receiver> {};

}  // namespace detail
}  // namespace reside
