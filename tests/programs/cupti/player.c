// `player FILE` plays both Kokkos and CUDA, from lines whose fields are separated by tabs:
//
//   push NAME, pop, kernel NAME, end, copy NAME BYTES, end-copy, fence NAME, end-fence      Kokkos's hooks
//   call FUNCTION CORRELATION [STREAM [STATUS]]                                             a call of CUDA's
//   node ID, clone ID ORIGINAL                                                              a graph gets a node
//   record KIND CORRELATION STREAM START LENGTH BYTES NODE NAME                             work has finished
//   dropped COUNT, say TEXT, list, sleep MICROSECONDS, fork, exit, kill
//   launch-until-exit MICROSECONDS           launches until a signal handler calls exit
//
// KIND is kernel, to-device, to-host, on-device, peer or memset. Times are nanoseconds; START counts from the start of
// the play, or is `now`, or `none`. `list` prints what is enabled, and each fence of the tool prints `fence`.
#define _GNU_SOURCE
#include <signal.h>
#include <sys/wait.h>

#include "../../host/kokkosp.h"
#include "stand_in.h"

enum { CUDA_INSTANCE = (2 << 24) + 1 };

static Hooks hooks;
static uint64_t began;
static char *fields;

static const char *text(void) { return fields ? strsep(&fields, "\t\n") : ""; }
static int64_t number(void) { return strtoll(text(), NULL, 10); }
static bool is(const char *word, const char *other) { return !strcmp(word, other); }
static void fence(uint32_t device) { (void)device, puts("fence"); }

static void play_record(void) {
  const char *kind = text();
  const uint32_t correlation = number(), stream = number();
  const char *when = text();
  const int64_t length = number(), bytes = number(), node = number();
  const uint64_t start = is(when, "now") ? unix_ns() : is(when, "none") ? 0 : began + atoll(when);
#define ADD(Type, ...)                                                                                          \
  add_record(&(Type){.correlationId = correlation, .streamId = stream, .start = start, .end = start + length, \
                     .graphNodeId = node, .deviceId = 3, __VA_ARGS__},                                          \
             sizeof(Type))
  if (is(kind, "kernel")) return ADD(KernelRecord, .kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .name = strdup(text()));
  if (is(kind, "memset")) return ADD(CUpti_ActivityMemset4, .kind = CUPTI_ACTIVITY_KIND_MEMSET, .bytes = bytes);
  if (is(kind, "peer"))
    return ADD(CUpti_ActivityMemcpyPtoP4, .kind = CUPTI_ACTIVITY_KIND_MEMCPY2, .bytes = bytes,
               .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_PTOP);
  const uint8_t direction = is(kind, "to-device") ? CUPTI_ACTIVITY_MEMCPY_KIND_HTOD
                            : is(kind, "to-host") ? CUPTI_ACTIVITY_MEMCPY_KIND_DTOH
                                                  : CUPTI_ACTIVITY_MEMCPY_KIND_DTOD;
  ADD(CUpti_ActivityMemcpy6, .kind = CUPTI_ACTIVITY_KIND_MEMCPY, .bytes = bytes, .copyKind = direction);
}

static void play_node(CUpti_CallbackId id) {
  CUpti_GraphData graph = {.node = (CUgraphNode)number()};
  graph.originalNode = (CUgraphNode)number();
  const CUpti_ResourceData data = {.resourceDescriptor = &graph};
  if (cupti.callbacks[CUPTI_CB_DOMAIN_RESOURCE][id]) cupti.callback(NULL, CUPTI_CB_DOMAIN_RESOURCE, id, &data);
}

static void play_call(void) {
  const Function function = find_function(text());
  const uint32_t correlation = number();
  const cudaStreamEndCapture_v10000_params parameters = {.stream = (cudaStream_t)number()};
  call(function, correlation, &parameters, number());
}

static void list_enabled(void) {
  for (int domain = CUPTI_CB_DOMAIN_DRIVER_API; domain <= CUPTI_CB_DOMAIN_RUNTIME_API; domain++) {
    const char *name;
    for (int id = 0; id < MAX_CALLBACK_ID; id++)
      if (cupti.callbacks[domain][id] && !cuptiGetCallbackName(domain, id, &name)) printf("callback %s\n", name);
  }
  for (int kind = 0; kind < CUPTI_ACTIVITY_KIND_COUNT; kind++)
    if (cupti.kinds[kind]) printf("kind %d\n", kind);
}

static void play_fork(void) {
  int status = -1;
  if (!fork()) call(find_function("cudaLaunchKernel"), 1, NULL, 0), exit(0);
  wait(&status), printf("child %d\n", status);
}

static void play_until_exit(void) {
  const Function function = find_function("cudaLaunchKernel");
  signal(SIGALRM, exit), ualarm(number(), 0);
  for (uint32_t correlation = 1;; correlation++) call(function, correlation % 1000, NULL, 0);
}

static void play(const char *step) {
  static uint64_t ids[64];
  static int depth;
  const Space host = {"Host"}, device = {"Cuda"};
  if (is(step, "push")) return hooks.push_profile_region(text());
  if (is(step, "pop")) return hooks.pop_profile_region();
  if (is(step, "kernel")) return hooks.begin[FOR](text(), CUDA_INSTANCE, &ids[depth++]);
  if (is(step, "end")) return hooks.end[FOR](ids[--depth]);
  if (is(step, "fence")) return hooks.begin[FENCE](text(), CUDA_INSTANCE, &ids[depth++]);
  if (is(step, "end-fence")) return hooks.end[FENCE](ids[--depth]);
  if (is(step, "copy")) {
    const char *name = text();
    return hooks.begin_deep_copy(device, name, 64, host, "mirror", 128, number());
  }
  if (is(step, "end-copy")) return hooks.end_deep_copy();
  if (is(step, "call")) return play_call();
  if (is(step, "node")) return play_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED);
  if (is(step, "clone")) return play_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED);
  if (is(step, "record")) return play_record();
  if (is(step, "dropped")) return (void)__atomic_add_fetch(&cupti.dropped, number(), __ATOMIC_RELAXED);
  if (is(step, "say")) return (void)puts(text());
  if (is(step, "list")) return list_enabled();
  if (is(step, "sleep")) return (void)usleep(number());
  if (is(step, "fork")) return play_fork();
  if (is(step, "launch-until-exit")) return play_until_exit();
  if (is(step, "exit")) exit(0);
  if (is(step, "kill")) raise(SIGKILL);
  fprintf(stderr, "no step is named %s\n", step), abort();
}

int main(int argc, char **argv) {
  FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;
  if (!file || !dlopen(REAL_DRIVER, RTLD_NOW)) abort();
  setlinebuf(stdout);
  hooks = load_tool();
  hooks.init_library(0, INTERFACE_4_5, 0, NULL);
  hooks.request_tool_settings(1, &(Settings){0});
  hooks.provide_tool_programming_interface(1, (Actions){.fence = fence});
  began = unix_ns();
  char *line = NULL;
  for (size_t room = 0; getline(&line, &room, file) > 0;) fields = line, play(text());
  hooks.finalize_library();
}
