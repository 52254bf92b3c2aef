// `bench_host WORKLOAD OPERATIONS SEED THREADS` plays Kokkos's part for one measurement, and prints lines
// `bench NAME VALUE` on stderr. Each thread runs all the operations.
#define _GNU_SOURCE
#include <inttypes.h>
#include <pthread.h>

#include "queue_time.h"
#include "report.h"
#include "workloads.h"

static size_t thread_count;

static long long wall_ns(void) { return now_ns(); }

// Threads that take turns on one core do not contend, so their time in the queue must count against them.
static uint64_t event_clock_ns(void) { return thread_count == 1 ? unqueued_ns(wall_ns) : wall_ns(); }

static void requested_fence(uint32_t device) {
  (void)device;
  fence(TOOL_REQUESTED_FENCE);
}

static void start_up(char *program) {
  tool = load_tool();
  if (!tool.library) exit(1);
  CALL(init_library, 0, INTERFACE_4_5, 0, NULL);
  CALL(request_tool_settings, 1, &settings);
  CALL(provide_tool_programming_interface, 1, (Actions){.fence = requested_fence});
  CALL(parse_args, 1, (char *[]){program, NULL});
}

static void *run_thread(void *workload) {
  ((const Workload *)workload)->run();
  return NULL;
}

int main(int argc, char **argv) {
  const Workload *workload = workloads;
  while (argc == 5 && workload->name && strcmp(workload->name, argv[1])) workload++;
  if (argc != 5 || !workload->name || atoi(argv[4]) < 1) {
    fputs("usage: bench_host WORKLOAD OPERATIONS SEED THREADS\n", stderr);
    return 2;
  }
  operations = strtoull(argv[2], NULL, 10);
  srandom(strtoul(argv[3], NULL, 10));
  thread_count = atoi(argv[4]);
  pthread_t threads[thread_count];
  workload->prepare();
  // A Kokkos program has the C++ runtime loaded already.
  dlopen("libstdc++.so.6", RTLD_NOW | RTLD_GLOBAL);

  int64_t unloaded_bytes = status_bytes("VmRSS:");
  uint64_t start = now_ns();
  start_up(argv[0]);
  uint64_t start_up_ns = now_ns() - start;
  int64_t started_bytes = status_bytes("VmRSS:");

  start = event_clock_ns();
  for (size_t i = 1; i < thread_count; i++)
    if (pthread_create(&threads[i], NULL, run_thread, (void *)workload)) abort();
  workload->run();
  for (size_t i = 1; i < thread_count; i++) pthread_join(threads[i], NULL);
  uint64_t events_ns = event_clock_ns() - start;
  int64_t running_bytes = status_bytes("VmRSS:");

  start = event_clock_ns();
  CALL(finalize_library);
  fflush(NULL);
  uint64_t finalize_ns = event_clock_ns() - start;

  report("peak_bytes", status_bytes("VmHWM:"));
  report("unloaded_bytes", unloaded_bytes);
  report("started_bytes", started_bytes);
  report("running_bytes", running_bytes);
  report("start_up_ns", start_up_ns);
  report("total_ns", events_ns + finalize_ns);
  report("operations", operations);
  report("kernels", kernels);
}
