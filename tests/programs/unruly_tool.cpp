// A third-party tool that misbehaves where UNRULY says: "throw", "exit" or "sleep" (300 ms), a blank, and then "init",
// "args", "finalize", or the label of a kernel or region. It aborts at an end whose begin it did not complete.
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <stdexcept>
#include <string>

static int open_spans;

static void reach(const std::string& place) {
  const std::string wish = std::getenv("UNRULY");
  if (wish == "throw " + place) throw std::runtime_error("from the tool");
  if (wish == "exit " + place) std::exit(7);
  if (wish == "sleep " + place) usleep(300000);
}

static void begin(const char* label) {
  reach(label);
  open_spans++;
}

static void end() {
  if (open_spans-- == 0) std::abort();
}

extern "C" {
void kokkosp_init_library(int, std::uint64_t, std::uint32_t, void*) { reach("init"); }
void kokkosp_parse_args(int, char**) { reach("args"); }
void kokkosp_finalize_library() { reach("finalize"); }
void kokkosp_begin_parallel_for(const char* label, std::uint32_t, std::uint64_t*) { begin(label); }
void kokkosp_end_parallel_for(std::uint64_t) { end(); }
void kokkosp_push_profile_region(const char* label) { begin(label); }
void kokkosp_pop_profile_region() { end(); }
}
