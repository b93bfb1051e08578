// The probe through Vulkan, and planted faults that its checks must catch.
// Usage: reside-vulkan-tests lavapipe|gpu. On lavapipe the validation layers watch every test.
#include <cmath>
#include <cstring>
#include <iostream>
#include <set>

#include "probe/tables.hpp"
#include "probe/vulkan/pipelines.hpp"
#include "support.hpp"

namespace {

using reside::ProbeOptions;
using reside::ProbeReport;
using reside::ProbeRow;
using Status = ProbeRow::Status;
using namespace reside::probing;
using reside::detail::read_file;
using reside::detail::run_process;

bool on_lavapipe = false;
std::string device_id;

ProbeOptions small(const std::string& section) {
  return {.device = device_id,
          .sections = section.empty() ? std::vector<std::string>{} : std::vector{section},
          .quick = true,
          .memory_bytes = 16 << 20,
          .phases = 5,
          .phase_bytes = 100'016};
}

const ProbeRow& row_of(const ProbeReport& report, const std::string& name, const std::string& way) {
  for (const ProbeRow& row : report.rows) {
    if (row.name == name && row.way == way) return row;
  }
  throw std::runtime_error("the report has no row " + name + " " + way);
}

/// A shader, built with one piece of one of its files replaced.
Shaders plant(const std::string& shader, const std::string& file, const std::string& right,
              const std::string& wrong) {
  const TemporaryFolder folder;
  fs::copy(SHADERS, folder.path());
  std::string source = read_file(folder.path() / file, 1 << 20);
  reside::detail::write_file(folder.path() / file,
                             source.replace(source.find(right), right.size(), wrong));
  const Finished built =
      run_process({GLSLANG, "--target-env", "vulkan1.1", shader + ".comp"}, folder.path());
  if (built.status != 0) throw std::runtime_error(built.out);
  const std::string bytes = read_file(folder.path() / "comp.spv", 1 << 20);
  std::vector<u32> words(bytes.size() / 4);
  std::memcpy(words.data(), bytes.data(), bytes.size());
  return {{shader, words}};
}

/// Runs only some of the jobs, and may change what comes back.
class Picky final : public Driver {
 public:
  Picky(const Shaders& planted, std::function<bool(const Job&)> wanted)
      : real_(open_vulkan_driver(device_id, planted)), wanted_(std::move(wanted)) {}

  reside::ProbeDevice device() const override {
    reside::ProbeDevice device = real_->device();
    device.multiprocessors = claimed_blocks.value_or(device.multiprocessors);
    return device;
  }
  Capacity capacity() const override {
    Capacity capacity = real_->capacity();
    capacity.resident_blocks = claimed_blocks.value_or(capacity.resident_blocks);
    return capacity;
  }
  void prepare(const Arena& arena, std::span<const Job> jobs) override {
    real_->prepare(arena, jobs);
  }
  Sampler open(const Job& job) override {
    if (!wanted_(job)) throw reside::Error("left out");
    return [this, sampler = real_->open(job)] {
      Sample sample = sampler();
      if (tamper) tamper(sample.output);
      return sample;
    };
  }

  std::function<void(std::vector<u32>&)> tamper;
  std::optional<u32> claimed_blocks;

 private:
  std::unique_ptr<Driver> real_;
  std::function<bool(const Job&)> wanted_;
};

template <class Kind, class Wanted>
ProbeReport probe_some(const std::string& section, const Shaders& planted, Wanted wanted) {
  Picky driver(planted, [&](const Job& job) { return wanted(std::get<Kind>(job)); });
  return run_probe(driver, small(section));
}

/// Whether it is the job of the row "fenced" in this way.
bool is_fenced(const Phases& job, Way way) {
  return job.way == way && job.fences && job.bytes == small("").phase_bytes;
}

/// Runs the built `reside`, with one "NAME=value" added to its environment.
Finished reside_says(std::vector<std::string> words, const std::string& variable = "TERM=dumb") {
  const fs::path folder = fs::read_symlink("/proc/self/exe").parent_path();
  words.insert(words.begin(), {"/usr/bin/env", variable, folder / "reside"});
  return run_process(words, folder);
}

class Vulkan : public testing::Test {
 protected:
  void SetUp() override {
    setenv("VK_KHRONOS_VALIDATION_LOG_FILENAME", log_.c_str(), 1);
    setenv("LP_NUM_THREADS", "2", 1);
  }

  void TearDown() override { EXPECT_EQ(take_complaints(), ""); }

  /// Of the validation layers, about the last instance.
  std::string take_complaints() const {
    const std::string text = fs::exists(log_) ? read_file(log_, 1 << 30) : "";
    fs::remove(log_);
    return text.substr(0, 4000);
  }

 private:
  TemporaryFolder folder_;
  fs::path log_ = folder_.path() / "validation.log";
};

TEST_F(Vulkan, MeasuresFourSectionsAndGivesAdvice) {
  const ProbeReport report = ProbeReport::from_json(reside::probe(small("")).to_json());
  EXPECT_EQ(report.device.id, device_id);
  std::set<std::string> measured;
  for (const ProbeRow& row : report.rows) {
    const bool impossible =
        row.way == "graph_pdl" || row.way == "tasks" ||
        (row.name.starts_with("round_trip") && row.way == "graph_no_barriers") ||
        (row.sweep == "cold" && row.settings.at("bytes") > 8 << 20);
    // Whether a driver keeps pipelines in the cache is its own choice.
    if (row.name == "cache_hit" && row.status == Status::skipped) continue;
    EXPECT_EQ(row.status, impossible ? Status::skipped : Status::ok)
        << label(row) << ": " << row.reason;
    measured.insert(row.section);
  }
  EXPECT_THAT(measured, testing::ElementsAre("bandwidth", "constants", "dispatch", "phases"));
  EXPECT_EQ(row_of(report, "chain", "graph_indirect").status, Status::ok);
  EXPECT_EQ(row_of(report, "chain", "graph_no_barriers").status, Status::ok);
  EXPECT_EQ(row_of(report, "compile", "resident").details.at("first_element_set"), 1063);
  const auto& tokens = row_of(report, "fenced", "resident").details;
  EXPECT_LE(tokens.at("blocks"), tokens.at("resident_blocks"));
  EXPECT_EQ(tokens.at("checked_tokens"),
            (on_lavapipe ? 4 : 6) * 5 * tokens.at("blocks") * tokens.at("blocks"));

  for (const bool host_in_loop : {false, true}) {
    const reside::Advice advice =
        advise(report, {.steps = 100, .bytes_per_step = 1 << 20, .host_in_loop = host_in_loop});
    EXPECT_THAT(advice.text, testing::Not(HasSubstr("CUDA")));
    for (const auto& [way, seconds, reason] : advice.predictions) {
      EXPECT_EQ(seconds.has_value(), way != "graph_pdl" && !(host_in_loop && way == "resident"))
          << way << ": " << reason;
    }
  }
}

TEST_F(Vulkan, CountsTheBlocksThatRunAtOnce) {
  if (!on_lavapipe) GTEST_SKIP() << "only lavapipe can be told how many to run";
  for (const u32 threads : {1, 3}) {
    setenv("LP_NUM_THREADS", std::to_string(threads).c_str(), 1);
    // Each kind of exchange once, with some state.
    std::set<Link> seen;
    const ProbeReport report = probe_some<Phases>("phases", {}, [&](const Phases& job) {
      EXPECT_EQ(job.shape.blocks, threads);
      return job.way == Way::resident && job.bytes != 0 && job.state_bytes != 0 &&
             seen.insert(job.link).second;
    });
    EXPECT_EQ(std::ranges::count(report.rows, Status::ok, &ProbeRow::status), 3)
        << report.summary();
    EXPECT_EQ(take_complaints(), "");
  }
}

TEST_F(Vulkan, PassesTokensWhenAllThreadsFenceAsOverMetal) {
  const Shaders always = plant("fenced", "resident.glsl", "layout(constant_id = 2)", "");
  const ProbeReport report = probe_some<Phases>(
      "phases", always, [](const Phases& job) { return is_fenced(job, Way::resident); });
  EXPECT_EQ(row_of(report, "fenced", "resident").status, Status::ok) << report.summary();
}

TEST_F(Vulkan, GivesUpOnMoreBlocksThanRunAtOnce) {
  Picky driver({}, [](const Job& job) { return is_fenced(std::get<Phases>(job), Way::resident); });
  driver.claimed_blocks = 2 * driver.capacity().resident_blocks;
  if (*driver.claimed_blocks > kPhaseThreads) GTEST_SKIP() << "a phase can't have so many blocks";
  const ProbeReport report = run_probe(driver, small("phases"));
  EXPECT_EQ(row_of(report, "fenced", "resident").status, Status::failed);
  EXPECT_THAT(report.summary(), HasSubstr("blocks gave up waiting"));
}

TEST_F(Vulkan, CountsATokenPlantedInTheLastPhase) {
  for (const Way way : {Way::resident, Way::graph}) {
    const Shaders planted = plant(
        way == Way::resident ? "fenced" : "one_phase", "phase.glsl", "mail[slot(step, BLOCK)] =",
        "if (BLOCK != 0 || step + 1 != job.steps) mail[slot(step, BLOCK)] =");
    const ProbeReport report = probe_some<Phases>(
        "phases", planted, [&](const Phases& job) { return is_fenced(job, way); });
    const ProbeRow& row = row_of(report, "fenced", way == Way::resident ? "resident" : "graph");
    // Each block misses one token, of those that it checks in each of the five phases.
    EXPECT_EQ(row.status, Status::failed);
    EXPECT_EQ(std::pow(row.details.at("stale_tokens"), 2) * 5, row.details.at("checked_tokens"));
  }
}

TEST_F(Vulkan, CatchesAPlantedHaloAndAPlantedSum) {
  const Shaders planted = plant("fenced", "resident.glsl", "    publish(step, own);",
                                "if (BLOCK != 0 || step != 2) publish(step, own);");
  std::set<Link> seen;
  const ProbeReport report = probe_some<Phases>("phases", planted, [&](const Phases& job) {
    return job.way == Way::resident && job.link != Link::all && job.bytes != 0 &&
           seen.insert(job.link).second;
  });
  EXPECT_THAT(report.summary(), AllOf(testing::ContainsRegex("neighbours [^\n]* were stale"),
                                      testing::ContainsRegex("sum [^\n]* the host works out")));
}

TEST_F(Vulkan, CatchesAPlantedShortRead) {
  const Shaders planted = plant("streaming", "streaming.comp", "min(first + chunk, job.quads)",
                                "min(first + chunk, job.quads - 1)");
  std::set<Streaming::Pattern> seen;
  Picky driver(planted, [&](const Job& job) {
    const auto* streaming = std::get_if<Streaming>(&job);
    return streaming != nullptr && seen.insert(streaming->pattern).second;
  });
  const ProbeReport report = run_probe(driver, small("bandwidth"));
  EXPECT_EQ(row_of(report, "read_x4", "resident").status, Status::ok);
  EXPECT_EQ(row_of(report, "read_chunks", "resident").status, Status::failed);
}

TEST_F(Vulkan, CatchesAPlantedLostStepInEveryWay) {
  const ProbeReport report = probe_some<Dispatch>(
      "dispatch", plant("chain", "chain.comp", "THREAD == 0", "THREAD == 0 && job.step != 77"),
      [](const Dispatch& job) { return job.kernel == Dispatch::Kernel::chain; });
  for (const char* way : {"stream", "graph", "graph_no_barriers", "graph_indirect"})
    EXPECT_THAT(row_of(report, "chain", way).reason, HasSubstr("the host works out")) << way;
}

TEST_F(Vulkan, CatchesAConstantThatNeverReachesTheCode) {
  const auto compiles = [](const Specialising& job) {
    return job.step == Specialising::Step::compile;
  };
  const ProbeReport report = probe_some<Specialising>(
      "constants", plant("constants", "constants.comp", "constant_id = 5", "constant_id = 9"),
      compiles);
  EXPECT_THAT(row_of(report, "compile", "resident").reason,
              HasSubstr("is 63, and the host works out 1063"));
}

TEST_F(Vulkan, SaysWhatTheDriverTellsOfItsCode) {
  Picky driver({}, [](const Job& job) {
    return std::get<Specialising>(job).step == Specialising::Step::compile;
  });
  for (const auto& [unset, set, said] : {std::tuple{0U, 0U, "tells nothing of its machine code"},
                                         {640, 896, "goes from 640 to 896"},
                                         {640, 640, "left the machine code as it was"}}) {
    driver.tamper = [sizes = std::array{unset, unset, set}](std::vector<u32>& output) {
      for (u32 build = 0; build < 3; ++build)
        output.at(build * (kShownElements + 1) + kShownElements) = sizes[build];
    };
    EXPECT_THAT(run_probe(driver, small("constants")).summary(), HasSubstr(said));
  }
}

TEST_F(Vulkan, RefusesADriverThatCutsLoopsShort) {
  const Shaders planted =
      plant("fenced", "resident.glsl", "polls < job.patience", "polls < min(job.patience, 65535)");
  EXPECT_THAT(message_of([&] { open_vulkan_driver(device_id, planted); }),
              HasSubstr("ended a loop of 100000 turns after 65535"));
}

// Shows that the other tests' silence means something. Lavapipe itself needs no barriers.
TEST_F(Vulkan, IsWatchedByLayersThatSeeAMissingBarrier) {
  if (!on_lavapipe) GTEST_SKIP() << "the layers may not be installed";
  {
    vulkan::Gpu gpu(device_id);
    vulkan::Pipelines pipelines(gpu, {});
    const vulkan::Storage words = gpu.allocate(8);
    const auto bound = pipelines.bind({.words = words.part(0, 4)});
    const vulkan::CommandBuffers buffers = gpu.command_buffers(1);
    VkCommandBuffer commands = buffers.all[0];
    VkDescriptorSet set = bound.get();
    const vulkan::Api& api = gpu.api();
    const u32 offset = 0;
    const VkBufferCopy answer{0, 4, 4};
    gpu.begin(commands);
    api.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE,
                          pipelines.get({"round_trip", {{32}}}));
    api.vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipelines.layout(), 0, 1,
                                &set, 1, &offset);
    api.vkCmdDispatch(commands, 1, 1, 1);
    api.vkCmdCopyBuffer(commands, words.buffer.get(), words.buffer.get(), 1, &answer);
    gpu.end(commands);
  }
  EXPECT_THAT(take_complaints(), HasSubstr("READ_AFTER_WRITE"));
}

