#include <regex>
#include <reside/image.hpp>

#include "other_compiler.hpp"

#ifdef __x86_64__
namespace {

/// The instructions of each loop in the solver's whole-warp regions, for a five-point matrix.
std::vector<std::string> region_loops(const std::string& objdump) {
  const TemporaryFolder folder;
  const reside::Image image = reside::compile_program(
      reside::Device::open("cpu"), reside::Program::open(repository() / "src/sparse/program"),
      {{"widest", 1}, {"long_rows", false}});
  reside::detail::write_file(folder.path() / "cg.so", image.bytes);
  const std::string listing =
      reside::detail::run_process({objdump, "-d", "--no-show-raw-insn", "cg.so"}, folder.path())
          .out;
  const std::regex jump(R"(\s*([0-9a-f]+):\s+j\w+\s+([0-9a-f]+) )");
  std::vector<std::string> loops;
  std::string function;
  bool in_region = false;
  for (const std::string_view line : reside::detail::split(listing, '\n')) {
    if (line.ends_with(">:")) {
      in_region = line.find("5lanes4lead") != std::string_view::npos;
      function.clear();
    }
    if (!in_region) continue;
    const std::string instruction(line.substr(0, line.find('<')));
    function += instruction + '\n';
    std::smatch match;
    if (!std::regex_match(instruction, match, jump)) continue;
    const std::size_t target = function.find(" " + match.str(2) + ":");
    if (target != std::string::npos) loops.push_back(function.substr(target));
  }
  return loops;
}

TEST(SolverOnTheCpu, HasInnerLoopsInTheWidestVectorInstructions) {
  const auto objdump = reside::detail::find_executable("objdump");
  if (!objdump) GTEST_SKIP() << "objdump is absent";
  if (!__builtin_cpu_supports("avx2")) GTEST_SKIP() << "the processor has no AVX2";
  const bool wide = __builtin_cpu_supports("avx512dq") != 0;
  const auto most_fmas = [&](const char* command, const std::string& registers) {
    const OtherCompiler other(command);
    const std::regex fma(R"(vfmadd231pd\s+%)" + registers);
    std::ptrdiff_t most = 0;
    for (const std::string& loop : region_loops(*objdump))
      most = std::max(most, std::distance(std::sregex_iterator(loop.begin(), loop.end(), fma), {}));
    return most;
  };
  // Three of a slice's five lines take an fma, in each of 32 lanes.
  EXPECT_GE(most_fmas("c++", wide ? "zmm" : "ymm"), 3 * 32 / (wide ? 8 : 4));
  EXPECT_EQ(most_fmas("c++ -DRESIDE_LANE_BY_LANE", ""), 0);
}

}  // namespace
#endif
