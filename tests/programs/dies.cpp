// `dies HOW` ends badly, after a kernel "warm-up" and a View "mesh" of 12 MiB:
//
//   grows   fills a View of 64 MiB in each step, "history 0" and on, until it is killed; by itself after ten
//   fails   runs the kernel "long" for 2.5 s, frees a View, waits, and then asks for more memory than there is
//   aborts  rank 1 calls MPI_Abort, and the others wait
//   hangs   rank 1 stops after the kernel "pack", outside any region; the others wait for it in the region "exchange"
#include <unistd.h>

#include <csignal>
#include <string>
#include <vector>

#include "session.h"

using Bytes = Kokkos::View<char*>;

static void kernel(const char* name, int milliseconds) {
  Kokkos::parallel_for(name, 1, [=](int) { usleep(1000 * milliseconds); });
}

int main(int argc, char** argv) {
  Session session(argc, argv);
  const std::string how = argv[1];
  const Bytes mesh("mesh", 12 << 20);
  kernel("warm-up", 10);
  if (how == "grows") {
    kernel("solve", 2300);
    std::vector<Bytes> history;
    Kokkos::Profiling::pushRegion("step");
    while (history.size() < 10) history.emplace_back("history " + std::to_string(history.size()), 64 << 20);
    std::raise(SIGKILL);
  }
  if (how == "fails") {
    Bytes passing("passing", 40 << 20);
    kernel("long", 2500);
    passing = Bytes("kept", 1 << 20);
    sleep(1);
    const Bytes huge("huge", size_t(1) << 60);
  }
#ifdef WITH_MPI
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  kernel("pack", 10);
  MPI_Barrier(MPI_COMM_WORLD);
  if (how == "aborts" && rank == 1) MPI_Abort(MPI_COMM_WORLD, 7);
  while (rank == 1) pause();
  Kokkos::Profiling::pushRegion("exchange");
  MPI_Barrier(MPI_COMM_WORLD);
#endif
}
