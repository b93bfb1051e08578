#include <nlohmann/json.hpp>
#include <reside/sparse_matrix.hpp>

#include "support.hpp"

namespace {

class Mpirun : public OnEachDevice {
 protected:
  void SetUp() override {
    OnEachDevice::SetUp();
    if (!IsSkipped() && !fs::exists(command_.string() + "-mpi"))
      GTEST_SKIP() << "Reside was built without MPI";
  }

  /// Rank 0 has the test's device, and the others the CPU. `script` starts the last.
  Finished run(unsigned ranks, const std::vector<std::string>& options,
               const std::string& script = "exec \"$@\"") const {
    std::vector<std::string> words{"/usr/bin/env",        "timeout",        "200", "mpirun",
                                   "--allow-run-as-root", "--oversubscribe"};
    for (unsigned rank = 0; rank < ranks; ++rank) {
      words.insert(words.end(),
                   {"-n", "1", "sh", "-c", rank + 1 == ranks ? script : "exec \"$@\"", "sh",
                    command_, "--json", "--device", rank == 0 ? GetParam() : "cpu"});
      words.insert(words.end(), options.begin(), options.end());
      words.emplace_back(":");
    }
    words.pop_back();
    return reside::detail::run_process(words, folder_.path());
  }

  void expect_one_file(std::vector<std::string> options) const {
    options.insert(options.end(), {"--out", "x.mtx", "--nodes", "1"});
    std::string first;
    for (unsigned ranks = 1; ranks <= 4; ++ranks) {
      const Finished finished = run(ranks, options);
      ASSERT_EQ(finished.status, 0) << finished.err;
      EXPECT_EQ(nlohmann::json::parse(finished.out)["ranks"], ranks);
      const std::string x = reside::detail::read_file(folder_.path() / "x.mtx", 1 << 24);
      fs::remove(folder_.path() / "x.mtx");
      if (ranks == 1) first = x;
      EXPECT_TRUE(x == first) << options[0] << " on " << ranks;
    }
  }

  static std::string error_of(const Finished& finished, int status) {
    EXPECT_EQ(finished.status, status) << finished.err;
    return nlohmann::json::parse(finished.out).at("error");
  }

  const fs::path command_ = fs::read_symlink("/proc/self/exe").replace_filename("reside-cg");
  TemporaryFolder folder_;
};

TEST_P(Mpirun, WritesOneFileOnAnyRanks) {
  std::vector<double> b(81);
  for (unsigned i = 0; i < b.size(); ++i) b[i] = i % 5 / 3.0;
  reside::detail::write_file(folder_.path() / "b.mtx", reside::sparse::format_matrix_market(b));
  expect_one_file({"--poisson", "9", "--rhs", "b.mtx"});
}

TEST_P(Mpirun, WritesOneFileForEachPublicMatrix) {
  if (public_data().empty()) GTEST_SKIP() << "the public matrices are absent";
  for (const auto& entry : fs::directory_iterator(public_data() / "spd"))
    expect_one_file({entry.path()});
  expect_one_file({public_data() / "general/cage9.mtx"});
}

TEST_P(Mpirun, ReportsEachErrorOnce) {
  EXPECT_THAT(error_of(run(3, {"absent.mtx"}), 2), HasSubstr("absent.mtx"));
  EXPECT_THAT(error_of(run(3, {"--poisson", "9", "--out", "absent/x"}), 2), HasSubstr("absent/x"));
  EXPECT_THAT(error_of(run(3, {"--poisson", "9"}, "exec \"$@\" --method gmres"), 2),
              HasSubstr("all need the same"));
  EXPECT_THAT(error_of(run(3, {"--poisson", "9", "--max-iterations", "2", "--out", "x"}), 1),
              HasSubstr("no convergence"));
  EXPECT_TRUE(fs::exists(folder_.path() / "x"));
}

DEVICE_SUITE(Mpirun);

}  // namespace
