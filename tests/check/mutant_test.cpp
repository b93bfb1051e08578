// Weakens each order and scope in the library's barriers, locks and channels in turn. The detector
// is told of the weaker access, just as it would be if the source had it.
#include <regex>
#include <set>

#include "check/examiner.hpp"
#include "runtime/internals.hpp"
#include "support.hpp"
#include "support/text.hpp"

namespace {

namespace detail = reside::detail;
using detail::CpuAtomic;
using reside::Scope;

struct Workout {
  const char* task;
  unsigned nodes;
  unsigned warps = 1;
};

constexpr std::array kWorkouts{
    Workout{"grid_sync", 3},       Workout{"grid_sum", 3, 2},    Workout{"flat", 3},
    Workout{"sense", 3},           Workout{"atomic_tree", 18},   Workout{"flag_tree", 35},
    Workout{"event", 3},           Workout{"event_taken", 3},    Workout{"channel", 3},
    Workout{"relaxed_channel", 3}, Workout{"mutex", 3},          Workout{"spin_mutex", 3},
    Workout{"queue_mutex", 3},     Workout{"semaphore", 3},      Workout{"locks_of_a_node", 1},
    Workout{"ring", 1, 2},         Workout{"write_the_view", 3}, Workout{"grid_sync", 801}};

enum class Weakening { no_acquire, no_release, narrower };
constexpr std::array kWeakenings{Weakening::no_acquire, Weakening::no_release, Weakening::narrower};

/// Returns whether there was anything to weaken.
bool weaken(CpuAtomic& atomic, Weakening how) {
  using enum detail::MemoryOrder;
  const CpuAtomic before = atomic;
  if (how == Weakening::no_acquire && acquires(atomic.order))
    atomic.order = atomic.order == kAcqRel ? kRelease : kRelaxed;
  if (how == Weakening::no_release && releases(atomic.order))
    atomic.order = atomic.order == kAcqRel ? kAcquire : kRelaxed;
  if (how == Weakening::narrower && atomic.scope != Scope::node)
    atomic.scope = atomic.scope == Scope::system ? Scope::device : Scope::node;
  return atomic.order != before.order || atomic.scope != before.scope;
}

using Line = std::pair<std::string, unsigned>;  ///< The file is below reside/device.

bool has_race(const Workout& workout, const std::function<void(CpuAtomic&)>& alter) {
  using Order = detail::Schedule::Order;
  const reside::Program program =
      test_program("primitives", workout.nodes, workout.warps,
                   "scratch_bytes = 200000\nshared_bytes = 1024\nview_bytes = 4");
  for (unsigned schedule = 0; schedule < (workout.nodes > 100 ? 1 : 5); ++schedule) {
    const auto examiner = std::make_shared<detail::Examiner>(detail::Examination{
        .order = static_cast<Order>(std::min(schedule, 2U)), .seed = schedule, .alter = alter});
    reside::Mesh mesh =
        detail::Internals::load(reside::Device::open("cpu"), program, {}, std::chrono::minutes(5),
                                {.launch_per_task = true, .hooks = examiner});
    mesh.submit(workout.task).wait();
    if (examiner->race()) return true;
  }
  return false;
}

std::vector<std::string> lines_of(const std::string& file) {
  const std::string text =
      detail::read_file(repository() / "include/reside/device" / file, 1 << 20);
  const auto lines = detail::split(text, '\n');
  return {lines.begin(), lines.end()};
}

/// Mutants that are still right.
const std::set<std::string> kHarmless{
    // Only their release is needed, and PTX had no such fence before CUDA 12.8.
    "arch/arch.hpp, no acquire: fence<kAcqRel, Scope::device>();",
    "arch/arch.hpp, no acquire: fence<kAcqRel, Scope::system>();",
    "detail/sync/default_barrier.hpp, no acquire: fence<kAcqRel, Scope::device>();",
    // A phase can't end before the node that reads it has arrived.
    // NOLINTNEXTLINE(bugprone-suspicious-missing-comma)
    "detail/sync/barrier_algorithms.hpp, narrower: value = atomic<kLoad, kAcquire, "
    "Scope::device>(word);",
    "detail/sync/barrier_algorithms.hpp, no acquire: value = atomic<kLoad, kAcquire, "
    "Scope::device>(word);",
    "detail/sync/counter_barrier.hpp, no acquire: phase = atomic<kLoad, kAcquire, "
    "Scope::device>(counter);",
    // The child raises its flag again only after the barrier.
    "detail/sync/barrier_algorithms.hpp, narrower: atomic<kStore, kRelaxed, "
    "Scope::device>(child_flag, 0U);",
    // The delegate's poll of the root acquires too.
    "detail/sync/barrier_algorithms.hpp, no acquire: if (delegate) root_phase = atomic<kFetchAdd, "
    "kAcqRel, Scope::device>(root, group_weight);"};

TEST(Mutants, OfEveryOrderAndScopeAreCaught) {
  std::map<std::pair<Line, Weakening>, std::vector<const Workout*>> mutants;
  std::set<Line> reached;
  for (const Workout& workout : kWorkouts) {
    std::map<Line, std::set<Weakening>> seen;
    EXPECT_FALSE(has_race(workout, [&](CpuAtomic& atomic) {
      for (const Weakening how : kWeakenings) {
        if (CpuAtomic copy = atomic; weaken(copy, how))
          seen[{atomic.site.file, atomic.site.line}].insert(how);
      }
    })) << workout.task;
    for (const auto& [site, ways] : seen) {
      const Line line{site.first.substr(site.first.find("device/") + 7), site.second};
      reached.insert(line);
      for (const Weakening how : ways) mutants[{line, how}].push_back(&workout);
    }
  }

  std::set<std::string> survivors;
  for (const auto& [mutant, workouts] : mutants) {
    const auto& [line, how] = mutant;
    // The view is no primitive, and the queue has a model of its own.
    if (line.first == "resources.hpp" || line.first.starts_with("detail/loop/")) continue;
    const auto alter = [&](CpuAtomic& atomic) {
      if (atomic.site.line == line.second &&
          std::string_view(atomic.site.file).ends_with("/" + line.first))
        weaken(atomic, how);
    };
    if (std::ranges::any_of(workouts, [&](const Workout* each) { return has_race(*each, alter); }))
      continue;
    constexpr std::array kNames{"no acquire", "no release", "narrower"};
    survivors.insert(fmt::format("{}, {}: {}", line.first, kNames.at(static_cast<std::size_t>(how)),
                                 detail::trimmed(lines_of(line.first).at(line.second - 1))));
  }
  EXPECT_THAT(survivors, testing::ContainerEq(kHarmless));

  // No order in these files may have escaped the workouts.
  const std::regex ordered("(atomic<k\\w+, |fence<)k(Acquire|Release|AcqRel|BeginAcquire)\\b");
  for (const char* file : {"channel.hpp", "event.hpp", "mutex.hpp", "semaphore.hpp",
                           "arch/copies.hpp", "detail/sync/barrier_algorithms.hpp",
                           "detail/sync/counter_barrier.hpp", "detail/sync/default_barrier.hpp"}) {
    unsigned number = 0;
    for (const std::string& text : lines_of(file))
      EXPECT_TRUE(reached.contains({file, ++number}) || !std::regex_search(text, ordered))
          << file << ": " << text;
  }
}

}  // namespace
