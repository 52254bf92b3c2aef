// `steps STEPS` has a kernel that grows with each step, keeps a View from each, and writes a checkpoint now and then.
// It prints `spun NAME NANOSECONDS`, as measured from inside: the loop, and the median call of `search`.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

#include "session.h"

using Clock = std::chrono::steady_clock;
using std::chrono::microseconds;

static long long kernel(const char* name, microseconds wanted) {
  long long took;
  Kokkos::parallel_for(name, Kokkos::RangePolicy<Kokkos::Serial>(0, 1), [&](int) {
    const auto start = Clock::now();
    std::this_thread::sleep_for(wanted);
    took = (Clock::now() - start).count();
  });
  return took;
}

int main(int argc, char** argv) {
  Session session(argc, argv);
  const int steps = std::atoi(argv[1]);
  std::vector<Kokkos::View<char*>> kept;
  std::vector<long long> searches;
  kernel("set up", microseconds(200000));
  const auto start = Clock::now();
  for (int step = 1; step <= steps; ++step) {
    Kokkos::Profiling::pushRegion("time step");
    kernel("flux", microseconds(2000));
    searches.push_back(kernel("search", microseconds(100 * step)));
    kept.emplace_back(Kokkos::view_alloc(Kokkos::WithoutInitializing, "log"), 1 << 20);
    Kokkos::Profiling::popRegion();
    if (step % 50 == 30) kernel("checkpoint", microseconds(150000));
  }
  std::printf("spun loop %lld\n", static_cast<long long>((Clock::now() - start).count()));
  std::sort(searches.begin(), searches.end());
  std::printf("spun median %lld\n", searches[(steps - 1) / 2]);
}
