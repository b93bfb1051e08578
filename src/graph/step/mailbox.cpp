#include "graph/step/mailbox.hpp"

#include <algorithm>

namespace reside::graph::step {
namespace {

/// Rounds start afresh from here, long before they would wrap.
constexpr unsigned kLastRound = 1U << 31;

/// Other meshes, and calls such as cudaFree, may have to wait for a task's end.
constexpr double kLongestTaskNs = 1e7;
constexpr double kLongestIdleNs = 1e6;
constexpr double kPollNs = 1300;

void post(std::uint64_t& word, unsigned round, unsigned value) {
  std::atomic_ref(word).store(std::uint64_t{round} << 32 | value, std::memory_order_relaxed);
}

}  // namespace

Mailbox::Mailbox(const Device& device, const Fusion& fusion, const Placement& placement,
                 const Listing& listing, Seconds linger)
    : fusion_(fusion),
      placement_(placement),
      listing_(listing),
      mesh_(device.load(listing.program)),
      view_(mesh_.view()),
      words_(reinterpret_cast<std::uint64_t*>(view_.bytes().data()), view_.bytes().size() / 8),
      images_(device.upload(pack_images(fusion, placement, listing))),
      memory_(device.upload(pack_memory(fusion))),
      board_(device.allocate<std::uint64_t>(fusion.board_words)),
      // Far beyond what a slow and busy device needs.
      pass_deadline_((1e4 + placement.ns) * (device.info().id == "cpu" ? 1e-5 : 1e-7)),
      passes_(placement.resident && linger > Seconds::zero()
                  ? static_cast<unsigned>(1 + kLongestTaskNs / (placement.ns + 5000))
                  : 1),
      polls_(static_cast<unsigned>(1 + std::min(linger.count() * 1e9, kLongestIdleNs) / kPollNs)) {
  mesh_.set_park_delay(
      std::max(linger - Seconds(passes_ == 1 ? 0 : kLongestIdleNs / 1e9), Seconds(2e-5)));
}

// Closing the mesh waits for the task.
Mailbox::~Mailbox() {
  if (!process_.is_ancestor()) post(words_[0], round_, kStop);
}

void Mailbox::require_own_process() const {
  if (process_.is_ancestor()) throw Error("a step can't be used after a fork");
}

void Mailbox::submit(unsigned passes, unsigned polls) {
  const Order order{round_, copy_, passes, polls, is_loaded_ ? 0U : 1U};
  const Seconds idling(polls == 0 ? 0 : 4 * kLongestIdleNs / 1e9);
  task_ = mesh_.submit({.deadline = kDefaultDeadline + passes * (pass_deadline_ + idling)},
                       "passes", order, images_, memory_, board_);
  is_loaded_ = true;
}

void Mailbox::await(std::size_t word, std::uint64_t& seen) {
  constexpr unsigned kSpinsPerLook = 256;
  constexpr unsigned kMostSpins = 1U << 20;
  const auto has_come = [&] {
    return (seen = std::atomic_ref(words_[word]).load(std::memory_order_relaxed)) >> 32 == round_;
  };
  for (unsigned spins = 1; !has_come(); ++spins) {
    if (spins % kSpinsPerLook != 0 && passes_ != 1) continue;
    // A thread that spun would take a core from the CPU's nodes.
    if (!task_->wait_for(Seconds(spins < kMostSpins && passes_ != 1 ? 0 : 1e-3))) {
      InterruptibleWaits::poll();
    } else if (!has_come()) {
      submit(passes_, polls_);  // The task had ended before it saw the request.
    }
  }
}

void Mailbox::call(std::span<unsigned> words) {
  require_own_process();
  if (round_ >= kLastRound) settle();
  try {
    for (std::size_t i = 1; i < fusion_.request_words; ++i) post(words_[i], round_, words[i]);
    post(words_[0], round_, kGo);
    if (!task_ || task_->wait_for(Seconds::zero())) submit(passes_, polls_);
    std::uint64_t seen = 0;
    for (std::size_t port = 0; port < fusion_.network.outputs.size(); ++port) {
      const std::size_t first = fusion_.replies[port];
      const std::size_t end = first + fusion_[fusion_.network.outputs[port]].size();
      await(end - 1, seen);
      for (std::size_t i = first; i < end; ++i) {
        await(i, seen);
        words[i] = static_cast<unsigned>(seen);
      }
    }
    if (listing_.confirmation != 0) await(listing_.confirmation, seen);
  } catch (...) {
    recover();
    throw;
  }
  ++round_;
  copy_ = next_copy(copy_, copy_);
}

void Mailbox::run(std::size_t count, std::span<const RawBuffer> buffers) {
  require_own_process();
  try {
    settle();
    for (std::size_t port = 0; port < buffers.size(); ++port)
      view_.set(8 * (listing_.addresses + port),
                std::uint64_t{reinterpret_cast<std::uintptr_t>(buffers[port].address())});
    submit(count, 0);
    round_ += count;
    task_->wait();
  } catch (...) {
    recover();
    throw;
  }
  copy_ = (copy_ + 2 - count % 2) % 3;
}

void Mailbox::settle() {
  require_own_process();
  if (task_) {
    post(words_[0], round_, kStop);
    task_->wait();
    task_.reset();
  }
  if (++round_ < kLastRound) return;
  std::ranges::fill(words_, 0);
  board_.upload(std::vector<std::uint64_t>(board_.size()));
  round_ = 1;
}

void Mailbox::recover() {
  const InterruptibleWaits to_the_end(nullptr);
  // The task may have taken the request, and be waiting for the next.
  task_.reset();
  post(words_[0], ++round_, kStop);
  ++round_;
  is_loaded_ = false;
  mesh_.reset();
}

void Mailbox::reset_state() {
  settle();
  memory_.upload(pack_memory(fusion_, true));
  copy_ = 0;
}

void Mailbox::load_weights() {
  const std::vector<unsigned> images = pack_images(fusion_, placement_, listing_);
  const std::vector<unsigned> memory = pack_memory(fusion_);
  const std::size_t state = std::size_t{3} * fusion_.state_words;
  const InterruptibleWaits to_the_end(nullptr);
  settle();
  images_.upload(images);
  memory_.write_bytes(std::as_bytes(std::span(memory).subspan(state)), 4 * state);
  is_loaded_ = false;
}

}  // namespace reside::graph::step
