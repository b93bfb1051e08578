// The sections about calling a device: dispatch, constants and tasks.
#include <algorithm>
#include <bit>

#include "probe/plan.hpp"

namespace reside::probing {
namespace {

Shape full_mesh(const Setup& setup) {
  return {setup.device.multiprocessors,
          std::min(setup.pick(32U, 256U, 256U), setup.capacity.largest_block)};
}

/// A check against a reference that is worked out when it is first needed.
template <class Reference>
auto against(Reference reference) {
  return [=, expected = std::vector<u32>()](const Sample& sample, ProbeRow& /*row*/) mutable {
    if (expected.empty()) expected = reference();
    expect_output(sample, expected);
  };
}

/// Each step works on its own copy of the start.
std::vector<u32> independent_reference(const Dispatch& job, u32 seed) {
  using enum Dispatch::Kernel;
  std::vector<u32> words;
  for (u32 step = 0; step < job.steps; ++step) {
    if (job.kernel == empty) words.push_back(random_word(seed, 0));
    if (job.kernel == chain) words.push_back(random_word(random_word(seed, 0), step));
    for (u32 i = 0; job.kernel == elementwise && i < kElements; ++i)
      words.push_back(std::bit_cast<u32>(next_element(random_float(seed, i), step)));
  }
  return words;
}

std::vector<u32> dispatch_reference(const Dispatch& job, u32 seed) {
  using enum Dispatch::Kernel;
  if (job.way == Way::graph_no_barriers) return independent_reference(job, seed);
  std::vector<u32> words;
  for (u32 i = 0; job.kernel == elementwise && i < kElements; ++i) {
    float element = random_float(seed, i);
    for (u32 step = 0; step < job.steps; ++step) element = next_element(element, step);
    words.push_back(std::bit_cast<u32>(element));
  }
  u32 word = random_word(seed, 0);
  for (u32 step = 0; step < job.steps; ++step) {
    if (job.kernel == chain) word = random_word(word, step);
    if (job.kernel == round_trip) words.push_back(word = random_word(word, 0));
  }
  return words.empty() ? std::vector{word} : words;
}

std::vector<u32> elements_from(u32 first) {
  std::vector<u32> elements;
  for (u32 i = 0; i < kShownElements; ++i) elements.push_back(first + i);
  return elements;
}

constexpr u32 kSpecialised = kRepeat * (kRepeat + 1) / 2 * kScale + (kFlag ? 1000 : 0);

/// The build with the defaults set is the control: the same values must give the same code.
void check_builds(const Sample& sample, ProbeRow& row, bool by_size) {
  constexpr u32 kEach = kShownElements + 1;
  const auto code = [&](u32 build) { return sample.output.at(build * kEach + kShownElements); };
  std::vector<u32> expected;
  for (u32 build = 0; build < 3; ++build) {
    std::ranges::copy(elements_from(build == 2 ? kSpecialised : 0), std::back_inserter(expected));
    expected.push_back(code(build));
  }
  expect_output(sample, expected);
  if (code(1) != code(0)) throw WrongResult("setting the defaults changed the machine code");
  const bool shown = !by_size || code(0) != 0;
  if (shown && code(2) == code(0))
    throw WrongResult("other values left the machine code as it was");
  row.details = {{"first_element_unset", sample.output[0]},
                 {"first_element_set", sample.output[std::size_t{2} * kEach]}};
  if (!shown) return;
  row.details[by_size ? "code_size_unset" : "code_hash_unset"] = code(0);
  row.details[by_size ? "code_size_set" : "code_hash_set"] = code(2);
}

std::vector<u32> churn_reference(const Specialising& job, u32 seed) {
  std::vector<u32> words;
  for (u32 i = 0; i < job.shape.blocks * job.shape.threads; ++i) {
    u32 word = i < kDistinctChains ? random_word(seed, i) : words[i - kDistinctChains];
    for (u32 round = 0; i < kDistinctChains && round < job.rounds; ++round)
      word = churn(word, kRepeat, kScale, kFlag);
    words.push_back(word);
  }
  return words;
}

}  // namespace

Plans dispatch_section(const Setup& setup) {
  using enum Dispatch::Kernel;
  const auto ways =
      setup.capacity.vulkan
          ? std::array{Way::stream, Way::graph, Way::graph_no_barriers, Way::graph_indirect}
          : std::array{Way::stream, Way::graph, Way::graph_pdl, Way::tasks};
  Plans plans;
  const auto add = [&](const char* name, Dispatch::Kernel kernel, bool blocking = false) {
    for (const Way way : ways) {
      const Dispatch job{full_mesh(setup), kernel, way, setup.pick(200U, 500U, 1000U), blocking};
      plans.push_back(
          {{"dispatch", "dispatch", name, name_of(way), {{"steps", job.steps}}},
           job,
           against([=, seed = setup.arena.seed] { return dispatch_reference(job, seed); }),
           kernel == round_trip ? 1.0 : job.steps});
    }
  };
  add("empty", empty);
  add("chain", chain);
  add("elementwise", elementwise);
  add("round_trip", round_trip);
  if (setup.capacity.vulkan) add("round_trip_blocking", round_trip, true);
  return plans;
}

Plans constants_section(const Setup& setup) {
  using enum Specialising::Step;
  const Shape shape = full_mesh(setup);
  Plans plans{{{"constants", "build", "compile", "resident"},
               Specialising{shape, compile, 0},
               [by_size = setup.capacity.vulkan](const Sample& sample, ProbeRow& row) {
                 check_builds(sample, row, by_size);
               },
               1,
               0,
               true},
              {{"constants", "build", "cache_hit", "resident"},
               Specialising{shape, cache_hit, 0},
               against([] { return elements_from(kSpecialised); })}};
  for (const auto& [name, step] :
       {std::pair{"as_constants", as_constants}, {"as_arguments", as_arguments}}) {
    const Specialising job{shape, step, 20'000};
    plans.push_back({{"constants", "run", name, "resident", {{"rounds", job.rounds}}},
                     job,
                     against([=, seed = setup.arena.seed] { return churn_reference(job, seed); })});
  }
  return plans;
}

Plans tasks_section(const Setup& setup) {
  using enum Calls::Kind;
  const u32 few = setup.pick(100U, 1000U, 4000U);
  const u32 many = setup.pick(4096U, 16'384U, 65'536U);
  Plans plans;
  for (const auto& [name, kind, calls] : {std::tuple{"node_task", node_latency, few},
                                          {"grid_task", grid_latency, few},
                                          {"parked_mesh", parked_latency, 20U},
                                          {"single", throughput, many},
                                          {"batched", batched_throughput, many}}) {
    const bool latency = kind < throughput;
    const auto answers = [count = calls, seed = setup.arena.seed] {
      std::vector<u32> words;
      for (u32 call = 0; call < count; ++call) words.push_back(random_word(seed, call));
      return words;
    };
    plans.push_back(
        {{"tasks", latency ? "latency" : "throughput", name, "tasks", {{"calls", calls}}},
         Calls{full_mesh(setup), kind, calls},
         against(answers),
         latency ? 1.0 : calls});
  }
  return plans;
}

}  // namespace reside::probing
