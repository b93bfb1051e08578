// The sync section, and the names of its rows.
#include <algorithm>
#include <numeric>

#include "probe/plan.hpp"
#include "support/text.hpp"

namespace reside::probing {
namespace {

using enum Primitive;

/// In HeteroSync's names, the first * is where a variant with groups has "LocalExch" or "Uniq".
struct Family {
  std::string name;
  Primitive primitive;
  std::vector<std::string> heterosync;
};

const std::vector<Family>& families() {
  static const std::vector<Family> all{
      {"grid_barrier", grid_barrier, {"atomicTreeBarrUniq*HybridSRB"}},
      {"flat_barrier", flat_barrier, {}},
      {"sense_barrier",
       sense_barrier,
       {"atomicTreeBarrUniq*SRB", "atomicTreeBarrUniq*NaiveSRB", "atomicTreeBarrUniq*NaiveAllSRB"}},
      {"atomic_tree_barrier", atomic_tree_barrier, {"atomicTreeBarrUniq*"}},
      {"flag_tree_barrier", flag_tree_barrier, {"lfTreeBarrUniq*"}},
      {"cuda_grid_sync", cuda_grid_sync, {"atomicTreeBarrUniq*CCG"}},
      {"mutex", mutex, {}},
      {"spin_mutex", spin_mutex, {"spinMutex*"}},
      {"backoff_mutex", backoff_mutex, {"spinMutexEBO*"}},
      {"ticket_mutex", ticket_mutex, {"faMutex*"}},
      {"queue_mutex", queue_mutex, {"sleepMutex*"}},
      {"spin_semaphore", spin_semaphore, {"spinSem*", "PRspinSem*"}},
      {"backoff_semaphore", backoff_semaphore, {"spinSemEBO*", "PRspinSemEBO*"}}};
  return all;
}

struct Variant {
  std::vector<std::string> names;  ///< Ours first.
  Primitive primitive;
  u32 readers;
  bool grouped;
};

std::vector<Variant> variants() {
  std::vector<Variant> all;
  for (const bool grouped : {false, true}) {
    for (const auto& [name, primitive, heterosync] : families()) {
      for (const u32 readers :
           is_semaphore(primitive) ? std::vector{1U, 2U, 10U, 120U} : std::vector{0U}) {
        const std::string size = readers == 0 ? "" : std::to_string(readers);
        const char* mark = !grouped ? "" : is_barrier(primitive) ? "LocalExch" : "Uniq";
        all.push_back({{fmt::format("{}{}{}{}", name, size.empty() ? "" : "_", size,
                                    grouped ? "_grouped" : "")},
                       primitive,
                       readers,
                       grouped});
        for (std::string other : heterosync)
          all.back().names.push_back(other.replace(other.find('*'), 1, mark) + size);
      }
    }
  }
  return all;
}

Variant find_variant(const std::string& name) {
  const std::vector<Variant> all = variants();
  std::vector<std::string_view> known;
  for (const Variant& variant : all) {
    for (const std::string& each : variant.names) {
      if (detail::lower_case(each) == detail::lower_case(name)) return variant;
      known.push_back(each);
    }
  }
  detail::refuse("there is no section or primitive \"{}\". The nearest primitive is {}.", name,
                 detail::nearest(name, known));
}

std::vector<u32> barrier_reference(const Sync& job, u32 seed) {
  const u32 blocks = job.shape.blocks;
  std::vector<u32> origin(blocks);  // The block with which each block's words began.
  std::iota(origin.begin(), origin.end(), 0);
  for (u32 i = 0; i < job.iterations; ++i) {
    std::ranges::rotate(origin, origin.begin() + (i + 1) % blocks);
    const Groups groups{blocks, job.groups};
    for (u32 group = 0; group < groups.count; ++group) {
      const auto first = origin.begin() + groups.first(group);
      std::rotate(first, first + 1, first + groups.size(group));
    }
  }
  const u32 each = job.shape.threads * job.loads_stores;
  std::vector<u32> words;
  for (const u32 block : origin) {
    for (u32 i = 0; i < each; ++i)
      words.push_back(random_word(seed, block * each + i) + job.iterations * (seed | 1));
  }
  return words;
}

std::vector<u32> lock_reference(const Sync& job, u32 seed) {
  std::vector<u32> words;
  for (u32 i = 0; i < job.words(); ++i) words.push_back(random_word(seed, i));
  const Groups groups{job.shape.blocks, std::max(job.groups, 1U)};
  const u32 count = guarded_words(job.primitive, job.loads_stores);
  for (u32 block = 0; block < groups.blocks; ++block) {
    u32 writes = 0;
    for (u32 i = 0; i < job.iterations; ++i)
      writes += !is_semaphore(job.primitive) || enters_as_writer(block, i) ? 1 : 0;
    for (u32 k = 0; k < count; ++k)
      words[groups.of(block) * whole_lines(count) + k] += writes * (seed | 1);
  }
  words.push_back(0);
  return words;
}

/// With no `iterations`, as many as make a run a few milliseconds long.
Plan sync_plan(const Setup& setup, const Variant& variant, u32 blocks, u32 iterations = 0) {
  const bool barrier = is_barrier(variant.primitive);
  const u32 groups = variant.grouped ? std::min(blocks, setup.device.multiprocessors) : 0;
  const u32 rivals = barrier ? 1 : (blocks - 1) / std::max(groups, 1U) + 1;
  const u32 loads_stores = setup.options.loads_stores;
  if (iterations == 0) {
    const u32 crowding = blocks / setup.device.multiprocessors;
    const u32 turns =
        barrier ? setup.pick(64 / crowding, 500U, 1000U) : setup.pick(128U, 1000U, 2000U);
    iterations = std::max(turns / rivals / (1 + loads_stores / 8), barrier ? 10U : 2U);
  }
  const Sync job{{blocks, setup.pick(32U, 64U, 64U)},
                 variant.primitive,
                 variant.readers,
                 groups,
                 loads_stores,
                 iterations};
  const auto check = [=, seed = setup.arena.seed, expected = std::vector<u32>()](
                         const Sample& sample, ProbeRow& /*row*/) mutable {
    if (expected.empty()) expected = (barrier ? barrier_reference : lock_reference)(job, seed);
    if (!barrier && sample.output.back() != 0)
      throw WrongResult("readers saw " + std::to_string(sample.output.back()) + " words mid-write");
    expect_output(sample, expected);
  };
  return {{"sync",
           barrier ? "barriers" : "locks",
           variant.names[0],
           "resident",
           {{"blocks", blocks},
            {"threads", job.shape.threads},
            {"loads_stores", loads_stores},
            {"iterations", iterations}}},
          job,
          check,
          1.0 * iterations * rivals};
}

}  // namespace

Plans sync_section(const Setup& setup) {
  if (const auto& one = setup.options.sync_case)
    return {sync_plan(setup, find_variant(one->name), one->blocks, one->iterations)};
  Plans plans;
  for (const Variant& variant : variants()) {
    for (u32 each = 1; each <= 16; each *= setup.options.quick ? 4 : 2)
      plans.push_back(sync_plan(setup, variant, each * setup.device.multiprocessors));
  }
  return plans;
}

}  // namespace reside::probing
