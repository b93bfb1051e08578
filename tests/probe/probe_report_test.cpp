// Saved reports: their formats, the advice, comparing, and the command. All figures are made up.
#include <nlohmann/json.hpp>
#include <reside/probe.hpp>

#include "support.hpp"

namespace {

using nlohmann::json;
using reside::ProbeReport;
using reside::ProbeRow;
using reside::Workload;
using testing::Not;
using Exchange = Workload::Exchange;

constexpr std::uint64_t kMiB = 1 << 20;

ProbeRow timed(ProbeRow row, double median, double spread = 0) {
  if (row.unit.empty()) row.unit = "us";
  row.median = median;
  row.low = median - spread;
  row.high = median + spread;
  row.samples = 9;
  return row;
}

/// A step takes a fixed time, 1 us for each MiB streamed, and 2 us for each MiB of state unless
/// that stays on chip.
ProbeReport made_up() {
  ProbeReport report;
  report.device = {"cuda:0", "Made up", 100, 1024 * kMiB, 32 * kMiB, 8 * kMiB, 1100};
  const std::vector<std::tuple<const char*, const char*, double>> fixed{
      {"all", "stream", 4},          {"all", "graph", 2},       {"all", "graph_pdl", 1},
      {"all", "resident", 1.5},      {"sum", "stream", 4},      {"sum", "graph", 2},
      {"sum", "graph_pdl", 2},       {"sum", "resident", 1.96}, {"neighbours", "graph", 2},
      {"neighbours", "resident", 1}, {"host", "stream", 10},    {"host", "graph", 11},
      {"host", "tasks", 5}};
  for (const auto& [link, way, time] : fixed) {
    for (const auto& [bytes, state] :
         {std::pair{0U, 0U}, {4, 0}, {16, 0}, {0, 8}, {0, 16}, {8, 8}, {16, 16}}) {
      const bool on_chip = std::string_view(way) == "resident" && state <= 8;
      const ProbeRow row{
          "phases", "steps", link, way, {{"bytes", bytes * kMiB}, {"state_bytes", state * kMiB}}};
      report.rows.push_back(timed(row, time + bytes + (on_chip ? 0 : 2 * state)));
    }
  }
  return report;
}

double microseconds(const Workload& workload, std::size_t way) {
  return reside::advise(made_up(), workload).predictions.at(way).seconds.value() * 1e6;
}

TEST(ProbeAdvice, InterpolatesExtrapolatesAndAddsOneRoundTrip) {
  EXPECT_NEAR(microseconds({100, 3 * kMiB}, 2), 99 * 4 + 14, 1e-6);
  EXPECT_NEAR(microseconds({100, 64 * kMiB}, 0), 99 * 68 + 74, 1e-6);
  EXPECT_NEAR(microseconds({100, 6 * kMiB, 2 * kMiB}, 1), 99 * 12 + 21, 1e-6);
  EXPECT_NEAR(microseconds({100, 0, 4 * kMiB}, 3), 99 * 1.5 + 13, 1e-6);
  EXPECT_NEAR(microseconds({100, 0, 16 * kMiB}, 3), 99 * 33.5 + 37, 1e-6);
  EXPECT_NEAR(microseconds({100, kMiB, 0, Exchange::all, true}, 3), 100 * 6, 1e-6);
}

TEST(ProbeAdvice, RecommendsEachSideWhereItWins) {
  const ProbeReport report = made_up();
  EXPECT_THAT(reside::advise(report, {1000, kMiB}).text, HasSubstr("use a CUDA graph with"));
  EXPECT_EQ(reside::advise(report, {1000, 0, 4 * kMiB, Exchange::neighbours}).way, "resident");
  EXPECT_EQ(reside::advise(report, {1000, 0, 0, Exchange::all, true}).way, "resident");
  // Gains of 2% don't repay the work.
  EXPECT_EQ(reside::advise(report, {1000, 0, 0, Exchange::sum}).way, "graph");
  EXPECT_EQ(reside::advise(report, {1000, 1000 * kMiB}).way, "stream");
}

TEST(ProbeAdvice, SaysWhatIsMissing) {
  const auto absent = reside::advise(made_up(), {9, 0, 0, Exchange::neighbours}).predictions.at(0);
  EXPECT_FALSE(absent.seconds);
  EXPECT_THAT(absent.reason, HasSubstr("no steps"));
  EXPECT_THAT(message_of([] { reside::advise({}, {}); }), HasSubstr("section phases"));
  EXPECT_THAT(message_of([] { reside::advise(made_up(), {0}); }), HasSubstr("one step"));
  EXPECT_THAT(message_of([] { reside::advise(made_up(), {1, 1000 * kMiB, 25 * kMiB}); }),
              HasSubstr("doesn't fit in the device's 1 GiB"));
}

TEST(ProbeAdvice, NeedsNeitherTasksNorRoundTrips) {
  ProbeReport report = made_up();
  const auto resident = [&](bool host_in_loop) {
    return reside::advise(report, {100, kMiB, 0, Exchange::all, host_in_loop}).predictions.at(3);
  };
  std::erase_if(report.rows, [](const ProbeRow& row) { return row.way == "tasks"; });
  EXPECT_NEAR(resident(false).seconds.value() * 1e6, 99 * 2.5 + 12, 1e-6);
  EXPECT_FALSE(resident(true).seconds);
  std::erase_if(report.rows, [](const ProbeRow& row) { return row.name == "host"; });
  EXPECT_NEAR(resident(false).seconds.value() * 1e6, 100 * 2.5, 1e-6);
}

TEST(ProbeComparison, MarksOnlyChangesBeyondTheNoise) {
  using enum reside::ProbeChange::Kind;
  const auto row = [](const char* name, double median, double spread, const char* unit = "us") {
    return timed({.section = "tasks", .sweep = "latency", .name = name, .way = "", .unit = unit},
                 median, spread);
  };
  ProbeReport before;
  ProbeReport after;
  before.rows = {row("slower", 10, 0.1),      row("noisy", 10, 2),  row("close", 10, 0),
                 row("wider", 10, 0, "GB/s"), row("broken", 10, 0), row("gone", 10, 0)};
  after.rows = {row("slower", 12, 0.1),      row("noisy", 12, 2),  row("close", 10.2, 0),
                row("wider", 12, 0, "GB/s"), row("broken", 10, 0), row("new", 10, 0)};
  after.rows[4].status = ProbeRow::Status::failed;
  std::vector<reside::ProbeChange::Kind> kinds;
  for (const auto& change : compare(before, after)) kinds.push_back(change.kind);
  EXPECT_THAT(kinds, testing::ElementsAre(worse, same, same, better, worse, added, removed));
}

TEST(ProbeReports, ReadBackWithAnyLineEndsAndAByteOrderMark) {
  const std::string text = made_up().to_json();
  std::string windows = "\xef\xbb\xbf";
  for (const char letter : text) windows += letter == '\n' ? "\r\n" : std::string(1, letter);
  EXPECT_EQ(ProbeReport::from_json(windows).to_json(), text);
}

TEST(ProbeReports, NameWhatIsWrongWithThem) {
  const json good = json::parse(made_up().to_json());
  const auto refusal = [](const std::string& text) {
    return message_of([&] { ProbeReport::from_json(text); });
  };
  const std::vector<std::tuple<const char*, json, const char*>> changes{
      {"/format", "other", "not a report"},
      {"/version", 2, "format version 2"},
      {"/device", 1, "device must be an object"},
      {"/device/multiprocessors", -1, "device.multiprocessors must be a whole number"},
      {"/sections/other", json::array(), "sections.other must be a section"},
      {"/sections/phases/1/median", "fast", "sections.phases[1].median must be a number"},
      {"/sections/phases/1/median", 1e6, "between low and high"},
      {"/sections/phases/1/low", 0, "low must be a number from"},
      {"/sections/phases/1/unit", "s", "us or GB/s"},
      {"/sections/phases/1/status", "failed", "reason is missing"},
      {"/sections/phases/1", good["sections"]["phases"][0], "the only row"}};
  for (const auto& [place, value, words] : changes) {
    json bad = good;
    bad[json::json_pointer(place)] = value;
    EXPECT_THAT(refusal(bad.dump()), HasSubstr(words));
  }
  for (const std::string& text : {std::string(), good.dump().substr(0, 500), std::string("\xff")})
    EXPECT_THAT(refusal(text), HasSubstr("cut short, or is not JSON"));
  EXPECT_THAT(refusal("[]"), HasSubstr("not a report"));
  EXPECT_THAT(refusal(std::string(100'000, '[')), HasSubstr("nested too deeply"));
}

TEST(ProbeReports, KeepTextAsText) {
  const std::string text = "=<script>\"{}\",\x1b[2J\n";
  ProbeReport report = made_up();
  report.device.name = report.device.id = text;
  report.notes = {text};
  for (ProbeRow& row : report.rows) row.way += row.way == "graph" ? text : "";
  report.rows[0].status = ProbeRow::Status::failed;
  report.rows[0].reason = text;
  EXPECT_EQ(ProbeReport::from_json(report.to_json()).rows[0].reason, text);
  EXPECT_THAT(report.to_html(), AllOf(Not(HasSubstr("<script")), HasSubstr("&#60;script&#62;"),
                                      HasSubstr("<polyline"), Not(HasSubstr("nan"))));
  EXPECT_THAT(report.summary(), AllOf(Not(HasSubstr("\x1b")), HasSubstr("=<script>")));
  const std::string csv = report.to_csv();
  EXPECT_EQ(std::ranges::count(csv, '\n'), std::ssize(report.rows) + 1);
  EXPECT_THAT(csv,
              HasSubstr("\n\"'=<script>\"\"{}\"\", [2J \",phases,steps,all,stream,4194304,0,"));
}

class ProbeCommand : public testing::Test {
 protected:
  ProbeCommand() { reside::detail::write_file(saved_, made_up().to_json()); }

  static Finished run(std::vector<std::string> words) {
    words.insert(words.begin(), {"reside", "probe"});
    words.emplace_back("--json");
    return run_command(words);
  }

  TemporaryFolder folder_;
  std::string saved_ = folder_.path() / "saved report.json";
};

TEST_F(ProbeCommand, MeasuresOnePrimitiveAndWritesEachFormat) {
  const std::string base = folder_.path() / "out";
  const Finished finished =
      run({"sync", "faMutex", "2", "5", "4", "--device", "cpu", "--memory", "16MiB", "--out", base,
           "--csv", base + ".csv", "--html", base + ".html"});
  ASSERT_EQ(finished.status, 0) << finished.err;
  const json report = json::parse(finished.out);
  EXPECT_EQ(report["sections"]["sync"][0]["settings"],
            json::parse(R"({"blocks": 5, "iterations": 4, "loads_stores": 2, "threads": 32})"));
  EXPECT_EQ(json::parse(reside::detail::read_file(base, kMiB)), report);
  for (const char* ending : {".csv", ".html"})
    EXPECT_THAT(reside::detail::read_file(base + ending, kMiB), HasSubstr("ticket_mutex"));
}

TEST_F(ProbeCommand, AdvisesAndComparesFromSavedReports) {
  const json advice = json::parse(
      run({"advise", "--report", saved_, "--steps", "100", "--bytes-per-step", "3MiB"}).out);
  EXPECT_EQ(advice["recommendation"], "graph_pdl");
  EXPECT_NEAR(advice["predictions"][2]["seconds"].get<double>(), 410e-6, 1e-12);

  ProbeReport slower = made_up();
  slower.rows[3] = timed(slower.rows[3], 99);
  slower.notes = {"Memory is short."};
  const std::string other = folder_.path() / "slower.json";
  reside::detail::write_file(other, slower.to_json());
  const json counts = json::parse(run({"compare", saved_, other}).out)["counts"];
  EXPECT_EQ(counts["worse"], 1);
  EXPECT_EQ(counts["same"], slower.rows.size() - 1);
  EXPECT_THAT(run_command({"reside", "probe", "advise", "--report", other, "--steps", "1",
                           "--bytes-per-step", "1"})
                  .out,
              HasSubstr("Memory is short."));
}

TEST_F(ProbeCommand, RefusesBadInputWithStatusTwo) {
  const std::vector<std::pair<std::vector<std::string>, const char*>> cases{
      {{"bandwith"}, "no section"},
      {{"sync", "spinMutx", "1", "2", "3"}, "nearest primitive is spinMutex"},
      {{"sync", "spinMutex", "1", "2"}, "LOADS_STORES BLOCKS ITERATIONS"},
      {{"sync", "spinMutex", "1", "0", "3"}, "blocks must be 1 to"},
      {{"sync", "cuda_grid_sync", "1", "2", "3", "--device", "cpu", "--quick"}, "NVIDIA GPU"},
      {{"--memory", "1MiB"}, "16 MiB"},
      {{"--phase-bytes", "17"}, "multiple of 16"},
      {{"--phase-bytes", "nan"}, "number of bytes"},
      {{"--report", saved_, "--html", saved_}, "named twice"},
      {{"--report", saved_, "--quick"}, "measures nothing"},
      {{"--csv", folder_.path() / "absent/out.csv"}, "absent"},
      {{"advise", "--steps", "0", "--bytes-per-step", "1"}, "1 or more"},
      {{"advise", "--steps", "1", "--bytes-per-step", "1", "--exchange", "some"}, "neighbours"},
      {{"compare", saved_, "README.md"}, "cannot use README.md"}};
  for (const auto& [words, said] : cases) {
    const Finished finished = run(words);
    EXPECT_EQ(finished.status, 2) << said;
    EXPECT_THAT(json::parse(finished.out).value("error", ""), HasSubstr(said));
  }
}

}  // namespace
