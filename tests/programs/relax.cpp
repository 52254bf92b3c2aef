// `relax [WORK [STEPS]]` is a small simulation whose cells are divided among its ranks and threads.
// WORK (default 100) is the work of "force" in percent, so 110 makes that kernel 10% slower.
//
//   step { force, move, energy, tally }   three kernels, and a region of serial work that every rank repeats
#include <cstdio>
#include <cstdlib>

#include "session.h"

static double iterate(double x, int times) {
  for (int i = 0; i < times; i++) x = 0.25 + 0.5 * x * x;
  return x;
}

int main(int argc, char** argv) {
  Session session(argc, argv);
  const int work = argc > 1 ? std::atoi(argv[1]) : 100, steps = argc > 2 ? std::atoi(argv[2]) : 80;
  int ranks = 1;
#ifdef WITH_MPI
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
#endif
  const int cells = 256 / ranks;
  Kokkos::View<double*> x("x", cells), f("f", cells);
  double energy = 0, tally = 0;
  for (int step = 0; step < steps; step++) {
    Kokkos::Profiling::pushRegion("step");
    Kokkos::parallel_for("force", cells, [=](int i) { f(i) = iterate(x(i), 10 * work); });
    Kokkos::parallel_for("move", cells, [=](int i) { x(i) = iterate(f(i), 300); });
    Kokkos::parallel_reduce("energy", cells, [=](int i, double& sum) { sum += iterate(x(i), 150); }, energy);
#ifdef WITH_MPI
    MPI_Allreduce(MPI_IN_PLACE, &energy, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
#endif
    Kokkos::Profiling::pushRegion("tally");
    static volatile double kept;
    kept = iterate(kept, 50000);
    tally += kept;
    Kokkos::Profiling::popRegion();
    Kokkos::Profiling::popRegion();
  }
  std::printf("energy %g, tally %g\n", energy, tally);
}
