// What hipRTC makes of the library. The sequences are those of "Memory Model" in LLVM's User Guide
// for the AMDGPU Backend.
#include "disassembly.hpp"
#include "hip_support.hpp"

namespace {

using Patterns = Function::Patterns;

constexpr const char* kWait = "vmcnt(0)";
constexpr const char* kDataWrite = "offset:1092";
constexpr const char* kDataRead = "offset:1228";
constexpr const char* kWrites = "global_store|global_atomic";

/// The instructions between a write and the flag that publishes it, and between the read of a flag
/// and any later one. `coherent` marks a load that bypasses the caches.
struct Fences {
  Patterns release;
  Patterns acquire;
  std::string coherent;
};

struct Model {
  std::string target;
  Patterns barrier_before;
  Patterns barrier_after;
  Fences device;
  Fences system;
};

void PrintTo(const Model& model, std::ostream* out) { *out << model.target; }

const std::vector<Model>& models() {
  static const std::vector<Model> all{
      {"gfx90a",
       {kWait, "s_barrier"},
       {"s_barrier"},
       {{}, {kWait, "buffer_wbinvl1_vol"}, " glc"},
       {{"buffer_wbl2", kWait}, {kWait, "buffer_invl2", "buffer_wbinvl1_vol"}, " glc"}},
      {"gfx942",
       {kWait, "s_barrier"},
       {"s_barrier"},
       {{"buffer_wbl2 sc1", kWait}, {kWait, "buffer_inv sc1"}, " sc1"},
       {{"buffer_wbl2 sc0 sc1", kWait}, {kWait, "buffer_inv sc0 sc1"}, " sc0 sc1"}},
      {"gfx1100",
       {"s_waitcnt_vscnt null, 0x0", "s_barrier"},
       {"s_barrier", "buffer_gl0_inv"},
       {{}, {kWait, "buffer_gl1_inv", "buffer_gl0_inv"}, " glc"},
       {{}, {kWait, "buffer_gl1_inv", "buffer_gl0_inv"}, " glc"}}};
  return all;
}

std::size_t only(const Function& function, const char* pattern) {
  const Function::Places found = function.find(pattern);
  if (found.size() != 1) throw std::runtime_error(fmt::format("{} of {}", found.size(), pattern));
  return *found.begin();
}

class AmdCode : public WithHiprtc, public testing::WithParamInterface<Model> {
 protected:
  void SetUp() override {
    if (Disassembly::objdump().empty()) return lack("llvm-objdump-22 is not on PATH");
    WithHiprtc::SetUp();
  }

  static const Model& model() { return GetParam(); }

  static Disassembly primitives(const std::function<void(reside::Program&)>& change = {}) {
    reside::Program program = reside::Program::open(repository() / "tests/hip/program");
    if (change) change(program);
    return {program, model().target};
  }

  /// Without a write-back, a release is the wait for earlier stores, which a barrier also has.
  static Patterns release_of(const Fences& fences, bool after_barrier) {
    Patterns steps = after_barrier ? model().barrier_before : Patterns{};
    steps.insert(steps.end(), fences.release.begin(), fences.release.end());
    return steps.empty() ? Patterns{model().barrier_before[0]} : steps;
  }

  /// How many writes some path reaches from the data's without a release.
  static long early_writes(const Function& function, const Patterns& release) {
    const std::size_t data = only(function, kDataWrite);
    EXPECT_TRUE(function.leads_to(data, kWrites));
    const Function::Places writes = function.find(kWrites);
    return std::ranges::count_if(function.reach(data, release),
                                 [&](std::size_t at) { return at != data && writes.contains(at); });
  }

  static std::size_t writes_behind_no_write_back(const Function& function) {
    Function::Places writes = function.find(kWrites);
    writes.erase(only(function, kDataWrite));
    for (const std::size_t write_back : function.find(model().device.release[0])) {
      for (const std::size_t at : function.reach(write_back, {kWrites, kWrites})) writes.erase(at);
    }
    return writes.size();
  }

  /// How many coherent reads in a loop lead to the data's, and do so only through an acquire.
  static long acquiring_polls(const Function& function, const Fences& fences) {
    const Function::Places loads = function.find("global_load");
    EXPECT_TRUE(loads.contains(only(function, kDataRead))) << "it may use the scalar cache";
    Function::Places reads = function.find("global_atomic");
    for (const std::size_t at : function.find(fences.coherent)) {
      if (loads.contains(at)) reads.insert(at);
    }
    return std::ranges::count_if(reads, [&](std::size_t at) {
      return function.reach(at).contains(at) && function.leads_to(at, kDataRead) &&
             !function.leads_to(at, std::string("branch|") + kDataRead, fences.acquire);
    });
  }

