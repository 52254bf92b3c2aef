// A library for a Python driver: `start` initializes Kokkos, `step` runs the kernel "axpy", and `finish` finalizes.
#include <Kokkos_Core.hpp>

extern "C" void start() { Kokkos::initialize(); }

extern "C" void step() {
  Kokkos::parallel_for("axpy", 1, [](int) {});
}

extern "C" void finish() { Kokkos::finalize(); }
