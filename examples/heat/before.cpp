// Heat spreads from a hot spot through a square plate, whose rim is kept at zero.
#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <cstdio>

using Plate = Kokkos::View<double**>;
constexpr int cells = 2100;
constexpr int steps = 150;

void advance(Plate& plate) {
  Kokkos::Profiling::ScopedRegion region("step");
  Plate next("next", cells, cells);
  Kokkos::parallel_for("diffuse", Kokkos::RangePolicy<>(1, cells - 1), KOKKOS_LAMBDA(int i) {
    for (int j = 1; j < cells - 1; ++j) {
      next(i, j) = 0.2 * (plate(i, j) + plate(i - 1, j) + plate(i + 1, j) + plate(i, j - 1) + plate(i, j + 1));
    }
  });
  plate = next;
}

int main(int argc, char** argv) {
  Kokkos::ScopeGuard kokkos(argc, argv);
  Plate plate("plate", cells, cells);
  Kokkos::parallel_for("ignite", 1, KOKKOS_LAMBDA(int) { plate(cells / 2, cells / 2) = 1000; });
  for (int step = 0; step < steps; ++step) advance(plate);
  double centre = 0;
  Kokkos::parallel_reduce("probe", 1, KOKKOS_LAMBDA(int, double& sum) { sum += plate(cells / 2, cells / 2); }, centre);
  std::printf("temperature at the centre: %.4f\n", centre);
}
