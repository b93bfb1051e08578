#include <reside/check.hpp>

#include "other_compiler.hpp"
#include "reference.hpp"
#include "support/text.hpp"

namespace {

constexpr unsigned kGridThreads = 2 * 2 * 32;

reside::Program whole_warp_program() { return test_program("whole_warp", 2, 2); }

/// None is 0, and the floats' sums depend on their order.
template <class T>
std::vector<T> nonzero_values(std::size_t count = kGridThreads + 1) {
  std::mt19937_64 random(sizeof(T));
  std::vector<T> values(count);
  for (T& value : values) {
    if constexpr (std::is_floating_point_v<T>) {
      value = std::ldexp(std::normal_distribution<T>()(random), static_cast<int>(random() % 9));
    } else {
      value = static_cast<T>(static_cast<std::int32_t>(random()) >> random() % 32 | 2);
    }
  }
  values[5] = values[4];
  return values;
}

std::vector<std::uint64_t> expect_plain_bits(const reside::Device& device, reside::Mesh& mesh) {
  auto out = device.allocate<std::uint64_t>(std::size_t{100} * 3 * kGridThreads);
  const reside::Ticket ticket = mesh.submit(
      "compare", device.upload(nonzero_values<float>()), device.upload(nonzero_values<double>()),
      device.upload(nonzero_values<unsigned>()), device.upload(nonzero_values<std::int64_t>()),
      device.allocate<std::uint64_t>(33 * kGridThreads / 32), out);
  const std::size_t rows = ticket.wait().as<unsigned>();
  EXPECT_EQ(rows, 80);
  const std::vector<std::uint64_t> words = out.download();
  for (std::size_t row = 0; row < rows; ++row) {
    const auto part = [&](std::size_t k) {
      const auto first = words.begin() + static_cast<std::ptrdiff_t>((3 * row + k) * kGridThreads);
      return std::vector(first, first + kGridThreads);
    };
    EXPECT_EQ(part(1), part(2)) << "row " << row << ", at line " << part(0)[0];
  }
  return words;
}

void expect_plain_sums(const reside::Device& device, reside::Mesh& mesh) {
  constexpr std::size_t kTerms = std::size_t{9} * 32;
  std::vector<std::vector<double>> cases{std::vector(kTerms, -0.0), std::vector(kTerms, 0.0)};
  for (const int spread : {0, 5, 12, 120}) {  // The wider ones spill from the sum's window.
    cases.push_back(nonzero_values<double>(kTerms));
    for (std::size_t i = 0; i < kTerms; ++i)
      cases.back()[i] = std::ldexp(cases.back()[i], -spread * static_cast<int>(i / 32));
  }
  // Whole numbers that end below the window's start, and that remain when the rest cancels.
  for (int exponent = -120; exponent > -200; exponent -= 8) {
    cases.push_back(nonzero_values<double>(kTerms));
    cases.emplace_back(kTerms, 0.0);
    cases.back()[32] = std::ldexp(6, exponent);
  }
  for (const double odd : {1e308, 5e-324, HUGE_VAL, -std::nan("7")}) {
    cases.push_back(nonzero_values<double>(kTerms));
    cases.back()[1] = cases.back()[40] = odd;
  }
  auto out = device.allocate<double>(15);
  for (std::size_t i = 0; i < cases.size(); ++i) {
    mesh.submit("add_up", device.upload(cases[i]), out).wait();
    const auto sums = bits_of(out.download());
    for (std::size_t k = 5; k < sums.size(); ++k) EXPECT_EQ(sums[k], sums[k % 5]) << i << " " << k;
  }
}

void expect_nothing_fused(const reside::Device& device, reside::Mesh& mesh) {
  const std::vector<double> a = nonzero_values<double>(64);
  const auto product = [&](std::size_t i, std::size_t k) {
    const volatile double rounded = a[i] * a[32 + k];
    return double{rounded};
  };
  std::vector<double> expected;
  for (std::size_t i = 0; i < 32; i += 2) {
    expected.push_back(product(i, i) - product(i + 1, i + 1));
    expected.push_back(product(i, i + 1) + product(i + 1, i));
  }
  auto out = device.allocate<double>(32);
  mesh.submit("multiply", device.upload(a), out).wait();
  EXPECT_EQ(bits_of(out.download()), bits_of(expected));
}

std::vector<std::uint64_t> expect_plain_results(const reside::Device& device) {
  reside::Mesh mesh = device.load(whole_warp_program());
  expect_plain_sums(device, mesh);
  expect_nothing_fused(device, mesh);
  return expect_plain_bits(device, mesh);
}

class WholeWarps : public OnEachDevice {
 protected:
  static reside::Program mistakes() { return test_program("whole_warp_mistakes", 1, 1); }
  static unsigned line(const char* mark) { return marked_line("whole_warp_mistakes.cpp", mark); }

