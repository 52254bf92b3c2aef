// `workloads NAME` runs one workload on Kokkos's default back end. It prints its own measurements as `NAME = NUMBER`,
// to be added up by name. Times are in seconds, from CUDA events where there are any.
#include <sys/wait.h>
#include <unistd.h>

#include <Kokkos_Core.hpp>
#include <Kokkos_Graph.hpp>
#include <chrono>
#include <cstdio>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

using Device = Kokkos::DefaultExecutionSpace;
using Policy = Kokkos::RangePolicy<Device>;

constexpr long long MICROSECOND = 1000, MILLISECOND = 1000 * MICROSECOND;

KOKKOS_INLINE_FUNCTION long long now() {
#ifdef __CUDA_ARCH__
  long long nanoseconds;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
  return nanoseconds;
#else
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
#endif
}

struct Spin {
  long long nanoseconds;
  KOKKOS_FUNCTION void operator()(int) const {
    for (const long long start = now(); now() - start < nanoseconds;) continue;
  }
  KOKKOS_FUNCTION void operator()(int index, int& sum) const { (*this)(index), sum++; }
};

// Kokkos copies a functor of 512 bytes to constant memory before its launch, and one of 32 KiB to global memory.
template <int BYTES>
struct Padded : Spin {
  char padding[BYTES] = {};
};

static void print(const std::string& name, double value) { std::printf("%s = %.9f\n", name.c_str(), value); }

template <class Functor = Spin>
static void spin(const char* label, long long nanoseconds, const Device& instance = Device()) {
  Kokkos::parallel_for(label, Policy(instance, 0, 1), Functor{nanoseconds});
}

static void reduce(const char* label, long long nanoseconds) {
  int sum = 0;
  Kokkos::parallel_reduce(label, Policy(0, 1), Spin{nanoseconds}, sum);
}

static void on_host(const char* label) {
  Kokkos::parallel_for(label, Kokkos::RangePolicy<Kokkos::Serial>(0, 1), Spin{MILLISECOND});
}

template <class Work>
static void region(const char* name, Work work) {
  Kokkos::Profiling::pushRegion(name);
  work();
  Kokkos::Profiling::popRegion();
}

// Events are read after the workload, so that measuring never waits for the device.
static std::vector<std::function<void()>> readings;

#ifdef KOKKOS_ENABLE_CUDA
#define CUDA KOKKOS_IMPL_CUDA_SAFE_CALL
constexpr size_t COPY_BYTES = 256 << 20;

// The reading gives the seconds that `work` took on this instance.
template <class Work>
static auto between_events(const Device& instance, Work work) {
  cudaEvent_t start, stop;
  CUDA(cudaEventCreate(&start));
  CUDA(cudaEventCreate(&stop));
  CUDA(cudaEventRecord(start, instance.cuda_stream()));
  work();
  CUDA(cudaEventRecord(stop, instance.cuda_stream()));
  return [=] {
    float milliseconds = 0;
    CUDA(cudaEventElapsedTime(&milliseconds, start, stop));
    return milliseconds / 1e3;
  };
}

__global__ void plain_cuda_kernel(Spin spin) { spin(0); }

static void outside_kokkos(long long nanoseconds) {
  plain_cuda_kernel<<<1, 1, 0, Device().cuda_stream()>>>(Spin{nanoseconds});
}
#else
constexpr size_t COPY_BYTES = 16 << 20;

template <class Work>
static auto between_events(const Device&, Work work) {
  const Kokkos::Timer timer;
  work();
  return [seconds = timer.seconds()] { return seconds; };
}

static void outside_kokkos(long long nanoseconds) { Spin{nanoseconds}(0); }
#endif

// Prints the device's time as NAME, and the host's as `NAME on the host`.
template <class Work>
static void measure(const std::string& name, Work work, const Device& instance = Device()) {
  const Kokkos::Timer timer;
  const auto reading = between_events(instance, work);
  readings.push_back([=, host = timer.seconds()] { print(name, reading()), print(name + " on the host", host); });
}

// A kernel's first launch loads its code, and kp fences until it has seen that device times work.
static void warm_up(const Device& instance = Device()) {
  for (int i = 0; i < 20; i++) spin("warm-up", 10 * MICROSECOND, instance);
  Kokkos::fence();
}

static void timing() {
  warm_up();
  for (int i = 0; i < 5; i++) {
    measure("alone", [] { spin("alone", 10 * MILLISECOND); });
    spin("long", 50 * MILLISECOND);
    measure("after-long", [] { spin("after-long", 10 * MILLISECOND); });
  }
}

static void two_streams() {
  const auto halves = Kokkos::Experimental::partition_space(Device(), 1, 1);
  for (const auto& half : halves) warm_up(half);
  for (int i = 0; i < 5; i++) {
    measure("left", [&] { spin("left", 10 * MILLISECOND, halves[0]); }, halves[0]);
    measure("right", [&] { spin("right", 10 * MILLISECOND, halves[1]); }, halves[1]);
  }
  Kokkos::fence();
}

static void copies() {
  warm_up();
  const Kokkos::View<char*> device("device", COPY_BYTES);
  const Kokkos::View<char*, Kokkos::SharedHostPinnedSpace> host("host", COPY_BYTES);
  print("bytes", COPY_BYTES);
  for (int i = 0; i < 5; i++) {
    Kokkos::fence();
    measure("up", [&] { Kokkos::deep_copy(device, host); });
    measure("down", [&] { Kokkos::deep_copy(Device(), host, device); });
  }
}