TEST_F(Vulkan, IsListedAndOffersOnlyTheProbe) {
  EXPECT_THAT(reside_says({"devices"}).out,
              testing::ContainsRegex(device_id + " [^\n]*, probe only\n"));
  EXPECT_THAT(reside_says({"devices", "--json"}).out,
              testing::ContainsRegex("\"probe_only\".*\"" + device_id + "\""));
  for (const std::string& id : {std::string("Vulkan"), device_id})
    EXPECT_THAT(message_of([&] { reside::Device::open(id); }), HasSubstr("Only the probe"));
  const Finished probed = reside_says({"probe", "constants", "--device", "VULKAN", "--quick"});
  EXPECT_EQ(probed.status, 0) << probed.err;
  EXPECT_THAT(probed.out, HasSubstr("1063 with 6, 3 and true"));
}

TEST_F(Vulkan, SaysWhatIsWrongWithARequest) {
  const auto expect_refusal = [](const Finished& finished, const std::string& reason) {
    EXPECT_EQ(finished.status, 2);
    EXPECT_THAT(finished.err, HasSubstr(reason));
  };
  for (const char* id : {"vulkan:99", "vulkan:", "vulkan:-1", "vulkan:0:0"})
    expect_refusal(reside_says({"probe", "--device", id}), "Vulkan has vulkan:0, ");
  expect_refusal(reside_says({"probe", "tasks", "--device", "vulkan"}), "runs Reside programs");
  expect_refusal(reside_says({"probe", "sync", "spinMutex", "1", "2", "3", "--device", "vulkan"}),
                 "runs Reside programs");
  const std::string no_driver = "VK_DRIVER_FILES=/dev/null/none.json";
  expect_refusal(reside_says({"probe", "--device", "vulkan"}, no_driver), "no driver");
  const Finished listed = reside_says({"devices"}, no_driver);
  EXPECT_EQ(listed.status, 0);
  EXPECT_THAT(listed.out, HasSubstr("note: vulkan: "));
}

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  on_lavapipe = argc > 1 && std::string_view(argv[1]) == "lavapipe";
  for (const reside::ProbeDevice& device : list_vulkan_devices().devices) {
    if (device_id.empty() && device.name.starts_with("llvmpipe") == on_lavapipe)
      device_id = device.id;
  }
  if (device_id.empty()) {
    std::cout << (on_lavapipe ? "There is no lavapipe. It needs the Vulkan loader, and "
                                "scripts/install-lavapipe.\n"
                              : "Vulkan has no GPU here.\n");
    const char* required = std::getenv("RESIDE_REQUIRE_VULKAN");
    return on_lavapipe && required != nullptr && required == std::string_view("1") ? 1 : 77;
  }
  if (on_lavapipe) {
    setenv("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation", 1);
    setenv("VK_KHRONOS_VALIDATION_REPORT_FLAGS", "error,warn", 1);
    setenv("VK_KHRONOS_VALIDATION_VALIDATE_SYNC", "true", 1);
    setenv("VK_KHRONOS_VALIDATION_SYNCVAL_SHADER_ACCESSES_HEURISTIC", "true", 1);
  }
  return RUN_ALL_TESTS();
}
