// A process that is about to run tests becomes mpirun, which starts it again four times.
#include <unistd.h>

#include "ranks/on_ranks.hpp"

namespace {

class UnderMpi : public testing::Environment {
  void SetUp() override {
    if (std::getenv("OMPI_COMM_WORLD_SIZE") == nullptr) {
      std::vector<std::string> words = testing::internal::GetArgvs();
      words.insert(words.begin(), {"mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to",
                                   "none", "-n", "4"});
      std::vector<char*> arguments(words.size() + 1);
      std::ranges::transform(words, arguments.begin(),
                             [](std::string& word) { return word.data(); });
      execvp("mpirun", arguments.data());
      FAIL() << "there is no mpirun";
    }
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  }

  void TearDown() override { MPI_Finalize(); }
};

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): GoogleTest's own way.
const testing::Environment* const kUnderMpi = testing::AddGlobalTestEnvironment(new UnderMpi);

}  // namespace
