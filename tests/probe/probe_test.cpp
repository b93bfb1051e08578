// Measuring: every section on each device, and planted faults that their checks must catch.
#include <reside/image.hpp>
#include <reside/probe.hpp>
#include <set>

#include "probe/driver.hpp"
#include "probe/program/phase.hpp"
#include "probe/tables.hpp"
#include "support.hpp"

namespace {

using reside::ProbeOptions;
using reside::ProbeReport;
using reside::ProbeRow;
using Status = ProbeRow::Status;
namespace probing = reside::probing;

constexpr std::uint64_t kMemory = 16 << 20;
constexpr std::uint64_t kPhaseBytes = 100'016;

const ProbeRow& row_of(const ProbeReport& report, const std::string& name, const std::string& way) {
  for (const ProbeRow& row : report.rows) {
    if (row.name == name && row.way == way) return row;
  }
  throw std::runtime_error("the report has no row " + name + " " + way);
}

/// Of the phases, runs only the row "fenced" as one kernel, so that one program is compiled.
class TokenPhasesOnly final : public probing::Driver {
 public:
  explicit TokenPhasesOnly(std::unique_ptr<Driver> real) : real_(std::move(real)) {}

  reside::ProbeDevice device() const override { return real_->device(); }
  probing::Capacity capacity() const override { return real_->capacity(); }
  void prepare(const probing::Arena& arena, std::span<const probing::Job> jobs) override {
    std::vector<probing::Job> kept;
    std::ranges::copy_if(jobs, std::back_inserter(kept), wanted);
    real_->prepare(arena, kept);
  }
  probing::Sampler open(const probing::Job& job) override {
    if (!wanted(job)) throw reside::Error("left out");
    return real_->open(job);
  }

 private:
  static bool wanted(const probing::Job& job) {
    const auto* phases = std::get_if<probing::Phases>(&job);
    return phases == nullptr || (phases->way == probing::Way::resident && phases->fences &&
                                 phases->bytes == kPhaseBytes);
  }

  std::unique_ptr<Driver> real_;
};

/// On the CPU the probe uses only the most general form, so here the host runs the others.
template <probing::Form For>
void expect_phase_work(unsigned most) {
  constexpr unsigned kAmount = 0x9e3779b9;
  const auto quads = [](unsigned count, unsigned seed) {
    std::vector<probing::Quad> all;
    for (unsigned i = 0; i < count; ++i) all.push_back({probing::random_word(seed, i), i, seed, 1});
    return all;
  };
  for (unsigned count = 0; count <= most; ++count) {
    const std::vector<probing::Quad> chunk = quads(2 * count, 1);
    const std::vector<probing::Quad> before = quads(count + 1, 2);
    std::vector<probing::Quad> state = before;
    unsigned sum = 0;
    for (unsigned thread = 0; thread < probing::kPhaseThreads; ++thread) {
      probing::PhaseWork<For> work({thread, probing::kPhaseThreads, 1, 2}, {2 * count, count},
                                   state.data(), count);
      work.start(chunk.data());
      sum += work.finish(kAmount);
    }
    unsigned expected = 0;
    for (unsigned i = 0; i <= count; ++i) {
      const bool updated = For.keeps_state && i < count;
      ASSERT_EQ(state[i].sum(), before[i].sum() + (updated ? 4 * kAmount : 0))
          << i << " of " << count;
      if (updated) expected += state[i].sum();
      if (For.streams && i < count) expected += chunk[count + i].sum();
    }
    ASSERT_EQ(sum, expected) << count;
  }
}

TEST(ProbePhases, TouchEachQuadOnceInEveryForm) {
  using probing::Form, probing::kStride;
  expect_phase_work<Form{true, false, false, 2}>(2 * kStride);
  expect_phase_work<Form{false, true, true, 2}>(2 * kStride);
  expect_phase_work<Form{true, true, true, 4}>(4 * kStride);
  expect_phase_work<Form{false, true, false, 8}>(18 * kStride);
  expect_phase_work<Form{true, true, true, 8}>(18 * kStride);
  expect_phase_work<Form{}>(18 * kStride);
}

TEST(ProbePhases, CompileAsPlainKernels) {
  const std::string refusal = message_of([] { reside::require_compiler("sm_90"); });
  if (refusal.find("NVRTC, which compiles") != std::string::npos) GTEST_SKIP() << refusal;
  reside::Program::Files files = probing::program_files();
  files["kernels.cu"].insert(0, "#define PROBE_FORM\n");
  EXPECT_THAT(reside::compile_cuda({files, "kernels.cu"}, "sm_90").bytes, HasSubstr("phase_sum"));
}

class Probes : public OnEachDevice {
 protected:
  void SetUp() override {
    if (on_amd()) GTEST_SKIP() << "on an AMD GPU, the probe runs through Vulkan";
    OnEachDevice::SetUp();
  }

