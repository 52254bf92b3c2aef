// `launches COUNT` launches kernels on the stand-in for CUPTI, in regions two deep, and reports the processor time of
// the whole process. With no device times, it reads each buffer as a tool must, and does nothing else.
#define _GNU_SOURCE
#include "../../host/kokkosp.h"
#include "../../programs/cupti/stand_in.h"
#include "report.h"

enum { CUDA_INSTANCE = (2 << 24) + 1, LABELS = 32 };

static void fence(uint32_t device) { (void)device; }

static void ignore_call(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *call) {
  (void)data, (void)domain, (void)id, (void)call;
}

static void give_buffer(uint8_t **buffer, size_t *size, size_t *most) { *buffer = malloc(*size = 1 << 20), *most = 0; }

static void skim_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t valid) {
  for (CUpti_Activity *record = NULL; !cuptiActivityGetNextRecord(buffer, valid, &record);) continue;
  (void)context, (void)stream, (void)size, free(buffer);
}

static uint64_t processor_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

int main(int argc, char **argv) {
  if (argc != 2 || !dlopen(REAL_DRIVER, RTLD_NOW)) abort();
  const Hooks hooks = load_tool();
  const Function runtime = find_function("cudaLaunchKernel"), driver = find_function("cuLaunchKernel");
  hooks.init_library(0, INTERFACE_4_5, 0, NULL);
  hooks.request_tool_settings(1, &(Settings){0});
  hooks.provide_tool_programming_interface(1, (Actions){.fence = fence});
  hooks.allocate_data((Space){"Cuda"}, "view", 64, 8);
  if (!cupti.callback) {
    cupti.callback = ignore_call, cupti.request = give_buffer, cupti.complete = skim_buffer;
    cupti.callbacks[runtime.domain][runtime.id] = cupti.callbacks[driver.domain][driver.id] = true;
    cupti.kinds[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL] = true;
  }
  char labels[LABELS][32];
  for (int i = 0; i < LABELS; i++) sprintf(labels[i], "solver::kernel_%d", i);
  hooks.push_profile_region("step"), hooks.push_profile_region("solve");
  KernelRecord record = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .name = "kernel", .end = unix_ns()};
  const uint64_t count = atoll(argv[1]), start = processor_ns();
  for (uint64_t launch = 1, id; launch <= count; launch++) {
    hooks.begin[FOR](labels[launch % LABELS], CUDA_INSTANCE, &id);
    call(runtime, launch, NULL, 0), call(driver, launch, NULL, 0);
    record.correlationId = launch, record.start = record.end + 10, record.end = record.start + 20;
    add_record(&record, sizeof record);
    hooks.end[FOR](id);
  }
  cuptiActivityFlushAll(0);
  report("total_ns", processor_ns() - start);
  hooks.pop_profile_region(), hooks.pop_profile_region();
  hooks.finalize_library();
}
