// `snapshot_host PLACES` runs that many kernels, each with a mangled label of its own. Unless KP_SNAPSHOT_SECONDS is 0,
// it then waits for a snapshot of them all, runs one in a hundred again, and waits for the next snapshot.
// It prints lines `bench NAME VALUE` on stderr, and does not finalize.
#define _GNU_SOURCE
#include <glob.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../../host/kokkosp.h"
#include "report.h"

// KP_SNAPSHOT_SECONDS must leave a longer pause than this between snapshots.
enum { QUIET_US = 100000, QUIET_WORK_NS = 1000000, SERIAL = 1 };

static Hooks tool;

static void no_fence(uint32_t device) { (void)device; }

static void run_kernels(uint64_t places, uint64_t stride) {
  char label[256];
  for (uint64_t place = 0; place < places; place += stride) {
    snprintf(label, sizeof label,
             "N11Application7Physics13Hydrodynamics12FiniteVolume14Reconstruction18PiecewiseParabolic"
             "22CharacteristicLimiters19StructuredMeshBlock12FaceCentered10Directions3Ppm15flux_%010" PRIu64 "E",
             place);
    uint64_t id = 0;
    tool.begin[FOR](label, SERIAL, &id);
    tool.end[FOR](id);
  }
}

static int64_t read_ns(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

// The processor time of the tool's threads.
static int64_t background_ns(void) { return read_ns(CLOCK_PROCESS_CPUTIME_ID) - read_ns(CLOCK_THREAD_CPUTIME_ID); }

static void wait_until_quiet(void) {
  int64_t before;
  do {
    before = background_ns();
    usleep(QUIET_US);
  } while (background_ns() - before > QUIET_WORK_NS);
}

// Changes whether a snapshot replaces the profile or appends to it.
static uint64_t profile_stamp(void) {
  glob_t found;
  struct stat file = {0};
  if (!glob("*.kprof", 0, NULL, &found)) stat(found.gl_pathv[0], &file);
  globfree(&found);
  return file.st_ino + file.st_size + file.st_mtim.tv_sec * UINT64_C(1000000000) + file.st_mtim.tv_nsec;
}

// Runs kernels between two snapshots, and gives the processor time of the second.
static int64_t snapshot_after(uint64_t places, uint64_t stride) {
  wait_until_quiet();
  int64_t start = background_ns();
  uint64_t stamp = profile_stamp();
  run_kernels(places, stride);
  while (profile_stamp() == stamp) usleep(10000);
  wait_until_quiet();
  return background_ns() - start;
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fputs("usage: snapshot_host PLACES\n", stderr);
    return 2;
  }
  uint64_t places = strtoull(argv[1], NULL, 10);
  dlopen("libstdc++.so.6", RTLD_NOW | RTLD_GLOBAL);
  report("unloaded_bytes", status_bytes("VmRSS:"));
  tool = load_tool();
  if (!tool.library) return 1;
  tool.init_library(0, INTERFACE_4_5, 0, NULL);
  tool.request_tool_settings(1, &(Settings){.global_fencing = true});
  tool.provide_tool_programming_interface(1, (Actions){.fence = no_fence});

  run_kernels(places, 1);
  if (atof(getenv("KP_SNAPSHOT_SECONDS") ?: "0") > 0) {
    // A snapshot that was under way holds only some of the places.
    snapshot_after(1, 1);
    report("snapshot_ns", snapshot_after(places, 100));
  }
  report("peak_bytes", status_bytes("VmHWM:"));
  _exit(0);
}
