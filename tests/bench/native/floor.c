// The floor: a tool that only reads the CPU's counter at both edges of an operation, and adds.
// With -DBARE_WRITE=N it instead writes N bytes to stdout for each kernel, with a write for each event, as a
// crash-proof log must.
#include <unistd.h>

#include "../../host/kokkosp.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

void kokkosp_request_tool_settings(uint32_t count, Settings *settings) { settings->global_fencing = false; }

#ifdef BARE_WRITE
#define END_BYTES 48

static const char lines[BARE_WRITE] = "KokkosP: Executing parallel-for kernel\n";

void kokkosp_begin_parallel_for(const char *label, uint32_t device, uint64_t *id) {
  if (write(STDOUT_FILENO, lines, sizeof lines - END_BYTES) < 0) abort();
}
void kokkosp_end_parallel_for(uint64_t id) {
  if (write(STDOUT_FILENO, lines, END_BYTES) < 0) abort();
}
void kokkosp_push_profile_region(const char *label) { kokkosp_end_parallel_for(0); }
void kokkosp_pop_profile_region(void) { kokkosp_end_parallel_for(0); }

#else

static inline uint64_t ticks(void) {
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
  uint64_t value;
  __asm__ volatile("mrs %0, cntvct_el0" : "=r"(value));
  return value;
#else
  return now_ns();
#endif
}

static uint64_t total;

void kokkosp_begin_parallel_for(const char *label, uint32_t device, uint64_t *id) { *id = ticks(); }
void kokkosp_end_parallel_for(uint64_t id) { total += ticks() - id; }
void kokkosp_push_profile_region(const char *label) { total -= ticks(); }
void kokkosp_pop_profile_region(void) { total += ticks(); }
void kokkosp_allocate_data(Space space, const char *label, uintptr_t address, uint64_t bytes) { total -= ticks(); }
void kokkosp_deallocate_data(Space space, const char *label, uintptr_t address, uint64_t bytes) { total += ticks(); }
void kokkosp_begin_deep_copy(Space to_space, const char *to_label, uintptr_t to, Space from_space,
                             const char *from_label, uintptr_t from, uint64_t bytes) {
  total -= ticks();
}
void kokkosp_end_deep_copy(void) { total += ticks(); }
void kokkosp_finalize_library(void) { printf("%llu ticks\n", (unsigned long long)total); }

#endif
