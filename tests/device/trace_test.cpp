#include <elf.h>

#include <nlohmann/json.hpp>

#include "compile/build.hpp"
#include "task_support.hpp"

namespace {

using nlohmann::json;

class Traces : public OnTasks {
 protected:
  static reside::Mesh load_traced() {
    reside::Program traced = program();
    traced.debugging().trace = true;
    return load(traced);
  }

  static std::vector<json> events_of(const json& trace, unsigned node) {
    const json& all = trace["traceEvents"];
    const auto track =
        std::ranges::find(all, "node " + std::to_string(node),
                          [](const json& event) { return event["args"].value("name", ""); });
    std::vector<json> events;
    std::ranges::copy_if(all, std::back_inserter(events), [&](const json& event) {
      return event["ph"] == "X" && event["tid"] == (*track)["tid"];
    });
    return events;
  }

  static double end(const json& event) {
    return event["ts"].get<double>() + event["dur"].get<double>();
  }
};

TEST_P(Traces, CountEachNodesTasksAndBusyTime) {
  reside::Mesh mesh = load();
  for (int i = 0; i < 3; ++i) mesh.submit({.node = 2}, "where");
  mesh.submit("work", 5'000'000).wait();
  const reside::MeshActivity activity = mesh.activity();
  for (unsigned node = 0; node < nodes(); ++node)
    EXPECT_EQ(activity.nodes.at(node).tasks, node == 2 ? 4 : 1);
  EXPECT_GE(activity.nodes[0].busy,
            Seconds(5e-3));  // The task waits for that long on the same clock.
  EXPECT_THAT(message_of([&] { mesh.trace(); }), HasSubstr("debugging().trace"));
}

TEST_P(Traces, NestWaitsInRegionsInTasks) {
  reside::Mesh mesh = load_traced();
  mesh.submit("work", 20'000'000).wait();
  mesh.park();
  mesh.submit({.node = 1}, "where").wait();
  const json trace = json::parse(mesh.trace());
  EXPECT_EQ(trace["otherData"]["dropped_events"], 0);
  const std::vector<json> events = events_of(trace, 1);
  std::vector<std::string> names;
  for (const json& event : events) names.push_back(event["name"]);
  ASSERT_THAT(names,
              testing::ElementsAre("work", "a \"slow\" part", "wait in the grid barrier", "where"));
  for (const int inner : {1, 2}) {
    EXPECT_LE(events[inner - 1]["ts"], events[inner]["ts"]);
    EXPECT_LE(end(events[inner]), end(events[inner - 1]) + 1e-6);
  }
  EXPECT_EQ(events[3]["args"], json::parse(R"({"ticket": 2})"));
  EXPECT_GE(events[3]["ts"], end(events[0]) - 1e-6);
}

TEST_P(Traces, ShowWhereAFaultLeftEachNode) {
  reside::Mesh mesh = load_traced();
  EXPECT_EQ(end_of(mesh.submit({.deadline = Seconds(0.2)}, "fail", 0, 2)), "fault");
  const json last = events_of(json::parse(mesh.trace()), 1).back();
  EXPECT_EQ(last["args"]["unfinished"], true);
  EXPECT_EQ(last["args"]["line"], marked_line("tasks.cpp", "skipped barrier"));
}

TEST_P(Traces, CountWhatFindsNoRoom) {
  reside::Program program = inline_program(R"(
      RESIDE_TASK(mark)(reside::Node&) { for (int i = 0; i < 10'000; ++i) const reside::Region region("r"); })",
                                           "nodes = 64\nwarps = 1");
  program.debugging().trace = true;
  reside::Mesh mesh = device().load(program);
  mesh.submit("mark").wait();
  EXPECT_EQ(json::parse(mesh.trace())["otherData"]["dropped_events"], 10'001 - (1 << 19) / 64);
}

TEST_P(Traces, LeaveNoCodeWhenOff) {
  const auto image = [](const std::string& statement) {
    return reside::detail::build(inline_program("RESIDE_TASK(one)(reside::Node& node) { " +
                                                statement + " return node.sum(1); }"),
                                 {device().info().target}, {})
        .image;
  };
  const std::string marked = image("const reside::Region region(\"unheard of\");");
  EXPECT_EQ(marked.find("unheard of"), std::string::npos);
  // The rest of an image is line information.
  const auto loaded_bytes = [](const std::string& elf) {
    const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(elf.data());
    std::size_t bytes = 0;
    for (const Elf64_Shdr& section :
         std::span(reinterpret_cast<const Elf64_Shdr*>(&elf[header.e_shoff]), header.e_shnum)) {
      if ((section.sh_flags & SHF_ALLOC) != 0) bytes += section.sh_size;
    }
    return bytes;
  };
  EXPECT_EQ(loaded_bytes(marked), loaded_bytes(image("")));
}

TEST_P(Traces, AreWrittenByTheCommand) {
  const TemporaryFolder folder;
  const Finished finished =
      run_command({"reside", "run", "examples/sensors", "--device", GetParam(), "--task", "0:1",
                   "--json", "--trace", folder.path() / "trace.json"});
  // Either node may take the task: node 0 does if the mesh has parked since its init task.
  const json activity = json::parse(finished.out)["activity"];
  const unsigned taker = activity[0]["tasks"] == 1 ? 0 : 1;
  EXPECT_EQ(activity[taker]["tasks"], 1);
  EXPECT_EQ(activity[1 - taker]["tasks"], 0);
  const json trace = json::parse(reside::detail::read_file(folder.path() / "trace.json", 1 << 20));
  EXPECT_EQ(events_of(trace, 0).at(0)["name"], "init");
  EXPECT_EQ(events_of(trace, taker).at(1 - taker)["name"], "task");
}

DEVICE_SUITE(Traces);

}  // namespace
