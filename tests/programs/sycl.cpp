// `sycl WORKLOAD` queues kernels of about 10 ms and 2.5 ms on a device that runs behind the program. Each call has its own
// label, so that one that nothing disturbed can be picked. The workloads are queued, two-queues, others, unfinished, exit and killed.
#include <unistd.h>

#include <Kokkos_Core.hpp>
#include <array>
#include <csignal>
#include <cstdlib>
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

static void launch(const std::string& label, const Work& work, const Device& queue = Device()) {
  Kokkos::parallel_for(label, Kokkos::RangePolicy<Device>(queue, 0, 1), work);
}

static void run(const std::string& workload) {
  const Kokkos::View<double*> result("result", 1), other("other", 1), large("large", 1 << 16);
  const Work slow{result, 8'000'000}, quick{result, slow.steps / 4};
  const auto queues = Kokkos::Experimental::partition_space(Device(), 1, 1);
  for (const Device& queue : {Device(), queues[0], queues[1]}) launch("warm-up", quick, queue), Kokkos::fence();
  for (int round = 0; round < ROUNDS; round++) {
    const std::string long_one = "long " + std::to_string(round), short_one = "short " + std::to_string(round);
    pushRegion("launch");
    if (workload == "two-queues") {
      launch(long_one, slow, queues[0]);
      launch(short_one, Work{other, quick.steps}, queues[1]);
    } else if (workload == "others") {
      Kokkos::deep_copy(Device(), Kokkos::create_mirror(Kokkos::WithoutInitializing, Device(), large), large);
      Device().sycl_queue().single_task<class outside_kokkos>([value = other.data()] { *value += 1; });
    } else {
      launch(long_one, slow);
      launch(short_one, quick);
    }
    popRegion();
    if (workload != "exit" && workload != "unfinished") pushRegion("wait"), Kokkos::fence(), popRegion();
  }
  // Freeing a View waits for the device, so these are kept past finalize.
  if (workload == "unfinished") new std::array{result, other, large};
  if (workload == "killed") sleep(1), raise(SIGKILL);
  if (workload == "exit") Kokkos::fence(), std::exit(0);
}

int main(int argc, char** argv) {
  Kokkos::initialize(argc, argv);
  run(argc > 1 ? argv[1] : "");
  Kokkos::finalize();
}
