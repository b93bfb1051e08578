#include "graph/runner.hpp"

#include <bit>
#include <thread>

#include "graph/packing.hpp"
#include "graph/program/sampling_shape.hpp"
#include "graph/source.hpp"
#include "support/text.hpp"

namespace reside::graph {
namespace {

using detail::refuse;

Plan plan_for(const DeviceInfo& device, const Tensor& logits, const DecoderOptions& options) {
  constexpr unsigned kMostNodes = 4096;
  const unsigned nodes = options.nodes.value_or(device.multiprocessors);
  if (nodes == 0 || nodes > kMostNodes)
    refuse("the nodes must be from 1 to {}, not {}", kMostNodes, nodes);
  if (options.streams) return {logits, nodes, *options.streams, options.int8};
  // A stream takes a whole multiprocessor.
  if (device.id != "cpu" && nodes <= device.multiprocessors) {
    Plan streamed(logits, nodes, true, options.int8);
    if (Variant::make(streamed, 1, device.shared_bytes)) return streamed;
  }
  return {logits, nodes, false, options.int8};
}

std::vector<Variant> variants_of(const DeviceInfo& device, const Plan& plan) {
  std::vector<Variant> all;
  for (unsigned rows = 1; rows <= kMostPassRows; rows *= 2) {
    std::optional<Variant> variant = Variant::make(plan, rows, device.shared_bytes);
    if (!variant) break;
    all.push_back(std::move(*variant));
  }
  if (all.empty())
    refuse("a product's input is too wide for the {} bytes of shared memory on {}",
           device.shared_bytes, device.id);
  if (plan.weight_bytes > device.memory_bytes) {
    refuse(
        "the model is too large for {}: its weights take {:.1f} GB, and the device has {:.1f} GB. "
        "int8 weights take about half of 16-bit ones.",
        device.id, static_cast<double>(plan.weight_bytes) / 1e9,
        static_cast<double>(device.memory_bytes) / 1e9);
  }
  return all;
}

}  // namespace

Runner::Runner(const Device& device, const Tensor& logits, const DecoderOptions& options)
    : device_(device),
      plan_(plan_for(device.info(), logits, options)),
      variants_(variants_of(device.info(), plan_)),
      weights_(device.allocate<unsigned char>(plan_.weight_bytes)),
      constants_(device.upload(plan_.constants)),
      board_(device.allocate<unsigned>(0)),
      workspace_(device.allocate<std::uint64_t>(kSamplingWords)),
      job_(device.allocate<Job>(1)),
      caches_(kMostSequences, board_) {
  pack_weights(plan_, weights_, options.on_progress);
  for (Operation& operation : plan_.operations)
    operation.weight.read = operation.bias.read = nullptr;
}

std::string Runner::source() const {
  return write_program(plan_, variants_[0]).files().at("program.cpp");
}

std::uint64_t Runner::cache(unsigned sequence, std::size_t length) {
  constexpr std::size_t kCopyBytes = std::size_t{16} << 20;
  Buffer<unsigned>& cache = caches_.at(sequence);
  const std::size_t words = std::size_t{round_up(length, kSpan)} / kCacheBlock * plan_.cache_words;
  if (cache.size() < words) {
    auto larger = device_.allocate<unsigned>(std::max(words, cache.size() + cache.size() / 2));
    std::vector<std::byte> bytes;
    for (std::size_t at = 0; at < 4 * cache.size(); at += kCopyBytes) {
      bytes.resize(std::min(kCopyBytes, 4 * cache.size() - at));
      cache.read_bytes(bytes, at);
      larger.write_bytes(bytes, at);
    }
    cache = larger;
  }
  return reinterpret_cast<std::uintptr_t>(cache.address());
}

Runner::Loaded& Runner::loaded(unsigned rows) {
  if (rows != latest_rows_ && loaded_.contains(latest_rows_)) loaded_.at(latest_rows_).mesh.park();
  latest_rows_ = rows;
  if (!loaded_.contains(rows)) {
    const Variant& variant = variants_.at(std::countr_zero(rows));
    loaded_.emplace(rows, Loaded{device_.load(write_program(plan_, variant)),
                                 device_.upload(variant.shares), device_.upload(variant.pieces)});
  }
  return loaded_.at(rows);
}

void Runner::await(const Ticket& ticket, const MeshView& view,
                   const std::function<void(const MeshView&)>& watch) const {
  // A thread that spun would take a core from the CPU's nodes.
  const bool sleeps = device_.info().id == "cpu";
  while (!ticket.wait_for(Seconds(sleeps ? 0 : 1e-3))) {
    if (sleeps) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    InterruptibleWaits::poll();
    watch(view);
  }
  ticket.wait();
  watch(view);
}

void Runner::run(unsigned rows, const Job& job, std::size_t passes, std::span<const Token> tokens,
                 std::span<float> logits, const std::function<void(const MeshView&)>& watch) {
  Loaded& program = loaded(rows);
  const std::size_t words = rows * (plan_.row_words + std::size_t{job.spans} * plan_.span_words);
  if (board_.size() < words) board_ = device_.allocate<unsigned>(words);
  const auto results = device_.allocate<float>(logits.size());
  job_.upload({&job, 1});
  const MeshView view = program.mesh.view();
  std::ranges::fill(view.bytes().first(drawn_at(std::min<std::size_t>(passes, kMostSteps), 0)),
                    std::byte{});

  // Far beyond what a slow and busy device needs.
  const double bytes_a_second = device_.info().id == "cpu" ? 2e7 : 2e9;
  const double bytes = static_cast<double>(plan_.streams_end) +
                       4.0 * job.spans * kSpan / kCacheBlock * plan_.cache_words;
  const Seconds deadline = kDefaultDeadline + Seconds(static_cast<double>(passes * rows) *
                                                      (0.05 + bytes / bytes_a_second));
  const Ticket ticket = program.mesh.submit({.deadline = deadline}, "decode", job_, weights_,
                                            program.shares, program.pieces, constants_, board_,
                                            workspace_, device_.upload(tokens), results);
  try {
    await(ticket, view, watch);
  } catch (...) {
    view.set(kCancelAt, 1U);
    const InterruptibleWaits to_the_end(nullptr);
    try {
      ticket.wait();
    } catch (const Error&) {
      loaded_.erase(rows);  // The next job gets a fresh mesh.
      board_ = device_.allocate<unsigned>(0);
    }
    throw;
  }
  results.read_bytes(std::as_writable_bytes(logits));
}

}  // namespace reside::graph
