#include "compile/nvrtc.hpp"
#include "support.hpp"

namespace {

using reside::detail::NvrtcFacts;

const NvrtcFacts kNvrtc13{"thirteen", 13'000, {75, 80, 90, 120}};
const NvrtcFacts kNvrtc12{"twelve", 12'010, {70, 75, 80, 90}};

std::string chosen(const std::vector<NvrtcFacts>& found, const char* target, int driver) {
  const auto choice = reside::detail::choose_nvrtc(found, target, driver);
  return choice.nvrtc.name + " " + std::to_string(choice.architecture);
}

TEST(NvrtcChoice, IsTheFirstThatKnowsTheTargetAndSuitsTheDriver) {
  EXPECT_EQ(chosen({kNvrtc13, kNvrtc12}, "sm_90", 13'000), "thirteen 90");
  EXPECT_EQ(chosen({kNvrtc13, kNvrtc12}, "sm_90", 0), "thirteen 90");
  EXPECT_EQ(chosen({kNvrtc13, kNvrtc12}, "sm_70", 13'000), "twelve 70");
  EXPECT_EQ(chosen({kNvrtc13, kNvrtc12}, "sm_90", 12'000), "twelve 90");
  EXPECT_EQ(chosen({kNvrtc12, kNvrtc13}, "sm_120", 13'000), "thirteen 120");
}

TEST(NvrtcChoice, LeavesANewerGpuToTheDriver) {
  EXPECT_EQ(chosen({kNvrtc13, kNvrtc12}, "sm_120", 12'080), "twelve 90");
}

TEST(NvrtcChoice, SaysWhatEachLacks) {
  EXPECT_THAT(message_of([] { chosen({kNvrtc13, {"eleven", 11'080, {}}}, "sm_90", 12'040); }),
              AllOf(HasSubstr("thirteen is version 13.0, and is too new for the driver, which is "
                              "for CUDA 12.4"),
                    HasSubstr("eleven is version 11.8, and is older than 12.0")));
  for (const char* target : {"sm_70", "sm_", "sm_90x", "sm_99999999999"})
    EXPECT_THAT(message_of([&] { chosen({kNvrtc13}, target, 13'000); }), HasSubstr("knows sm_75"));
  EXPECT_THAT(message_of([] { chosen({kNvrtc12}, "sm_120", 0); }), HasSubstr("knows sm_70"));
}

}  // namespace
