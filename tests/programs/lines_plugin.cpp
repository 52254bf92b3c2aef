// A library for `lines`. It opens the region "plugin NUMBER" on the line LINE.
#include <string>

namespace Kokkos::Profiling {
void pushRegion(const std::string&);
void popRegion();
}  // namespace Kokkos::Profiling

extern "C" void run(int number) {
  const std::string name = {'p', 'l', 'u', 'g', 'i', 'n', ' ', char('0' + number)};
#line LINE
  Kokkos::Profiling::pushRegion(name);
  Kokkos::Profiling::popRegion();
}
