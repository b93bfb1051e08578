// Every primitive, in functions whose machine code the tests read. Nothing runs it.
#include <reside/program.hpp>

using reside::Scope;
using reside::detail::atomic, reside::detail::kAcquire, reside::detail::kAdd,
    reside::detail::kDataflow, reside::detail::kLoad, reside::detail::kRelaxed,
    reside::detail::kRelease, reside::detail::kStore;

using reside::Grid;
using reside::Node;
using reside::detail::u64;

static_assert(reside::detail::kSame<uint64_t, unsigned long>);
static_assert(reside::detail::kSame<decltype(min(1U, 2)), unsigned>);
static_assert(reside::detail::kSame<decltype(max(size_t{1}, 2U)), size_t>);

/// The tests know these accesses by their offsets. The read is the same in every lane, so the
/// compiler would like to use the scalar cache.
RESIDE_DEVICE void write_data(uint32_t* words, uint32_t value) {
  reside::detail::arch::in_device_memory(words)[0x111] = value;
}
RESIDE_DEVICE uint32_t read_data(const uint32_t* words) {
  return reside::detail::arch::in_device_memory(words)[0x133];
}

template <class Meet>
RESIDE_DEVICE uint32_t across(uint32_t* words, Meet meet) {
  write_data(words, 1);
  meet();
  return read_data(words);
}

template <class Barrier>
RESIDE_DEVICE uint32_t across_barrier(Grid& grid, uint32_t* words) {
  Barrier barrier(grid, *grid.scratch<typename Barrier::State>(1).data());
  return across(words, [&] { barrier.sync(); });
}

template <class... How>
RESIDE_DEVICE uint32_t across_channel(Grid& grid, uint32_t* words, How... how) {
  reside::Channel<uint32_t> channel(how..., grid, grid.scratch<uint64_t>(8), 1, reside::After{0});
  const auto outlet = channel.outlet(0);
  const auto inlet = channel.inlet(0, 0);
  return across(words, [&] { channel.send(outlet, 1), channel.receive(inlet); });
}

template <class Lock, class... How>
RESIDE_DEVICE void under(Grid& grid, uint32_t* words, How... how) {
  reside::with_lock(grid.node(), *grid.scratch<Lock>(1).data(), how...,
                    [&] { write_data(words, read_data(words) + 1); });
}

#define CASE(name, ...)                                                               \
  extern "C" __attribute__((used, noinline)) void name(                               \
      [[maybe_unused]] Grid& grid, uint32_t* words, [[maybe_unused]] uint32_t& out) { \
    __VA_ARGS__;                                                                      \
  }

CASE(node_sync, out = across(words, [&] { grid.node().sync(); }))
CASE(grid_sync, out = across(words, [&] { grid.sync(); }))
CASE(flat_barrier, out = across_barrier<reside::FlatBarrier>(grid, words))
CASE(sense_barrier, out = across_barrier<reside::SenseBarrier>(grid, words))
CASE(atomic_tree_barrier, out = across_barrier<reside::AtomicTreeBarrier>(grid, words))
CASE(flag_tree_barrier, out = across_barrier<reside::FlagTreeBarrier>(grid, words))
CASE(event, reside::Event& done = *grid.scratch<reside::Event>(1).data();
     out = across(words, [&] { done.signal(grid.node()), done.wait(grid.node(), 2); }))
CASE(grid_sum, out = across(words, [&] { out = grid.sum(out); }))
CASE(relaxed_sum, out = across(words, [&] { out = grid.sum(reside::relaxed, out); }))
CASE(channel, out = across_channel(grid, words))
CASE(relaxed_channel, out = across_channel(grid, words, reside::relaxed))
CASE(mutex, under<reside::Mutex<>>(grid, words))
CASE(spin_mutex, under<reside::SpinMutex<>>(grid, words))
CASE(backoff_mutex, under<reside::BackoffMutex<>>(grid, words))
CASE(ticket_mutex, under<reside::TicketMutex<>>(grid, words))
CASE(queue_mutex, under<reside::QueueMutex<>>(grid, words))
CASE(spin_writer, under<reside::SpinSemaphore<4>>(grid, words))
CASE(backoff_reader, under<reside::BackoffSemaphore<4>>(grid, words, reside::AsReader{}))

/// What the node loop does at the end of one task and the start of the next.
CASE(host_handover, u64* flags = grid.scratch<u64>(2).data();
     out = across(words, [&] {
       reside::detail::publish_writes(false);
       atomic<kStore, kDataflow, Scope::system>(flags, 1);
       while (atomic<kLoad, kAcquire, Scope::system>(flags + 1) == 0) {
       }
     }))

