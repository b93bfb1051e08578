// Prints the same heat under `mpirun -n N`, for any N.
#include <cstdio>
#include <reside/mpi.hpp>
#include <reside/reside.hpp>

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  try {
    const auto ranks = reside::mpi::communicator(MPI_COMM_WORLD);
    const auto device = ranks.device();
    auto mesh = device.load("examples/ranks");
    const auto piece = device.allocate<float>(ranks.even_share(100).count);
    const auto heat = ranks.run(mesh, "warm", piece, 500).as<float>();
    if (ranks.rank() == 0) std::printf("heat %a\n", heat);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
}
