// Each kind of job on a mesh, or as plain CUDA kernels. Only what `timed` encloses is measured.
#include <array>
#include <bit>
#include <numeric>
#include <thread>
#include <utility>

#include "probe/workbench.hpp"

namespace reside::probing {
namespace {

template <class Action>
double timed(const Action& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return Seconds(std::chrono::steady_clock::now() - start).count();
}

u32 total(const std::vector<u32>& words) { return std::accumulate(words.begin(), words.end(), 0U); }

template <class T = u32>
T* address(const Buffer<u32>& buffer) {
  return static_cast<T*>(buffer.address());
}

template <class Choice, std::size_t N>
const char* name_of(Choice choice, const std::array<const char*, N>& names) {
  return names.at(static_cast<std::size_t>(choice));
}

bool launches(Way way) { return way <= Way::graph_pdl; }

/// Leaves the GPU to the plain kernels.
void make_way(Mesh& mesh, const std::optional<Launcher>& launcher) {
  if (!launcher) return;
  mesh.park();
  launcher->await_idle();
}

void require_edges(Way way) {
  if (way == Way::graph_pdl)
    throw Error("the host waits for each kernel, so a graph has no edge to make programmatic");
}

}  // namespace

Sampler Workbench::open(const Streaming& job) {
  const SharedMesh mesh = load(program_for(job));
  const u32 warps = whole_lines(job.shape.blocks * job.shape.threads / 32);
  const bool scales = job.pattern == Streaming::Pattern::scale;
  const auto from = data(0, job.bytes / (scales ? 8 : 4));
  const auto sums = work(0, warps);
  const auto to = work(warps, scales ? from.size() : 0);
  return [=, this] {
    reset(*mesh, warps + to.size());
    const double seconds = timed([&] {
      if (scales) {
        mesh->submit("scale", from, to, job.passes, seed_ | 1).wait();
      } else if (job.pattern == Streaming::Pattern::read_chunks) {
        mesh->submit("read_chunks", from, sums, job.passes, job.chunk_bytes / sizeof(Quad)).wait();
      } else {
        mesh->submit(name_of(job.pattern, std::array{"read", "read_x4"}), from, sums, job.passes)
            .wait();
      }
    });
    if (scales) mesh->submit("read", to, sums, 1).wait();
    return Sample{{seconds}, {total(sums.download())}};
  };
}

Sampler Workbench::open(const Dispatch& job) {
  using enum Dispatch::Kernel;
  const char* name = name_of(job.kernel, std::array{"empty", "chain", "elementwise", "round_trip"});
  std::vector<u32> start(job.kernel == elementwise ? kElements : 1);
  for (u32 i = 0; i < start.size(); ++i)
    start[i] = job.kernel == elementwise ? std::bit_cast<u32>(random_float(seed_, i))
                                         : random_word(seed_, i);
  Buffer<u32> words = work(0, start.size());
  std::optional<Launcher> plain;
  std::function<void()> run;
  if (launches(job.way)) {
    plain = launcher(job);
    if (job.kernel == round_trip) require_edges(job.way);
    const Shape shape = job.kernel == elementwise ? Shape{kElements / 256, 256} : Shape{1, 32};
    std::vector<KernelLaunch> steps;
    for (u32 step = 0; step < (job.kernel == round_trip ? 1 : job.steps); ++step)
      steps.emplace_back(name, shape, SmallArguments{address(words), mapped(), step});
    run = plain->record(job.way, steps);
  }
  const SharedMesh mesh = plain ? nullptr : load(program_for(job));
  if (mesh) {
    run = [=] {
      for (u32 step = 0; step < job.steps; ++step) mesh->submit(name, words, step);
      mesh->drain();
    };
  }
  return [=, answer = mapped()]() mutable {
    words.upload(start);
    if (job.kernel != round_trip) return Sample{{timed(run)}, words.download()};
    Sample sample{{}, std::vector<u32>(job.steps)};
    for (u32& result : sample.output) {
      sample.seconds.push_back(timed([&] {
        if (plain) run();
        result = plain ? *answer : mesh->submit(name, words, 0).wait().as<u32>();
      }));
    }
    return sample;
  };
}

Sampler Workbench::open(const Phases& job) {
  const auto [blocks, threads] = job.shape;
  const Shares chunk = shares_of(data(0, job.bytes / 4).size() * 4, blocks);
  const Shares shares = shares_of(job.state_bytes, blocks);
  const u64 chunks = job.bytes == 0 ? 1 : 4 * data_->size() / job.bytes;
  const auto offset = [=](u32 step) { return static_cast<u32>(step % chunks * chunk.total); };
  u64 used = 0;
  const auto take = [&](u64 count) {
    return work(std::exchange(used, used + whole_lines(count)), count);
  };
  const auto state = take(job.state_bytes / 4);
  const auto mail = take(std::max<u64>(u64{4} * blocks * kHaloWords, u64{2} * job.steps + 2));
  const auto sums = take(blocks * threads / 32);
  const auto stale = take(u64{blocks} * threads);
  const auto junk = take(sums.size());
  // A short sequence would find its chunks in the cache, from the run before.
  const u64 cache_words =
      std::min<u64>(facts_.cache_bytes / (capacity_.emulated ? 4 : 1), data_->size());
  const bool evicts = job.bytes != 0 && job.bytes * job.steps < 4 * facts_.cache_bytes;
  const auto far_end = data(data_->size() - cache_words, cache_words);

  std::optional<Launcher> plain;
  std::vector<std::function<void()>> recorded;
  if (launches(job.way)) {
    plain = launcher(job);
    const std::string kernel = name_of(
        job.link,
        std::array{"phase_none", "phase_all", "phase_neighbours", "phase_sum", "phase_host"});
    PhaseArguments arguments{nullptr,
                             address<Quad>(state),
                             address(mail),
                             job.link == Link::host ? mapped() : address(sums),
                             address(stale),
                             chunk,
                             shares,
                             seed_,
                             0};
    std::vector<KernelLaunch> steps;
    for (; arguments.step < job.steps; ++arguments.step) {
      arguments.chunk = address<Quad>(*data_) + offset(arguments.step);
      steps.emplace_back(kernel, job.shape, arguments);
    }
    arguments.chunk_shares = arguments.state_shares = {};
    if (job.link == Link::host) {
      require_edges(job.way);
      for (const KernelLaunch& step : steps) recorded.push_back(plain->record(job.way, {step}));
    } else {
      if (job.link != Link::none) steps.emplace_back(kernel, job.shape, arguments);
      recorded.push_back(plain->record(job.way, steps));
    }
  }
  Program program = program_for(job);
  if (on_chip(job)) program.manifest().shared_bytes = shares.each * sizeof(Quad);
  const SharedMesh mesh = load(program);
  std::vector<Buffer<u32>> pieces;
  for (u32 step = 0; job.way == Way::tasks && step < job.steps; ++step)
    pieces.push_back(data(u64{4} * offset(step), job.bytes / 4));

  return [=, this] {
    reset(*mesh, used, state.size());
    if (evicts) mesh->submit("evict", far_end, junk).wait();
    make_way(*mesh, plain);
    u32 answers = 0;
    const double seconds = timed([&] {
      for (const auto& run : recorded) {
        run();
        if (job.link == Link::host)
          answers = std::accumulate(mapped(), mapped() + job.shape.blocks, answers);
      }
      if (job.way == Way::resident) {
        mesh->submit("all_phases", *data_, chunk.total, chunk.each, state, shares.each,
                     on_chip(job), mail, sums, stale, seed_, job.steps)
            .wait();
      }
      for (u32 step = 0; step < pieces.size(); ++step) {
        const Ticket ticket =
            mesh->submit("one_phase", pieces[step], chunk.each, state, shares.each, sums,
                         increment(seed_, step), job.link == Link::host);
        if (job.link == Link::host || step + 1 == job.steps) answers += ticket.wait().as<u32>();
      }
    });
    return Sample{{seconds}, {answers + total(sums.download()), total(stale.download())}};
  };
}

Sampler Workbench::open(const Sync& job) {
  const bool barrier = is_barrier(job.primitive);
  const u64 size = job.words();
  const auto words = work(0, barrier ? 3 * size : size);
  const auto counts = work(words.size(), u64{job.shape.blocks} * kLineWords);
  const auto result = work(barrier ? job.iterations % 2 * size : 0, size);
  std::optional<Launcher> plain;
  std::function<void()> run;
  if (job.primitive == Primitive::cuda_grid_sync) {
    plain = launcher(job);
    KernelLaunch launch("grid_sync", job.shape,
                        SyncArguments{address(words), address(counts), job.groups, job.loads_stores,
                                      job.iterations, seed_});
    launch.cooperative = true;
    run = plain->record(Way::stream, {launch});
  }
  const SharedMesh mesh = load(program_for(job));
  if (!plain) {
    run = [=, this] {
      mesh->submit("synchronise", static_cast<u32>(job.primitive), job.readers, words, counts,
                   job.groups, job.loads_stores, job.iterations, seed_)
          .wait();
    };
  }
  return [=, this] {
    reset(*mesh, words.size() + counts.size(), size);
    make_way(*mesh, plain);
    Sample sample{{timed(run)}, result.download()};
    if (!barrier) sample.output.push_back(total(counts.download()));
    return sample;
  };
}

Sampler Workbench::open(const Specialising& job) {
  using enum Specialising::Step;
  const std::array<Constants, 3> settings{
      Constants{}, Constants{{"repeat", 0}, {"scale", 1}, {"flag", false}},
      Constants{{"repeat", kRepeat}, {"scale", kScale}, {"flag", kFlag}}};
  std::vector<Program> programs;
  for (const Constants& constants : settings) {
    programs.push_back(program_for(job, u64{seed_} + 1));
    programs.back().manifest().constants = constants;
  }
  if (job.step == as_constants || job.step == as_arguments) {
    const auto out = work(0, u64{job.shape.blocks} * job.shape.threads);
    return [=, this, mesh = load(programs.back())] {
      reset(*mesh, out.size());
      const double seconds = timed([&] {
        (job.step == as_constants
             ? mesh->submit("as_constants", out, seed_, job.rounds)
             : mesh->submit("as_arguments", out, seed_, job.rounds, kRepeat, kScale, kFlag))
            .wait();
      });
      return Sample{{seconds}, out.download()};
    };
  }
  return [=, this, out = work(0, kShownElements)] {
    Sample sample;
    for (const Program& program : std::span(programs).last(job.step == compile ? 3 : 1)) {
      Image built;
      sample.seconds.push_back(timed([&] { built = compile_program(device_, program); }));
      if (built.cached != (job.step == cache_hit))
        throw Error(built.cached ? "the cache gave an image of other constants"
                                 : "the cache missed");
      const SharedMesh mesh = load(program);
      reset(*mesh, out.size());
      mesh->submit("elements", out).wait();
      std::ranges::copy(out.download(), std::back_inserter(sample.output));
      if (job.step == compile) sample.output.push_back(machine_code_hash(built.bytes));
    }
    return sample;
  };
}

Sampler Workbench::open(const Calls& job) {
  using enum Calls::Kind;
  const SharedMesh mesh = load(program_for(job));
  if (job.kind != throughput && job.kind != batched_throughput) {
    return [=, this] {
      Sample sample;
      const char* task = job.kind == grid_latency ? "grid_answer" : "node_answer";
      for (u32 call = 0; call < job.calls; ++call) {
        if (job.kind == parked_latency) {
          mesh->park();
          std::this_thread::sleep_for(std::chrono::milliseconds(1));
        }
        u32& answer = sample.output.emplace_back();
        sample.seconds.push_back(
            timed([&] { answer = mesh->submit(task, seed_, call).wait().as<u32>(); }));
      }
      return sample;
    };
  }
  constexpr u32 kBatchSize = 256;
  const auto answers = work(0, job.calls);
  const auto batches = std::make_shared<std::vector<Batch>>();
  for (u32 call = 0; job.kind == batched_throughput && call < job.calls; ++call) {
    if (call % kBatchSize == 0) batches->emplace_back();
    batches->back().add("store", answers, seed_, call);
  }
  return [=, this] {
    reset(*mesh, answers.size());
    const double seconds = timed([&] {
      for (Batch& batch : *batches) mesh->submit(batch);
      for (u32 call = 0; job.kind == throughput && call < job.calls; ++call)
        mesh->submit("store", answers, seed_, call);
      mesh->drain();
    });
    return Sample{{seconds}, answers.download()};
  };
}

}  // namespace reside::probing
