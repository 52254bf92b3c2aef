// `polls COUNT`: a loop of MPI_Test on a message that never comes, inside a region.
#include <mpi.h>

#include <Kokkos_Core.hpp>
#include <chrono>

#include "report.h"

int main(int argc, char** argv) {
  const long count = atol(argv[1]);
  MPI_Init(&argc, &argv);
  Kokkos::initialize(argc, argv);
  Kokkos::Profiling::pushRegion("halo");
  int value, done;
  MPI_Request request;
  MPI_Irecv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
  // The best of many short stretches, as the difference that is wanted is a few nanoseconds.
  const long stretch = 1000;
  auto best = std::chrono::nanoseconds::max();
  for (long left = count; left > 0; left -= stretch) {
    const auto began = std::chrono::steady_clock::now();
    for (long call = 0; call < stretch; call++) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    best = std::min<std::chrono::nanoseconds>(best, std::chrono::steady_clock::now() - began);
  }
  report("picoseconds", best.count() * 1000 / stretch);
  MPI_Cancel(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  Kokkos::Profiling::popRegion();
  Kokkos::finalize();
  MPI_Finalize();
}
