#include <reside/mpi.hpp>
#include <thread>

#include "cli/launch.hpp"

namespace reside::cli {

std::optional<Communicator> join_ranks(char** /*argv*/) {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  return mpi::communicator(MPI_COMM_WORLD);
}

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows MPI_Wait, and not MPI_Test.
void leave_ranks(int status, const std::optional<Communicator>& ranks,
                 const std::function<void()>& report) {
  using namespace std::chrono_literals;
  if (!ranks) return report();
  const bool is_first = ranks->rank() == 0;
  int first_status = is_first ? status : 0;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(MPI_IN_PLACE, &first_status, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &request);
  // A rank with an error may be alone with it, while the others wait elsewhere.
  const auto limit = std::chrono::steady_clock::now() + (is_first ? 2s : 4s);
  int all_came = 0;
  while (MPI_Test(&request, &all_came, MPI_STATUS_IGNORE),
         all_came == 0 && (status == 0 || std::chrono::steady_clock::now() < limit))
    std::this_thread::sleep_for(1ms);
  if (is_first || all_came == 0 || (status != 0 && first_status == 0)) {
    report();
    if (all_came == 0 || ranks->has_failed()) MPI_Abort(MPI_COMM_WORLD, status);
  }
  MPI_Finalize();
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

}  // namespace reside::cli
