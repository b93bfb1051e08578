// The host's side of a step's program: its tasks, its rounds and the copies of its state.
#pragma once

#include "graph/step/images.hpp"
#include "support/fork.hpp"

namespace reside::graph::step {

class Mailbox {
 public:
  Mailbox(const Device& device, const Fusion& fusion, const Placement& placement,
          const Listing& listing, Seconds linger);
  ~Mailbox();
  Mailbox(const Mailbox&) = delete;
  Mailbox& operator=(const Mailbox&) = delete;

  /// One pass. `words` is laid out like the view: it has the request, and gets the reply.
  void call(std::span<unsigned> words);

  /// `count` passes over buffers in the device's memory, inputs first.
  void run(std::size_t count, std::span<const RawBuffer> buffers);

  void reset_state();

  /// Takes the network's present weights.
  void load_weights();

 private:
  void require_own_process() const;
  void submit(unsigned passes, unsigned polls);
  void await(std::size_t word, std::uint64_t& seen);

  /// Ends the task that may be waiting for a request, and leaves its round behind.
  void settle();

  /// After a fault or an interruption.
  void recover();

  const Fusion& fusion_;
  const Placement& placement_;
  const Listing& listing_;
  detail::OwningProcess process_;
  Mesh mesh_;
  MeshView view_;
  std::span<std::uint64_t> words_;
  Buffer<unsigned> images_;
  Buffer<unsigned> memory_;
  Buffer<std::uint64_t> board_;
  Seconds pass_deadline_;
  unsigned passes_;
  unsigned polls_;
  std::optional<Ticket> task_;
  unsigned round_ = 1;
  unsigned copy_ = 0;
  bool is_loaded_ = false;
};

}  // namespace reside::graph::step
