// With UNIT: an object with six entries and Kokkos's debug information. Without: a program that runs every copy of it
// that it is linked with.
#include <Kokkos_Core.hpp>
#include <string>
#include <vector>

std::vector<void (*)(const std::string&)>& units();

#ifdef UNIT
static void run(const std::string& name) {
  Kokkos::Profiling::pushRegion(name);
  Kokkos::View<double*> x(Kokkos::view_alloc(Kokkos::WithoutInitializing, name + " x"), 8);
  double sum = 0;
  Kokkos::parallel_for(name + " fill", 8, [=](int i) { x(i) = i; });
  Kokkos::parallel_for(name + " scale", 8, [=](int i) { x(i) *= 2; });
  Kokkos::parallel_reduce(name + " sum", 8, [=](int i, double& part) { part += x(i); }, sum);
  Kokkos::fence(name + " wait");
  Kokkos::Profiling::popRegion();
}

static const bool is_listed = (units().push_back(run), true);
#else
std::vector<void (*)(const std::string&)>& units() {
  static std::vector<void (*)(const std::string&)> all;
  return all;
}

int main(int argc, char** argv) {
  Kokkos::ScopeGuard scope(argc, argv);
  for (size_t unit = 0; unit < units().size(); unit++) units()[unit]("unit " + std::to_string(unit));
}
#endif
