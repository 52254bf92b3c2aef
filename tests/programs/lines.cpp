// One of each thing that has a source. A comment `at NAME` is on the line that a profile must give.
//   lines [regions]   in the region "step", or else with no region at all
//   lines dies        is killed once it has a snapshot
//   lines PLUGIN...   opens, calls and closes each in turn
#include <dlfcn.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "session.h"

#ifdef MOVED
#line 1000
#endif

using Vector = Kokkos::View<double*>;

namespace solver {

struct Field {
  Vector x, y;

  [[gnu::noinline]] double norm() const {
    double sum = 0;
    auto square = [v = x](int i, double& part) { part += v(i) * v(i); };
    Kokkos::parallel_reduce("norm", x.size(), square, sum);  // at norm
    return sum;
  }
};

[[gnu::noinline]] void advance(Vector x, Vector y) {
  Kokkos::parallel_for("axpy", x.size(), [=](int i) { y(i) += 2 * x(i); });  // at axpy
  Kokkos::parallel_for(x.size(), [=](int i) { x(i) = i; });                  // at first lambda
  Kokkos::fence();                                                           // at first fence
  for (volatile int turn = 0; turn < 2; turn = turn + 1) {
    Kokkos::parallel_for(x.size(), [=](int i) { y(i) -= x(i); });  // at second lambda
    Kokkos::fence();                                               // at second fence
  }
  Vector scratch("scratch", x.size());  // at scratch
  Kokkos::deep_copy(scratch, y);        // at copy
}

struct TimedRegion {
  [[gnu::noinline]] explicit TimedRegion(const char* name) { Kokkos::Profiling::pushRegion(name); }
  ~TimedRegion() { Kokkos::Profiling::popRegion(); }
};

}  // namespace solver

static bool has_snapshot() {
  for (const auto& file : std::filesystem::directory_iterator(getenv("KP_OUTPUT_DIR")))
    if (file.path().extension() == ".kprof") return true;
  return false;
}

int main(int argc, char** argv) {
  Session session(argc, argv);
  const std::string mode = argc > 1 ? argv[1] : "";
  const Vector x("x", 1000);  // at x
  const solver::Field field{x, Vector("y", 1000)};
  for (int step = 0; step < 100; step++) {
    if (mode == "regions") Kokkos::Profiling::pushRegion("step");  // at step
    solver::advance(field.x, field.y);
    if (mode == "regions") {
      Kokkos::Profiling::popRegion();
      solver::TimedRegion region("check");  // at check
      field.norm();
    } else {
      field.norm();
    }
  }
  if (mode == "dies") {
    while (!has_snapshot()) usleep(10000);
    raise(SIGKILL);
  }
  for (int plugin = 1; plugin < argc && argv[plugin][0] == '/'; plugin++) {
    void* library = dlopen(argv[plugin], RTLD_NOW);
    reinterpret_cast<void (*)(int)>(dlsym(library, "run"))(plugin);
    dlclose(library);
  }
}