  static ProbeOptions small(std::vector<std::string> sections) {
    return {.device = GetParam(),
            .sections = std::move(sections),
            .quick = true,
            .memory_bytes = kMemory,
            .phases = 5,
            .phase_bytes = kPhaseBytes};
  }

  static ProbeOptions one_primitive(const std::string& name, unsigned blocks, unsigned iterations) {
    ProbeOptions options = small({"sync"});
    options.loads_stores = 3;
    options.sync_case = {name, blocks, iterations};
    return options;
  }

  /// Probes with pieces of the device code replaced.
  static ProbeReport plant(const std::string& file,
                           const std::map<std::string, std::string>& changes,
                           const ProbeOptions& options) {
    reside::Program::Files files = probing::program_files();
    std::string& source = files.at(file);
    for (const auto& [right, wrong] : changes)
      source.replace(source.find(right), right.size(), wrong);
    TokenPhasesOnly driver(probing::open_mesh_driver(GetParam(), files));
    return probing::run_probe(driver, options);
  }
};

TEST_P(Probes, MeasureEverySectionInLittleMemory) {
  ProbeOptions options = small({});
  std::size_t announced = 0;
  options.progress = [&](std::size_t done, std::size_t /*rows*/, std::string_view /*doing*/) {
    announced = done;
  };
  const ProbeReport report = reside::probe(options);
  EXPECT_EQ(announced + 1, report.rows.size());
  EXPECT_THAT(report.notes, testing::Contains(HasSubstr("Memory is short")));
  std::set<std::string> measured;
  for (const ProbeRow& row : report.rows) {
    SCOPED_TRACE(probing::label(row));
    EXPECT_NE(row.status, Status::failed) << row.reason;
    EXPECT_EQ(row.status == Status::ok, row.reason.empty());
    if (row.status != Status::ok) continue;
    measured.insert(row.section);
    EXPECT_GE(row.samples, 3U);
    if (row.unit != "GB/s") continue;
    EXPECT_GE(row.details.at("bytes_counted"), row.settings.at("bytes"));
  }
  EXPECT_THAT(measured, testing::UnorderedElementsAreArray(probing::kSections));
  EXPECT_EQ(row_of(report, "chain", "graph").status, on_gpu() ? Status::ok : Status::skipped);
  EXPECT_THAT(row_of(report, "cold_read", "tasks").details, testing::Not(testing::IsEmpty()));

  const auto& tokens = row_of(report, "fenced", "resident").details;
  const double blocks = report.device.multiprocessors;
  EXPECT_EQ(tokens.at("stale_tokens"), 0);
  EXPECT_EQ(tokens.at("checked_tokens"), pick(4, 6) * options.phases * blocks * blocks);
  const auto& builds = row_of(report, "compile", "resident").details;
  EXPECT_EQ(builds.at("first_element_unset"), 0);
  EXPECT_EQ(builds.at("first_element_set"), 1063);
  EXPECT_NE(builds.at("code_hash_unset"), builds.at("code_hash_set"));

  EXPECT_EQ(ProbeReport::from_json(report.to_json()).to_json(), report.to_json());
  EXPECT_TRUE(reside::advise(report, {100, 1 << 20}).predictions.back().seconds);
}

TEST_P(Probes, TakeHeteroSyncNamesOnUnevenGrids) {
  const unsigned blocks = device().info().multiprocessors * 2 + 1;
  for (const auto& [theirs, ours] : {std::pair{"atomicTreeBarrUniq", "atomic_tree_barrier"},
                                     {"atomicTreeBarrUniqLocalExch", "atomic_tree_barrier_grouped"},
                                     {"lfTreeBarrUniq", "flag_tree_barrier"},
                                     {"lfTreeBarrUniqLocalExch", "flag_tree_barrier_grouped"},
                                     {"atomicTreeBarrUniqSRB", "sense_barrier"},
                                     {"spinMutex", "spin_mutex"},
                                     {"spinMutexEBOUniq", "backoff_mutex_grouped"},
                                     {"faMutex", "ticket_mutex"},
                                     {"sleepMutexUniq", "queue_mutex_grouped"},
                                     {"spinSem1", "spin_semaphore_1"},
                                     {"spinSemEBOUniq2", "backoff_semaphore_2_grouped"},
                                     {"PRspinSem10", "spin_semaphore_10"},
                                     {"PRspinSemEBO120", "backoff_semaphore_120"}}) {
    const ProbeReport report = reside::probe(one_primitive(theirs, blocks, 7));
    ASSERT_EQ(report.rows.size(), 1U);
    EXPECT_EQ(report.rows[0].name, ours);
    EXPECT_EQ(report.rows[0].status, Status::ok) << theirs << ": " << report.rows[0].reason;
    EXPECT_EQ(report.rows[0].settings.at("blocks"), blocks);
  }
}

TEST_P(Probes, CatchAPlantedMissingBarrierAndLock) {
  const std::map<std::string, std::string> changes{
      {"[&] { barrier.sync(); }", "[&] {}"},
      // The wait lets other nodes in between the load and the store, also where they share a core.
      {"const reside::Guard writing(node, lock);\n"
       "    for (u32 k = 0; k < count; ++k) words[k] += job.seed | 1;",
       "for (u32 k = 0; k < count; ++k) { const u32 old = words[k]; u32 polls = 0;"
       "node.wait_until([&] { return ++polls > 20; }); words[k] = old + (job.seed | 1); }"},
      // The semaphores would double the time to compile.
      {"default: break;", "default: return;"}};
  for (const char* name : {"flat_barrier", "spin_mutex"}) {
    const ProbeReport report = plant("sync.cpp", changes, one_primitive(name, 9, 50));
    EXPECT_FALSE(report.passed()) << name;
    EXPECT_THAT(report.summary(), AllOf(HasSubstr("FAILED"), HasSubstr("the host works out")));
  }
}

TEST_P(Probes, CountATokenPlantedInTheLastPhase) {
  const ProbeReport report =
      plant("phases.cpp",
            {{"tokens.publish(step);",
              "if (step + 1 != phases.steps || node.index() != 0) tokens.publish(step);"}},
            small({"phases"}));
  const ProbeRow& row = row_of(report, "fenced", "resident");
  EXPECT_EQ(row.status, Status::failed);
  EXPECT_EQ(row.details.at("stale_tokens"), report.device.multiprocessors);
}

TEST_P(Probes, CatchAPlantedShortRead) {
  const ProbeReport report =
      plant("streaming.cpp", {{"min(first + chunk, end)", "min(first + chunk, end - 1)"}},
            small({"bandwidth"}));
  for (const ProbeRow& row : report.rows)
    EXPECT_EQ(row.status == Status::failed, row.name == "read_chunks") << probing::label(row);
}

TEST_P(Probes, CatchAConstantThatNeverReachesTheCode) {
  const ProbeReport report =
      plant("constants.cpp", {{"(flag ? 1000 : 0)", "0"}}, small({"constants"}));
  EXPECT_THAT(row_of(report, "compile", "resident").reason,
              HasSubstr("is 63, and the host works out 1063"));
}

DEVICE_SUITE(Probes);

}  // namespace
