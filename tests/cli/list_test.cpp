// Nested lists in --task, for MdSpans and structs.
#include <nlohmann/json.hpp>

#include "support.hpp"

namespace {
namespace list_test {

class Lists : public OnEachDevice {
 protected:
  Finished run(const std::string& task, bool json = true) {
    const fs::path programs = repository() / "tests/programs";
    for (const char* name : {"arrays.cpp", "structs.hpp"})
      fs::copy_file(programs / name, folder_.path() / name, fs::copy_options::skip_existing);
    reside::detail::write_file(folder_.path() / "program.toml",
                               "source = 'arrays.cpp'\nnodes = 3\nwarps = 1\nshared_bytes = 96");
    std::vector<std::string> words{"reside", "run",      folder_.path(), "--task",
                                   task,     "--device", GetParam()};
    if (json) words.emplace_back("--json");
    return run_command(words);
  }

  std::string buffers_after(const std::string& task) {
    const Finished finished = run(task);
    if (finished.status != 0) return finished.err;
    return nlohmann::json::parse(finished.out)["tasks"][0]["buffers"].dump();
  }

  TemporaryFolder folder_;
};

TEST_P(Lists, NestForAxesAndStructs) {
  EXPECT_EQ(buffers_after("fold:[[1,2*2],[0*3]*2],1"), "[[[4,7,7],[1,1,1],[1,1,1]]]");
  EXPECT_EQ(buffers_after("fold:[],1"), "[[]]");
  EXPECT_EQ(buffers_after("react:[[[1,2],[3,4]]],[10,2]"), "[[[[12.0,2.0],[14.0,6.0]]]]");
  EXPECT_EQ(buffers_after("count_modes:[1,2]"), "[[1,2]]");
  EXPECT_THAT(run("weigh:[[0.5,4],[1,-1]]", false).out,
              AllOf(HasSubstr("weigh = 1.0"), HasSubstr("argument 1 = [[0.5, 4], [1.0, -1]]")));
  EXPECT_THAT(run("fold:[[0*15]*3],0", false).out, HasSubstr("0], [0, and 14 more], and 1 more]"));
}

TEST_P(Lists, MustFit) {
  EXPECT_THAT(buffers_after("fold:[[1,2],[3]],1"), HasSubstr("the same shape"));
  EXPECT_THAT(buffers_after("fold:[[0*9999]*9999],1"), HasSubstr("at most 16777216"));
  EXPECT_THAT(buffers_after("fold:[1,2],1"), HasSubstr("has 1 axis, and must have 2"));
  EXPECT_THAT(buffers_after("weigh:[[1,0.5]]"), HasSubstr("i32 can't hold the element 0.5"));
  EXPECT_THAT(buffers_after("weigh:[1,2,3]"), HasSubstr("its 2 numbers, and this has 3"));
  EXPECT_THAT(buffers_after("react:[[[1,2]]],[]"), HasSubstr("its 2 numbers, and this has 0"));
}

DEVICE_SUITE(Lists);

}  // namespace list_test
}  // namespace