static void fills() {
  const Kokkos::View<double*> view("filled", 2 * COPY_BYTES);
  const auto fill = [&](double value) { Kokkos::deep_copy(Device(), view, value); };
  fill(1), fill(0);
  warm_up();
  // These are short: behind a kernel, the events leave out the time of the launch.
  spin("lead-in", 10 * MILLISECOND);
  measure("fill", [&] { region("fill", [&] { fill(1); }); });
  measure("memset", [&] { region("memset", [&] { fill(0); }); });
}

static void other_launches() {
  const auto graph = Kokkos::Experimental::create_graph(Device(), [](auto root) {
    root.then_parallel_for("first node", Policy(0, 1), Spin{5 * MILLISECOND})
        .then_parallel_for("second node", Policy(0, 1), Spin{5 * MILLISECOND});
  });
  graph.submit();
  reduce("warm-up", 0);
  spin<Padded<1000>>("warm-up", 0);
  spin<Padded<40000>>("warm-up", 0);
  outside_kokkos(0);
  warm_up();
  measure("graph", [&] { region("graph", [&] { graph.submit(); }); });
  measure("plain", [] { region("plain", [] { outside_kokkos(10 * MILLISECOND); }); });
  measure("1kB-functor", [] { spin<Padded<1000>>("1kB-functor", 10 * MILLISECOND); });
  measure("40kB-functor", [] { spin<Padded<40000>>("40kB-functor", 10 * MILLISECOND); });
  measure("reduction", [] { reduce("reduction", 10 * MILLISECOND); });
}

static void everything_timed() { timing(), two_streams(), copies(), fills(), other_launches(); }

static void short_kernels() {
  constexpr int KERNELS = 20000;
  print("kernels", KERNELS);
  for (int i = 0; i < 50; i++) warm_up();
  // Empty kernels show the host's cost, which a busy device hides.
  for (const auto& [label, nanoseconds] : {std::pair{"short", 5 * MICROSECOND}, std::pair{"empty", 0LL}}) {
    measure(label, [label = label, nanoseconds = nanoseconds] {
      for (int i = 0; i < KERNELS; i++) spin(label, nanoseconds);
    });
    Kokkos::fence();
  }
}

// Its own type, so that a profiler's list shows which kernels it took even with no labels.
struct Marked : Spin {};

static void labels() {
  for (int i = 0; i < 2; i++) spin("unwanted", MICROSECOND), spin<Marked>("chosen", MICROSECOND);
  spin("unwanted", MICROSECOND);
}

#ifdef KOKKOS_ENABLE_CUDA
// Captures three kernels of 1 ms, and replays them five times.
static void capture(unsigned stream_flags) {
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t replay;
  CUDA(cudaStreamCreateWithFlags(&stream, stream_flags));
  const Device instance(stream);
  warm_up(instance);
  CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  region("capture", [&] {
    for (int i = 0; i < 3; i++) spin("captured", MILLISECOND, instance);
  });
  CUDA(cudaStreamEndCapture(stream, &graph));
  CUDA(cudaGraphInstantiate(&replay, graph));
  CUDA(cudaGraphLaunch(replay, stream));
  const auto replays = [&] {
    for (int i = 0; i < 5; i++) CUDA(cudaGraphLaunch(replay, stream));
  };
  measure("replay", [&] { region("replay", replays); }, instance);
  measure("after-capture", [&] { spin("after-capture", 10 * MILLISECOND, instance); }, instance);
  Kokkos::fence();
}
#endif

// A forked child may not use the device, but may do anything else.
static void in_child(const char* name, void (*work)()) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) alarm(3), work(), std::exit(0);
  int status = -1;
  waitpid(child, &status, 0);
  print(name, status);
}

static void forks() {
  warm_up();
  spin("on the device", 20 * MILLISECOND);
  on_host("on the host");
  in_child("status of a child that exits", [] {});
  in_child("status of a child that works", [] { region("child", [] { on_host("in the child"); }); });
  spin("last", MILLISECOND);
}

static void no_finalize() {
  warm_up();
  spin("last", 10 * MILLISECOND);
  print("finished", 1);
  std::exit(0);
}

static void mixed() {
  two_streams(), copies(), fills(), other_launches();
  Kokkos::Profiling::markEvent("flush");
  std::thread([] { spin("from a thread", MILLISECOND); }).join();
  on_host("on the host");
#ifdef KOKKOS_ENABLE_CUDA
  capture(cudaStreamDefault);
#endif
}

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> workloads = {
      {"timing", timing},
      {"two-streams", two_streams},
      {"copies", copies},
      {"everything-timed", everything_timed},
      {"short-kernels", short_kernels},
      {"labels", labels},
      {"forks", forks},
      {"no-finalize", no_finalize},
      {"mixed", mixed},
#ifdef KOKKOS_ENABLE_CUDA
      {"blocking-capture", [] { capture(cudaStreamDefault); }},
      {"non-blocking-capture", [] { capture(cudaStreamNonBlocking); }},
#endif
  };
  const auto workload = workloads.find(argc > 1 ? argv[1] : "");
  if (workload == workloads.end()) return std::fputs("this build has no such workload\n", stderr), 2;
  Kokkos::initialize(argc, argv);
  workload->second();
  Kokkos::fence();
  for (const auto& reading : readings) reading();
  Kokkos::finalize();
  print("finished", 1);
}
