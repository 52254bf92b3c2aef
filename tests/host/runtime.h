// What Kokkos does around a hook: temporary labels, fences, a device that runs behind, and the lock of a host kernel.
#pragma once

#include <errno.h>
#include <fenv.h>

#include "kokkosp.h"
#include "script.h"

#define FIRST_INTERFACE_WITH_FENCE_HOOKS 20211015
#define MARKED_ERRNO 4242

static Hooks tool;
static Settings settings;
static uint64_t interface_version = INTERFACE_4_5;
static bool checks_state;
static _Atomic uint64_t device_idle_at_ns;
static _Atomic int host_kernels_running;
static _Thread_local uint64_t counter;

// Each argument position has one buffer, so that different labels share an address.
static _Thread_local struct {
  char *text;
  size_t capacity, length;
} buffers[8];

static uint64_t counted(const Argument *it) { return it->period ? counter % it->period : counter; }

static uint64_t number(const Step *step, int index) {
  const Argument *it = &step->arguments[index];
  return it->base + it->step * counted(it);
}

static char *label(const Step *step, int index) {
  const Argument *it = &step->arguments[index];
  if (!it->text) return NULL;
  typeof(buffers[0]) *buffer = &buffers[index];
  size_t needed = strlen(it->text) + 4096;
  if (buffer->capacity < needed) buffer->text = realloc(buffer->text, buffer->capacity = 2 * needed);
  if (it->counter_at < 0)
    buffer->length = stpcpy(buffer->text, it->text) - buffer->text;
  else
    buffer->length =
        sprintf(buffer->text, "%.*s%" PRIu64 "%s", it->counter_at, it->text, counted(it), it->text + it->counter_at);
  return buffer->text;
}

static void scribble_over_labels(void) {
  for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++) {
    if (buffers[i].length) memset(buffers[i].text, '#', buffers[i].length);
    buffers[i].length = 0;
  }
}

// Kokkos leaves what follows the name uninitialized, and a name of 64 bytes has no terminator.
static Space space(const Step *step, int index) {
  Space it;
  const char *name = label(step, index);
  memset(it.name, '#', sizeof it.name);
  memcpy(it.name, name, strnlen(name, sizeof it.name - 1) + 1);
  return it;
}

typedef struct {
  int flags, traps, rounding;
} FloatState;

static FloatState float_state(void) { return (FloatState){fetestexcept(FE_ALL_EXCEPT), fegetexcept(), fegetround()}; }

// One flag is left set and the others clear, to catch both a tool that raises flags and one that clears them.
static FloatState mark_state(void) {
  if (!checks_state) return (FloatState){0};
  feclearexcept(FE_ALL_EXCEPT);
  volatile double zero = 0;
  if (fegetexcept() <= 0) zero = 1 / zero;
  errno = MARKED_ERRNO;
  return float_state();
}

static void check_state(const char *hook, FloatState before) {
  if (!checks_state) return;
  if (errno != MARKED_ERRNO) log_line("fault %s changed errno", hook);
  FloatState after = float_state();
  if (memcmp(&before, &after, sizeof after)) log_line("fault %s changed the floating-point state", hook);
}

#define CALL(hook, ...)                 \
  do {                                  \
    if (!tool.hook) break;              \
    FloatState before = mark_state();   \
    tool.hook(__VA_ARGS__);             \
    check_state(#hook, before);         \
    scribble_over_labels();             \
  } while (0)

static void wait_for_device(void) {
  while (now_ns() < device_idle_at_ns) continue;
}

// It may run inside a hook, so it leaves that hook's labels and marked state alone.
static void fence_for_tool(const char *cause, const char *name) {
  bool reports = interface_version >= FIRST_INTERFACE_WITH_FENCE_HOOKS;
  uint64_t id = 0;
  log_line("fence %s", cause);
  if (host_kernels_running) log_line("fault deadlock: a fence while a host kernel runs");
  if (reports && tool.begin[FENCE]) tool.begin[FENCE](name, 0, &id);
  wait_for_device();
  if (reports && tool.end[FENCE]) tool.end[FENCE](id);
}

static void requested_fence(uint32_t device) {
  (void)device;
  fence_for_tool("requested", TOOL_REQUESTED_FENCE);
}

static void automatic_fence(bool hook_is_exported) {
  if (hook_is_exported && settings.global_fencing) fence_for_tool("automatic", AUTOMATIC_FENCE);
}

typedef struct {
  uint64_t id;
  enum Kind kind;
  bool holds_lock;
} Launch;

// Takes the kind, the label and the device id from the step's first three arguments. As in Kokkos, the tool's id starts
// as 0, and stays where the hook wrote it.
static void begin_launch(Launch *it, const Step *step) {
  enum Kind kind = number(step, 0);  // Another thread may use the same handle meanwhile.
  *it = (Launch){.kind = kind};
  uint32_t device = number(step, 2), serial = 0, openmp = 1;
  automatic_fence(kind != FENCE && tool.begin[kind]);
  CALL(begin[kind], label(step, 1), device, &it->id);
  it->holds_lock = kind != FENCE && (device >> 24 == serial || device >> 24 == openmp);
  host_kernels_running += it->holds_lock;
  if (kind == FENCE) wait_for_device();
}

static void release_lock(Launch *it) {
  host_kernels_running -= it->holds_lock;
  it->holds_lock = false;
}

static void end_launch(Launch *it) {
  release_lock(it);
  automatic_fence(it->kind != FENCE && tool.end[it->kind]);
  CALL(end[it->kind], it->id);
}
