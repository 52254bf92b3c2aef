// A stand-in for the parts of CUPTI that need a GPU, compiled against NVIDIA's headers so that its layouts are
// NVIDIA's. The program that includes it exports it. What works with no GPU is passed on to the real library at
// REAL_CUPTI: the version, the names of callbacks and errors, and stepping through a buffer.
//
// STAND_IN_FAIL=FUNCTION:STATUS makes that function fail. Any call after that, or in a forked child, aborts.
#pragma once

#include <cupti.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#if CUPTI_API_VERSION >= 130000
typedef CUpti_ActivityKernel10 KernelRecord;
#else
typedef CUpti_ActivityKernel9 KernelRecord;
#endif

enum { MAX_CALLBACK_ID = 4096 };

static struct {
  pid_t pid;
  bool failed, callbacks[CUPTI_CB_DOMAIN_SIZE][MAX_CALLBACK_ID], kinds[CUPTI_ACTIVITY_KIND_COUNT];
  CUpti_CallbackFunc callback;
  CUpti_BuffersCallbackRequestFunc request;
  CUpti_BuffersCallbackCompleteFunc complete;
  uint8_t *buffer;
  size_t size, valid, dropped;
  pthread_mutex_t lock;
} cupti = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void *real_function(const char *name) {
  static void *library;
  if (!library) library = dlopen(REAL_CUPTI, RTLD_NOW | RTLD_DEEPBIND);
  void *function = library ? dlsym(library, name) : NULL;
  if (!function) fprintf(stderr, "%s\n", dlerror()), abort();
  return function;
}

#define REAL(function, ...)                        \
  ({                                               \
    static __typeof__(function) *real;             \
    if (!real) real = real_function(#function);    \
    real(__VA_ARGS__);                             \
  })

static CUptiResult status_of(const char *function) {
  if (!cupti.pid) cupti.pid = getpid();
  if (cupti.failed || cupti.pid != getpid()) fprintf(stderr, "%s must not be called now\n", function), abort();
  const char *failing = getenv("STAND_IN_FAIL");
  const size_t length = strlen(function);
  cupti.failed = failing && !strncmp(failing, function, length) && failing[length] == ':';
  return cupti.failed ? atoi(failing + length + 1) : CUPTI_SUCCESS;
}

CUptiResult cuptiGetVersion(uint32_t *version) {
  const char *other = getenv("STAND_IN_VERSION");
  return other ? (*version = atoi(other), CUPTI_SUCCESS) : REAL(cuptiGetVersion, version);
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text) {
  return REAL(cuptiGetResultString, result, text);
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name) {
  return REAL(cuptiGetCallbackName, domain, id, name);
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t valid, CUpti_Activity **record) {
  return REAL(cuptiActivityGetNextRecord, buffer, valid, record);
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *data) {
  *handle = data, cupti.callback = callback;
  return status_of(__func__);
}

CUptiResult cuptiEnableCallback(uint32_t on, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id) {
  (void)handle, cupti.callbacks[domain][id] = on;
  return status_of(__func__);
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t *id) {
  *id = (uintptr_t)node;
  return status_of(__func__);
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  cupti.request = request, cupti.complete = complete;
  return status_of(__func__);
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  cupti.kinds[kind] = true;
  return status_of(__func__);
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  cupti.kinds[kind] = false;
  return status_of(__func__);
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *dropped) {
  (void)context, (void)stream, *dropped = __atomic_exchange_n(&cupti.dropped, 0, __ATOMIC_RELAXED);
  return status_of(__func__);
}

static void *complete_buffer(void *unused) {
  if (cupti.buffer) cupti.complete(NULL, 0, cupti.buffer, cupti.size, cupti.valid);
  cupti.buffer = NULL, cupti.size = cupti.valid = 0;
  return unused;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags) {
  const CUptiResult status = status_of(__func__);
  (void)flags, pthread_mutex_lock(&cupti.lock), complete_buffer(NULL), pthread_mutex_unlock(&cupti.lock);
  return status;
}

// A full buffer is handed over on another thread, as CUPTI does.
static inline void add_record(const void *record, size_t size) {
  if (!cupti.kinds[((const CUpti_Activity *)record)->kind]) return;
  pthread_mutex_lock(&cupti.lock);
  if (cupti.valid + size > cupti.size) {
    pthread_t worker;
    size_t most_records;
    pthread_create(&worker, NULL, complete_buffer, NULL), pthread_join(worker, NULL);
    cupti.request(&cupti.buffer, &cupti.size, &most_records);
  }
  memcpy(cupti.buffer + cupti.valid, record, size), cupti.valid += size;
  pthread_mutex_unlock(&cupti.lock);
}

typedef struct {
  CUpti_CallbackDomain domain;
  CUpti_CallbackId id;
} Function;

// `name` has no version, as in cudaLaunchKernel.
static inline Function find_function(const char *name) {
  const CUpti_CallbackDomain domain = strstr(name, "cuda") ? CUPTI_CB_DOMAIN_RUNTIME_API : CUPTI_CB_DOMAIN_DRIVER_API;
  const size_t length = strlen(name);
  for (CUpti_CallbackId id = 1; id < MAX_CALLBACK_ID; id++) {
    const char *known = NULL;
    if (cuptiGetCallbackName(domain, id, &known) || !known || strncmp(known, name, length)) continue;
    if (!known[length] || !strncmp(known + length, "_v", 2)) return (Function){domain, id};
  }
  fprintf(stderr, "CUPTI has no callback %s\n", name), abort();
}

static inline void call(Function function, uint32_t correlation, const void *parameters, int status) {
  if (!cupti.callbacks[function.domain][function.id]) return;
  CUpti_CallbackData data = {.functionParams = parameters, .correlationId = correlation};
  data.callbackSite = CUPTI_API_ENTER, cupti.callback(NULL, function.domain, function.id, &data);
  data.functionReturnValue = &status;
  data.callbackSite = CUPTI_API_EXIT, cupti.callback(NULL, function.domain, function.id, &data);
}

static inline uint64_t unix_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}
