// A Kokkos tool that records what CUPTI says, for tests to replay. It never fences before the end. Into the folder
// RECORDING it writes each activity buffer as buffer-N.bin, and events.tsv, whose lines are CLOCK_REALTIME in
// nanoseconds, the thread, and one of:
//
//   version   CUPTI's version
//   error     call, status
//   hook      name, label, Kokkos's device id or a copy's bytes
//   callback  domain, id, name, enter or exit, correlation id
//   buffer    N, valid bytes, records dropped
//   record    N, offset, kind, correlation id, stream, start, end, graph id, and a kernel's name
//
// Without RECORDING it throws everything away, which shows CUPTI's own cost.
#include <cupti.h>
#include <time.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <fstream>
#include <mutex>
#include <string>

#if CUPTI_API_VERSION >= 130000
using Kernel = CUpti_ActivityKernel10;
#else
using Kernel = CUpti_ActivityKernel9;
#endif

struct Space {
  char name[64];
};

static const char* const folder = std::getenv("RECORDING");
static std::mutex events_lock;
static std::ofstream events;

template <class... Fields>
static void note(const Fields&... fields) {
  if (!folder) return;
  timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  const std::lock_guard<std::mutex> guard(events_lock);
  events << now.tv_sec * 1000000000 + now.tv_nsec << '\t' << gettid();
  ((events << '\t' << fields), ...) << std::endl;
}

static bool succeeded(const char* call, int status) {
  if (status != 0) note("error", call, status), std::fprintf(stderr, "recorder: %s gave %d\n", call, status);
  return status == 0;
}
#define TRY(call) succeeded(#call, call)

static void on_call(void*, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  const auto& call = *static_cast<const CUpti_CallbackData*>(data);
  const char* site = call.callbackSite == CUPTI_API_ENTER ? "enter" : "exit";
  note("callback", domain, id, call.functionName, site, call.correlationId);
}

static void give_buffer(uint8_t** buffer, size_t* size, size_t* most_records) {
  *size = 4 << 20;
  *buffer = static_cast<uint8_t*>(std::calloc(*size, 1));
  *most_records = 0;
}

static void note_records(int number, uint8_t* buffer, size_t valid) {
  CUpti_Activity* record = nullptr;
  while (cuptiActivityGetNextRecord(buffer, valid, &record) == CUPTI_SUCCESS) {
    const auto describe = [&](const auto* work, const char* name) {
      note("record", number, reinterpret_cast<uint8_t*>(record) - buffer, record->kind, work->correlationId,
           work->streamId, work->start, work->end, work->graphId, name ? name : "");
    };
    const auto* kernel = reinterpret_cast<Kernel*>(record);
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) describe(kernel, kernel->name);
    if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) describe(reinterpret_cast<CUpti_ActivityMemcpy6*>(record), "");
    if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET) describe(reinterpret_cast<CUpti_ActivityMemset4*>(record), "");
  }
}

static void take_buffer(CUcontext context, uint32_t stream, uint8_t* buffer, size_t, size_t valid) {
  static std::atomic<int> buffers;
  if (folder) {
    const int number = buffers++;
    size_t dropped = 0;
    TRY(cuptiActivityGetNumDroppedRecords(context, stream, &dropped));
    note("buffer", number, valid, dropped);
    const std::string path = std::string(folder) + "/buffer-" + std::to_string(number) + ".bin";
    std::ofstream(path, std::ios::binary).write(reinterpret_cast<char*>(buffer), valid);
    note_records(number, buffer, valid);
  }
  std::free(buffer);
}

static void enable_callbacks(CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain, uint32_t ids) {
  for (uint32_t id = 1; id < ids; id++) {
    const char* name = nullptr;
    if (cuptiGetCallbackName(domain, id, &name) != CUPTI_SUCCESS || !name) continue;
    for (const char* word : {"Launch", "Memcpy", "Memset", "BeginCapture", "EndCapture"})
      if (std::string(name).find(word) != std::string::npos) TRY(cuptiEnableCallback(1, subscriber, domain, id));
  }
}

extern "C" {
void kokkosp_request_tool_settings(uint32_t, bool* requires_global_fencing) { *requires_global_fencing = false; }

void kokkosp_init_library(int, uint64_t, uint32_t, void*) {
  if (folder) events.open(std::string(folder) + "/events.tsv");
  uint32_t version = 0;
  TRY(cuptiGetVersion(&version));
  note("version", version);
  CUpti_SubscriberHandle subscriber;
  if (!TRY(cuptiSubscribe(&subscriber, on_call, nullptr))) std::_Exit(1);
  TRY(cuptiActivityRegisterCallbacks(give_buffer, take_buffer));
  for (const auto kind : {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                          CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET})
    TRY(cuptiActivityEnable(kind));
  enable_callbacks(subscriber, CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_SIZE);
  enable_callbacks(subscriber, CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_SIZE);
}

void kokkosp_finalize_library() {
  note("hook", "finalize");
  TRY(cuCtxSynchronize());
  TRY(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
}

// Flushes as a snapshot does, with work still on the device.
void kokkosp_profile_event(const char* label) {
  note("hook", "profile_event", label);
  TRY(cuptiActivityFlushAll(0));
}

#define SPAN(kind)                                                             \
  void kokkosp_begin_##kind(const char* label, uint32_t device, uint64_t* id) { \
    note("hook", "begin_" #kind, label, device);                               \
    *id = 0;                                                                   \
  }                                                                            \
  void kokkosp_end_##kind(uint64_t) { note("hook", "end_" #kind); }
SPAN(parallel_for)
SPAN(parallel_reduce)
SPAN(parallel_scan)
SPAN(fence)

void kokkosp_push_profile_region(const char* label) { note("hook", "push_profile_region", label); }
void kokkosp_pop_profile_region() { note("hook", "pop_profile_region"); }

void kokkosp_begin_deep_copy(Space to_space, const char* to, const void*, Space from_space, const char* from,
                             const void*, uint64_t bytes) {
  note("hook", "begin_deep_copy", std::string(to) + '=' + from + ' ' + from_space.name + "->" + to_space.name, bytes);
}
void kokkosp_end_deep_copy() { note("hook", "end_deep_copy"); }
}