/// A barrier of two, with its fences or with a planted bug.
template <bool Releases, bool Acquires>
RESIDE_DEVICE uint32_t handshake(Grid& grid, uint32_t* words) {
  uint32_t* count = grid.scratch<uint32_t>(1).data();
  return across(words, [&] {
    Releases ? atomic<kAdd, kRelease, Scope::device>(count, 1U)
             : atomic<kAdd, kRelaxed, Scope::device>(count, 1U);
    while ((Acquires ? atomic<kLoad, kAcquire, Scope::device>(count)
                     : atomic<kLoad, kRelaxed, Scope::device>(count)) != 2) {
    }
  });
}

CASE(sound_handshake, out = handshake<true, true>(grid, words))
CASE(planted_no_release, out = handshake<false, true>(grid, words))
CASE(planted_no_acquire, out = handshake<true, false>(grid, words))

/// The same with a program's own atomics.
template <class... How>
RESIDE_DEVICE uint32_t across_flag(Grid& grid, uint32_t* words, How... how) {
  const reside::AtomicRef flag(how..., *grid.scratch<uint32_t>(1).data());
  return across(words, [&] {
    flag.store(1);
    while (flag.load() != 2) {
    }
  });
}

CASE(atomic_ref, out = across_flag(grid, words))
CASE(relaxed_atomic_ref, out = across_flag(grid, words, reside::relaxed))

CASE(guarded, const reside::Guard guard(grid.node(), *grid.scratch<reside::SpinMutex<>>(1).data());
     write_data(words, 1))

CASE(faults_in_loop, for (;;) assert(read_data(words) != out), grid.node().warp().sync())

CASE(product_and_sum, const auto* x = reinterpret_cast<float*>(words);
     out = reside::bit_cast<uint32_t>(x[0] * x[1] + x[2]))
CASE(quotient, const auto* x = reinterpret_cast<float*>(words);
     out = reside::bit_cast<uint32_t>(x[0] / x[1]))

template <class... Cases>
RESIDE_DEVICE void call_each(Grid& grid, uint32_t* words, Cases... cases) {
  (cases(grid, words, words[0]), ...);
}

RESIDE_TASK(inspected)(Grid& grid, reside::Span<uint32_t> words) {
  call_each(grid, words.data(), node_sync, grid_sync, flat_barrier, sense_barrier,
            atomic_tree_barrier, flag_tree_barrier, event, grid_sum, relaxed_sum, channel,
            relaxed_channel, mutex, spin_mutex, backoff_mutex, ticket_mutex, queue_mutex,
            spin_writer, backoff_reader, host_handover, sound_handshake, planted_no_release,
            planted_no_acquire, atomic_ref, relaxed_atomic_ref, guarded, faults_in_loop,
            product_and_sum, quotient);
}

/// The rest need only compile, which takes a while.
RESIDE_CONSTANT(bool, the_rest, false);

template <class Scope, class T>
T collectives(Scope&& scope, T value) {
  value = scope.sum(value) + scope.min(value) + scope.max(value);
  return scope.broadcast(scope.inclusive_sum(value) + scope.exclusive_sum(value), 1);
}

RESIDE_TASK(compiled)(Grid& grid, reside::Span<float> x, reside::Span<uint64_t> memory) {
  if (!the_rest) return;
  const reside::Region region("all");
  Node& node = grid.node();
  const auto kept = reside::OnChip(node, 1024).keep(x);
  float value = collectives(node, collectives(node.warp(), kept[grid.thread()]));
  value += collectives(grid, static_cast<uint64_t>(value)) + node.warp().sum_groups(value, 4);
  node.warp().sum_into(reside::Array{value, reside::inverse_sqrt(value)}, x);
  value += node.warp().sum_spread(node.warp().sum_each_group<2>(reside::load_once(x.data())));
  node.wait_until([&] { return node.view().get<uint32_t>(0) != 0; });
  reside::with_lock(node, node.shared<reside::TicketMutex<reside::Scope::node>>(1)[0],
                    [&] { node.count(0); });

  reside::Ring<2, 256> ring(node, node.shared<reside::Ring<2, 256>::State>(1)[0]);
  ring.fetch(x);
  value += reside::Half(ring.take<float>()[0]) + reside::Bf16(value);
  reside::Channel<double> channel(grid, memory, 1);
  channel.send(0, value);

  reside::Random random(memory[0], grid.thread());
  value += random.normal() + random.normal<double>() + random.uniform();
  value += reside::popcount(node.warp().ballot(value > 0)) + reside::leading_zeros(memory[1]);
  reside::AtomicRef(memory[2]).fetch_max(reside::multiply_high(memory[0], memory[1]));
  reside::scatter_add(grid, x, memory, x, grid.scratch<reside::AtomicSum<float>>(x.size()));
  value += reside::inclusive_sum(grid, x, x);
  value += reside::compact(grid, x, x, [](float one) { return one > 0; });

  reside::ExactSum<double, 1> sum(grid);
  sum.add({channel.receive(0, 0)});
  sum.send();
  x[0] = sum.receive()[0];
  grid.arrive();
  grid.wait();
}
