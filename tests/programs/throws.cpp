// `throws kernel | copy` catches three exceptions, for which Kokkos calls no end hook:
//
//   3 times      for "bad", whose functor throws; or a copy between Views of different extents
//                after { for "inside" }
//                for "outside", 20 ms
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <stdexcept>

#include "session.h"

// An exception cannot leave an OpenMP region.
using Serial = Kokkos::RangePolicy<Kokkos::Serial>;

int main(int argc, char** argv) {
  Session session(argc, argv);
  Kokkos::View<double*> small(Kokkos::view_alloc(Kokkos::WithoutInitializing, "small"), 10);
  Kokkos::View<double*> large(Kokkos::view_alloc(Kokkos::WithoutInitializing, "large"), 20);
  for (int step = 0; step < 3; step++) {
    try {
      if (!std::strcmp(argv[1], "copy"))
        Kokkos::deep_copy(small, large);
      else
        Kokkos::parallel_for("bad", Serial(0, 1), [](int) { throw std::runtime_error("bad"); });
    } catch (const std::runtime_error&) {
      std::puts("caught");
    }
    Kokkos::Profiling::pushRegion("after");
    Kokkos::parallel_for("inside", 1, [](int) {});
    Kokkos::Profiling::popRegion();
    Kokkos::parallel_for("outside", 1, [](int) { usleep(20000); });
  }
}
