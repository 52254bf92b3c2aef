// `sycl WORKLOAD` runs on a device that is behind the program. It prints, as `NAME = SECONDS`, how long the host
// spent in its launches, and how long a long kernel takes when it is waited for.
#include <unistd.h>

#include <Kokkos_Core.hpp>
#include <csignal>
#include <cstdio>
#include <string>

using Device = Kokkos::DefaultExecutionSpace;
using Kokkos::Profiling::popRegion;
using Kokkos::Profiling::pushRegion;

constexpr int ROUNDS = 20;

struct Work {
  Kokkos::View<double*> result;
  long steps;
  KOKKOS_FUNCTION void operator()(int) const {
    double x = result(0);
    for (long step = 0; step < steps; step++) x = x * 0.999999 + 1e-7;
    result(0) = x;
  }
};

static double launching = 0;

static void launch(const char* label, const Work& work, const Device& queue = Device()) {
  const Kokkos::Timer timer;
  Kokkos::parallel_for(label, Kokkos::RangePolicy<Device>(queue, 0, 1), work);
  launching += timer.seconds();
}

static void run(const std::string& workload) {
  const Kokkos::View<double*> result("result", 1), other("other", 1), large("large", 4 << 20);
  const Work slow{result, 4'000'000}, quick{result, slow.steps / 4};
  const auto queues = Kokkos::Experimental::partition_space(Device(), 1, 1);
  for (const Device& queue : {Device(), queues[0], queues[1]}) launch("warm-up", quick, queue), Kokkos::fence();
  launching = 0;
  const Kokkos::Timer timer;
  for (int round = 0; round < ROUNDS; round++) {
    pushRegion("launch");
    if (workload == "two-queues") {
      launch("long", slow, queues[0]);
      launch("short", Work{other, quick.steps}, queues[1]);
    } else if (workload == "others") {
      Kokkos::deep_copy(Device(), Kokkos::create_mirror(Kokkos::WithoutInitializing, Device(), large), large);
      Device().sycl_queue().single_task<class outside_kokkos>([value = other.data()] { *value += 1; });
    } else {
      launch("long", slow);
      launch("short", quick);
    }
    popRegion();
    if (workload != "exit" && workload != "unfinished") pushRegion("wait"), Kokkos::fence(), popRegion();
  }
  std::printf("launching = %f\nloop = %f\n", launching, timer.seconds());
  std::fflush(stdout);
  if (workload == "killed") sleep(1), raise(SIGKILL);
  if (workload == "exit") Kokkos::fence(), std::exit(0);
}

int main(int argc, char** argv) {
  Kokkos::initialize(argc, argv);
  run(argc > 1 ? argv[1] : "");
  Kokkos::finalize();
}
