// `host_time MILLISECONDS STEP...` takes each step for about that long, in a region of the step's name. It prints what
// it has measured itself, as `spun STEP.FIGURE NANOSECONDS`: `wall`, and the main thread's `processor` time.
//
//   loop       the function `serial_loop`, for that much processor time
//   sleep      the function `take_a_nap`
//   system     the function `read_zeros`, whose time is nearly all in `read`
//   io         writes 8 MiB to a file, reads 4 MiB of it, and touches 5000 fresh pages
//   lopsided   a kernel of two iterations, of which only the first has work
//   balanced   the same with work in both
//   brief      kernels with next to no work
//   mixed      in turns: `serial_loop` for 200 us, and a kernel that does as much
//   library    `dlopen`, `passing_work` in $LIBRARY, and `dlclose`, over and over
//   thread     `serial_loop` in a region "inner" of another thread, which this one waits for
//   barrier    rank 0 waits in `MPI_Barrier` while the others sleep
//   hang       never returns from `wait_for_ever`
//   poll       never returns from `poll_for_ever`
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

#include "session.h"

#define NAMED extern "C" __attribute__((noipa))

static char buffer[1 << 20];

static long long now(clockid_t clock) {
  timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * 1000000000LL + time.tv_nsec;
}

template <class Body>
__attribute__((always_inline)) inline void for_processor_time(long long nanoseconds, Body body) {
  for (const auto end = now(CLOCK_THREAD_CPUTIME_ID) + nanoseconds; now(CLOCK_THREAD_CPUTIME_ID) < end;) body();
}

static void check(bool done) {
  if (!done) std::abort();
}

NAMED void serial_loop(long long nanoseconds) {
  for_processor_time(nanoseconds, [] {
    for (int step = 0; step < 100000; ++step) asm volatile("");
  });
}

NAMED void take_a_nap(long long nanoseconds) { check(usleep(nanoseconds / 1000) == 0); }

NAMED void read_zeros(long long nanoseconds) {
  const int zeros = open("/dev/zero", O_RDONLY);
  for_processor_time(nanoseconds, [=] { check(read(zeros, buffer, sizeof buffer) > 0); });
  close(zeros);
}

NAMED void wait_for_ever() {
  while (pause()) continue;
}

NAMED void poll_for_ever() {
  for (volatile bool done = false; !done;) continue;
}

static void io() {
  const int file = open(".", O_RDWR | O_TMPFILE, 0600);
  for (int block = 0; block < 8; ++block) check(write(file, buffer, sizeof buffer) > 0);
  for (int block = 0; block < 4; ++block) check(pread(file, buffer, sizeof buffer, 0) > 0);
  close(file);
  for (int count = 0; count < 5000; ++count) {
    void* page = mmap(nullptr, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *static_cast<volatile char*>(page) = 1;
    munmap(page, 1);
  }
}

static void kernels(const std::string& name, int working, long long nanoseconds) {
  const int calls = 7;
  for (int call = 0; call < calls; ++call)
    Kokkos::parallel_for(name, 2, [=](int at) { serial_loop(at < working ? nanoseconds / calls : 0); });
}

static void mixed(long long nanoseconds) {
  long long outside = 0;
  while (outside < nanoseconds) {
    Kokkos::parallel_for("mixed", 1, [](int) { serial_loop(200000); });
    const auto start = now(CLOCK_THREAD_CPUTIME_ID);
    serial_loop(200000);
    outside += now(CLOCK_THREAD_CPUTIME_ID) - start;
  }
}

static void use_library(long long nanoseconds) {
  for_processor_time(nanoseconds, [] {
    void* library = dlopen(std::getenv("LIBRARY"), RTLD_NOW);
    check(library);
    reinterpret_cast<void (*)()>(dlsym(library, "passing_work"))();
    dlclose(library);
  });
}

static void on_another_thread(long long nanoseconds) {
  std::thread([=] {
    Kokkos::Profiling::pushRegion("inner");
    serial_loop(nanoseconds);
    Kokkos::Profiling::popRegion();
  }).join();
}

#ifdef WITH_MPI
NAMED void meet(long long nanoseconds) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank > 0) take_a_nap(nanoseconds);
  check(MPI_Barrier(MPI_COMM_WORLD) == MPI_SUCCESS);
}
#endif

int main(int argc, char** argv) {
  Session session(argc, argv);
  const long long wanted = std::atoll(argv[1]) * 1000000;
  for (int at = 2; at < argc; ++at) {
    const std::string step = argv[at];
    Kokkos::Profiling::pushRegion(step);
    const auto wall = now(CLOCK_MONOTONIC), processor = now(CLOCK_THREAD_CPUTIME_ID);
    if (step == "loop") serial_loop(wanted);
    if (step == "sleep") take_a_nap(wanted);
    if (step == "system") read_zeros(wanted);
    if (step == "io") io();
    if (step == "lopsided") kernels(step, 1, wanted);
    if (step == "balanced") kernels(step, 2, wanted);
    while (step == "brief" && now(CLOCK_MONOTONIC) < wall + wanted) Kokkos::parallel_for(step, 2, [](int) {});
    if (step == "mixed") mixed(wanted);
    if (step == "library") use_library(wanted);
    if (step == "thread") on_another_thread(wanted);
#ifdef WITH_MPI
    if (step == "barrier") meet(wanted);
#endif
    if (step == "hang") wait_for_ever();
    if (step == "poll") poll_for_ever();
    const auto took = now(CLOCK_MONOTONIC) - wall, used = now(CLOCK_THREAD_CPUTIME_ID) - processor;
    Kokkos::Profiling::popRegion();
    std::printf("spun %s.wall %lld\nspun %s.processor %lld\n", argv[at], took, argv[at], used);
  }
}