  /// What must hold for any program.
  static void expect_sound(const Disassembly& code) {
    EXPECT_THAT(code.shared_bytes, AllOf(testing::Gt(2048), testing::Le(10240)));
    for (const auto& [name, function] : code.functions) {
      for (const std::size_t at : function.find("buffer_wbl2"))
        EXPECT_FALSE(
            function.leads_to(at, "global_store|global_atomic|flat_store|flat_atomic", {kWait}))
            << name;
    }
    const Function& kernel = code.functions.at("reside_kernel");
    for (const Patterns& fence : {model().system.release, model().system.acquire}) {
      for (const std::string& step : fence) EXPECT_FALSE(kernel.find(step).empty()) << step;
    }
  }
};

TEST_P(AmdCode, EveryExampleCompiles) {
  int count = 0;
  for (const fs::path& folder : shipped_programs()) {
    SCOPED_TRACE(folder);
    const reside::Program program = reside::Program::open(folder);
    const Disassembly code(program, model().target);
    expect_sound(code);
    EXPECT_FALSE(program.build(model().target).tasks.empty());
    EXPECT_EQ(code.float32_subnormals, program.manifest().source.ends_with(".c") ? 0 : 3);
    EXPECT_EQ(code.float64_subnormals, 3);
    ++count;
  }
  EXPECT_GE(count, 7);
}

TEST_P(AmdCode, BarriersReleaseAndAcquire) {
  const Disassembly code = primitives();
  const Function& node = code.functions.at("node_sync");
  EXPECT_TRUE(node.leads_to(only(node, kDataWrite), kDataRead));
  for (const Patterns& steps : {model().barrier_before, model().barrier_after})
    EXPECT_FALSE(node.leads_to(only(node, kDataWrite), kDataRead, steps));

  for (const auto& [name, polls] : std::map<std::string, int>{{"grid_sync", 1},
                                                              {"flat_barrier", 1},
                                                              {"sense_barrier", 1},
                                                              {"atomic_tree_barrier", 2},
                                                              {"flag_tree_barrier", 2},
                                                              {"event", 1}}) {
    const Function& function = code.functions.at(name);
    if (name == "flag_tree_barrier" && !model().device.release.empty()) {
      // Its two ways up share one store, behind an if and an else that each write back, so the
      // branches alone allow a path through neither. A parent lowers a flag with no release.
      EXPECT_EQ(early_writes(function, model().barrier_before), 0);
      EXPECT_EQ(writes_behind_no_write_back(function), 1);
    } else {
      EXPECT_EQ(early_writes(function, release_of(model().device, true)), 0) << name;
    }
    EXPECT_GE(acquiring_polls(function, model().device), polls) << name;
    // The polling warp lets the others go only after its acquire.
    for (const std::size_t at : function.find(model().device.acquire[1]))
      EXPECT_FALSE(function.leads_to(at, kDataRead, model().barrier_after)) << name;
  }
}

TEST_P(AmdCode, LocksReleaseAndAcquireWithinEachLanesTurn) {
  const Disassembly code = primitives();
  for (const char* name : {"mutex", "spin_mutex", "backoff_mutex", "ticket_mutex", "queue_mutex",
                           "spin_writer", "backoff_reader"}) {
    const Function& function = code.functions.at(name);
    EXPECT_EQ(early_writes(function, release_of(model().device, false)), 0) << name;
    EXPECT_GE(acquiring_polls(function, model().device), 1) << name;
    EXPECT_TRUE(function.leads_to(only(function, kDataWrite), kDataRead)) << name;
  }
  // A Guard has no such loop: all lanes would have to hold the lock before any went on.
  const Function& guarded = code.functions.at("guarded");
  EXPECT_FALSE(guarded.leads_to(only(guarded, kDataWrite), kDataWrite));
}

TEST_P(AmdCode, ChannelsReleaseAndAcquireUnlessRelaxed) {
  const Disassembly code = primitives();
  for (const auto& [name, ordered] : {std::pair("channel", 1), {"relaxed_channel", 0}}) {
    const Function& function = code.functions.at(name);
    EXPECT_EQ(early_writes(function, release_of(model().device, false)), 1 - ordered) << name;
    EXPECT_EQ(acquiring_polls(function, model().device), ordered) << name;
  }
}

TEST_P(AmdCode, SumsPassABarrierUnlessRelaxed) {
  const Disassembly code = primitives();
  // The sum's own words are 64 bits wide and relaxed. The barrier's counters have 32.
  const char* const arrivals = "global_atomic_add |global_atomic_add_u32 ";
  const Function& ordered = code.functions.at("grid_sum");
  const std::size_t data = only(ordered, kDataWrite);
  EXPECT_TRUE(ordered.leads_to(data, arrivals));
  EXPECT_FALSE(ordered.leads_to(data, arrivals, release_of(model().device, true)));
  EXPECT_GE(acquiring_polls(ordered, model().device), 1);
  for (const std::size_t at : ordered.find(model().device.acquire[1]))
    EXPECT_FALSE(ordered.leads_to(at, kDataRead, model().barrier_after));

  const Function& relaxed = code.functions.at("relaxed_sum");
  EXPECT_FALSE(relaxed.leads_to(only(relaxed, kDataWrite), arrivals));
  EXPECT_EQ(acquiring_polls(relaxed, model().device), 0);
}

TEST_P(AmdCode, TheHostIsReachedAtSystemScope) {
  const Disassembly code = primitives();
  const Function& function = code.functions.at("host_handover");
  EXPECT_EQ(early_writes(function, release_of(model().system, false)), 0);
  EXPECT_EQ(acquiring_polls(function, model().system), 1);
}

TEST_P(AmdCode, PlantedMissingFencesAreCaught) {
  const Disassembly code = primitives();
  const auto verdict = [&](const char* name) {
    const Function& function = code.functions.at(name);
    return std::pair(early_writes(function, release_of(model().device, false)),
                     acquiring_polls(function, model().device));
  };
  EXPECT_THAT(verdict("sound_handshake"), testing::Pair(0, 1));
  EXPECT_THAT(verdict("planted_no_release"), testing::Pair(1, 1));
  EXPECT_THAT(verdict("planted_no_acquire"), testing::Pair(0, 0));
  EXPECT_THAT(verdict("atomic_ref"), testing::Pair(0, 1));
  EXPECT_THAT(verdict("relaxed_atomic_ref"), testing::Pair(testing::Gt(0), 0));
}

TEST_P(AmdCode, ALaneThatFaultsEndsItsWaveWithoutWaitingForALoop) {
  const Disassembly code = primitives();
  const Function& loop = code.functions.at("faults_in_loop");
  EXPECT_FALSE(loop.find("s_swappc").empty());
  for (const std::size_t call : loop.find("s_swappc")) {
    EXPECT_TRUE(loop.leads_to(call, kDataRead)) << "the call lies behind the loop";
    EXPECT_FALSE(loop.leads_to(call, kDataRead, {"s_endpgm"}));
  }
}

TEST_P(AmdCode, ArithmeticIsNotFusedOrApproximated) {
  const Disassembly code = primitives();
  const Function& sum = code.functions.at("product_and_sum");
  EXPECT_TRUE(sum.leads_to(only(sum, "v_mul_f32"), "v_add_f32"));
  EXPECT_EQ(code.functions.at("quotient").find("v_div_fixup_f32").size(), 1);
}

TEST_P(AmdCode, TheWidestNodeFitsWithEveryPrimitiveAndItsTrace) {
  const Disassembly code = primitives([](reside::Program& program) {
    program.manifest().warps = 32;
    program.manifest().constants["the_rest"] = true;
    program.debugging().trace = true;
  });
  expect_sound(code);
  // Its waves must fit on the four SIMDs of one multiprocessor.
  EXPECT_LE(code.vector_registers, model().target == "gfx1100" ? 192 : 128);
}

INSTANTIATE_TEST_SUITE_P(For, AmdCode, testing::ValuesIn(models()),
                         [](const auto& each) { return each.param.target; });

using Hiprtc = WithHiprtc;

TEST_F(Hiprtc, TakesTheCDialect) {
  for (const char* name : {"c_dialect.c", "c_pointers.c", "c_pipes.c"})
    EXPECT_EQ(test_program(name, 1, 1).build("gfx942").tasks.size(), 1);
}

TEST_F(Hiprtc, TakesPrintf) {
  const auto program = inline_program(R"(RESIDE_TASK(say)(reside::Node&) { printf("%d", 1); })");
  EXPECT_EQ(program.build("gfx1100").tasks.size(), 1);
}

TEST_F(Hiprtc, NamesTheLineOfAnError) {
  EXPECT_THAT(message_of<reside::CompileError>(
                  [] { inline_program("\n\nint broken() { return absent; }").build("gfx90a"); }),
              AllOf(HasSubstr("does not compile for gfx90a"), HasSubstr("program.cpp:3")));
}

TEST(AmdTargets, AreRefusedWithTheCause) {
  EXPECT_THAT(message_of([] { inline_program("").build("gfx906"); }),
              HasSubstr("can't compile for gfx906. Its AMD targets are gfx90a, gfx942, gfx1100."));
  const Finished finished = run_command(
      {"RESIDE_HIPRTC=/nowhere", "reside", "build", "examples/hello", "--target", "gfx942"});
  EXPECT_EQ(finished.status, 2);
  EXPECT_THAT(finished.err, AllOf(HasSubstr("/nowhere"), HasSubstr("Correct RESIDE_HIPRTC")));
}

}  // namespace