  template <class... Arguments>
  static std::string fault_of(const char* task, const Arguments&... arguments) {
    reside::Mesh mesh = device().load(mistakes(), {}, reside::Seconds(0.3));
    return message_of<reside::Fault>([&] { mesh.submit(task, arguments...).wait(); });
  }

  static auto at(const char* mark) { return HasSubstr(fmt::format(".cpp:{}\n", line(mark))); }
};

TEST_P(WholeWarps, HaveTheBitsOfPlainCode) {
  const std::vector<std::uint64_t> found = expect_plain_results(device());
  if (on_gpu()) {
    EXPECT_TRUE(found == expect_plain_results(reside::Device::open("cpu")));
  }
}

#ifdef __x86_64__
TEST(WholeWarpForms, HaveTheSameBits) {
  const reside::Device cpu = reside::Device::open("cpu");
  const std::vector<std::uint64_t> expected = expect_plain_results(cpu);
  for (const char* command :
       {"c++ -mno-avx512f", "c++ -mno-avx", "c++ -DRESIDE_LANE_BY_LANE", "clang++"}) {
    SCOPED_TRACE(command);
    const OtherCompiler other(command);
    EXPECT_TRUE(!other.exists() || expect_plain_results(cpu) == expected);
  }
}
#endif

TEST_P(WholeWarps, NameTheLineOfAFault) {
  const auto data = device().allocate<float>(40);
  EXPECT_THAT(fault_of("reach", data, 9, 0, 1), AllOf(at("load"), HasSubstr("index 40,")));
  EXPECT_THAT(fault_of("reach", data, -1, 0, 1), AllOf(at("load"), HasSubstr("index -1,")));
  EXPECT_THAT(fault_of("reach", data, 8, 9, 1), AllOf(at("store"), HasSubstr("index 40,")));
  EXPECT_THAT(fault_of("reach", data, 8, 30, -1), AllOf(at("store"), HasSubstr("index -1,")));
  EXPECT_THAT(fault_of("reach", data, 8, 8, 1), HasSubstr("nothing was thrown"));
  EXPECT_THAT(fault_of("width"), AllOf(at("width"), HasSubstr("the width 3")));
  EXPECT_THAT(fault_of("partial"), AllOf(at("partial"), HasSubstr("incomplete")));
  if (on_amd()) return;
  EXPECT_THAT(fault_of("spin", data), AllOf(at("spin"), HasSubstr("in the loop")));
}

TEST_P(WholeWarps, HaveTheirMistakesFoundOnTheCpu) {
  if (on_gpu()) GTEST_SKIP() << "a GPU runs each lane, so these work there";
  EXPECT_THAT(fault_of("ordinary"), AllOf(HasSubstr("in another collective"),
                                          HasSubstr(fmt::format("{}", line("ordinary"))),
                                          HasSubstr(fmt::format("{}", line("region")))));
  const auto finding = [](const char* task, auto way) {
    const auto run = [&](reside::Trial& trial) {
      trial.run(task, trial.device().allocate<float>(40), way);
    };
    const reside::CheckReport report = reside::check(mistakes(), run, {"cpu", 2, 1, {}});
    return report.finding ? report.finding->message : "none";
  };
  for (const auto& [way, mark] : {std::pair(0, "value"), {1, "index"}, {2, "pointer"}})
    EXPECT_THAT(finding("captured", way), AllOf(at(mark), HasSubstr("the same in all lanes")));
  EXPECT_THAT(finding("shift", false), HasSubstr("race"));
  EXPECT_EQ(finding("shift", true), "none");
}

TEST(WholeWarpForms, RefuseToTreatLanesAsOne) {
  const auto source = [](const char* statement) {
    return inline_program(fmt::format(
        "#include <reside/device/whole_warp.hpp>\nRESIDE_TASK(t)(reside::Node& node) {{ "
        "reside::whole_warp(node.warp(), [](reside::WholeWarp lanes) {{ {} }}); }}",
        statement));
  };
  for (const auto& [statement, complaint] :
       {std::pair("if (lanes.lane() < 3) return;", "bool"), {"return lanes.lane();", "outside"}}) {
    EXPECT_THAT(message_of([&] { reside::Device::open("cpu").load(source(statement)); }),
                AllOf(HasSubstr("does not compile"), HasSubstr(complaint)));
  }
}

DEVICE_SUITE(WholeWarps);

}  // namespace
