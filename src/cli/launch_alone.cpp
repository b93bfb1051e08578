// reside-cg starts where there is no MPI, so under mpirun it becomes its sibling that links it.
#include <unistd.h>

#include <cstring>
#include <filesystem>

#include "cli/launch.hpp"
#include "support/text.hpp"

namespace reside::cli {

std::optional<Communicator> join_ranks(char** argv) {
  for (const char* variable : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    const std::string size = detail::environment(variable);
    if (size.empty() || size == "1") continue;
    const std::string sibling =
        std::filesystem::read_symlink("/proc/self/exe").replace_filename("reside-cg-mpi");
    execv(sibling.c_str(), argv);
    detail::refuse(
        "{} ranks need {}: {}. Install MPI's headers (libopenmpi-dev), and build Reside again.",
        size, sibling, std::strerror(errno));
  }
  return std::nullopt;
}

void leave_ranks(int /*status*/, const std::optional<Communicator>& /*ranks*/,
                 const std::function<void()>& report) {
  report();
}

}  // namespace reside::cli
