// The scripted host: `host SCRIPT LOG` plays Kokkos's part, one step at a time. tests/src/script.rs writes the scripts.
#define _GNU_SOURCE
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/wait.h>

#include "process.h"
#include "runtime.h"

#define HANDLES 65536
#define THREADS 1024
#define ACTION(name) static void do_##name(__attribute__((unused)) const Step *step)

static Step *script, *exit_steps;
static Launch launches[HANDLES];
static uint32_t sections[HANDLES];
static _Atomic uint64_t barrier_arrivals[HANDLES];
static _Thread_local pthread_t children[THREADS];
static _Thread_local int child_count;
static _Thread_local jmp_buf *landing;

static void run(const Step *step) {
  for (; step; step = step->next) step->action(step);
}

// A throw lands in each frame that has something to undo, so the frames below are gone by then, as in C++.
static bool throws(const Step *body) {
  jmp_buf here, *outer = landing;
  uint64_t outer_counter = counter;
  landing = &here;
  if (setjmp(here)) {
    landing = outer;
    counter = outer_counter;
    return true;
  }
  run(body);
  landing = outer;
  return false;
}

static _Noreturn void unwind(void) {
  if (!landing) die("a throw", "nothing catches it");
  longjmp(*landing, 1);
}

static size_t handle(const Step *step, int index) {
  if (number(step, index) >= HANDLES) die("too many", "named handles");
  return number(step, index);
}

static void pass_arguments(int count, char **words) {
  CALL(parse_args, count, words);
  for (int i = 0; i < count; i++) memset(words[i], '#', strlen(words[i]));
}

ACTION(load) { tool = load_tool(); }
ACTION(cpp_runtime) {
  if (!dlopen("libstdc++.so.6", RTLD_NOW | RTLD_GLOBAL)) die("no C++ runtime", dlerror());
}
ACTION(unload) {
  if (tool.library) dlclose(tool.library);
  tool = (Hooks){0};
}
ACTION(interface_version) { interface_version = number(step, 0); }
ACTION(check_state) { checks_state = true; }
ACTION(trap_floats) { feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW); }

ACTION(init) {
  CALL(init_library, 0, interface_version, 0, NULL);
  settings.global_fencing = true;
  CALL(request_tool_settings, 1, &settings);
  CALL(provide_tool_programming_interface, 1, (Actions){.fence = requested_fence});
}
ACTION(usual_args) {
  char *line = strdup(getenv("KOKKOS_TOOLS_ARGS") ?: "host"), *words[64] = {0}, *rest;
  int count = 0;
  while (count < 63 && (words[count] = strtok_r(count ? NULL : line, " \t", &rest))) count++;
  if (count) pass_arguments(count, words);
  free(line);
}
ACTION(args) {
  char *words[step->count + 1];
  for (int i = 0; i < step->count; i++) words[i] = strdup(step->arguments[i].text);
  words[step->count] = NULL;
  pass_arguments(step->count, words);
  for (int i = 0; i < step->count; i++) free(words[i]);
}
ACTION(help) { CALL(print_help, label(step, 0)); }
ACTION(finalize) { CALL(finalize_library); }

ACTION(launch) {
  Launch it;
  begin_launch(&it, step);
  if (throws(step->body)) {
    release_lock(&it);
    unwind();
  }
  end_launch(&it);
}
ACTION(begin) { begin_launch(&launches[handle(step, 3)], step); }
ACTION(end) { end_launch(&launches[handle(step, 0)]); }
ACTION(end_id) { end_launch(&(Launch){.kind = number(step, 0), .id = number(step, 1)}); }
ACTION(push) {
  automatic_fence(tool.push_profile_region);
  CALL(push_profile_region, label(step, 0));
}
ACTION(pop) {
  automatic_fence(tool.pop_profile_region);
  CALL(pop_profile_region);
}
ACTION(region) {
  do_push(step);
  bool threw = throws(step->body);
  do_pop(step);
  if (threw) unwind();
}
ACTION(allocate) { CALL(allocate_data, space(step, 0), label(step, 1), number(step, 2), number(step, 3)); }
ACTION(deallocate) { CALL(deallocate_data, space(step, 0), label(step, 1), number(step, 2), number(step, 3)); }
ACTION(begin_copy) {
  CALL(begin_deep_copy, space(step, 0), label(step, 1), number(step, 2), space(step, 3), label(step, 4),
       number(step, 5), number(step, 6));
}
ACTION(end_copy) { CALL(end_deep_copy); }
ACTION(create_section) { CALL(create_profile_section, label(step, 0), &sections[handle(step, 1)]); }
ACTION(forge_section) { sections[handle(step, 0)] = number(step, 1); }
ACTION(start_section) { CALL(start_profile_section, sections[handle(step, 0)]); }
ACTION(stop_section) { CALL(stop_profile_section, sections[handle(step, 0)]); }
ACTION(destroy_section) { CALL(destroy_profile_section, sections[handle(step, 0)]); }
ACTION(event) { CALL(profile_event, label(step, 0)); }
ACTION(metadata) { CALL(declare_metadata, label(step, 0), label(step, 1)); }
ACTION(sync) { CALL(dual_view_sync, label(step, 0), number(step, 1), number(step, 2)); }
ACTION(modify) { CALL(dual_view_modify, label(step, 0), number(step, 1), number(step, 2)); }

ACTION(note) { log_line("note %s", label(step, 0)); }
ACTION(spin) {
  uint64_t start = now_ns(), wanted = number(step, 1) * 1000, spun;
  while ((spun = now_ns() - start) < wanted) continue;
  log_line("time %" PRIu64 " %s", spun, label(step, 0));
}
ACTION(timed) {
  uint64_t start = now_ns();
  run(step->body);
  log_line("time %" PRIu64 " %s", now_ns() - start, label(step, 0));
}
ACTION(sleep) {
  struct timespec left = {number(step, 0) / 1000000, number(step, 0) % 1000000 * 1000};
  while (nanosleep(&left, &left)) continue;
}
ACTION(hang) {
  for (;;) pause();
}
ACTION(queue) {
  uint64_t now = now_ns(), idle = device_idle_at_ns;
  while (!atomic_compare_exchange_weak(&device_idle_at_ns, &idle, (idle > now ? idle : now) + number(step, 0) * 1000))
    continue;
}

ACTION(repeat) {
  uint64_t outer = counter, times = number(step, 0);
  for (counter = 0; counter < times; counter++) run(step->body);
  counter = outer;
}
ACTION(catching) { throws(step->body); }
ACTION(throw) { unwind(); }
ACTION(join) {
  while (child_count) pthread_join(children[--child_count], NULL);
}

typedef struct {
  const Step *steps;
  uint64_t counter;
} Thread;

static void *run_thread(void *boxed) {
  Thread thread = *(Thread *)boxed;
  free(boxed);
  counter = thread.counter;
  run(thread.steps);
  for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++) free(buffers[i].text);
  return NULL;
}

ACTION(thread) {
  Thread *thread = malloc(sizeof *thread);
  *thread = (Thread){step->body, counter};
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  if (step->count) pthread_attr_setstacksize(&attributes, number(step, 0));
  if (child_count == THREADS || pthread_create(&children[child_count++], &attributes, run_thread, thread))
    die("too many", "threads");
}

static void check_cancelled(void *is_done) {
  if (!*(bool *)is_done) log_line("fault a hook acted on a pending cancellation");
}

ACTION(cancelled) {
  volatile bool is_done = false;
  pthread_cleanup_push(check_cancelled, (void *)&is_done);
  pthread_cancel(pthread_self());
  run(step->body);
  is_done = true;
  pthread_testcancel();
  log_line("fault a pending cancellation was lost");
  pthread_cleanup_pop(false);
}
ACTION(barrier) {
  _Atomic uint64_t *arrivals = &barrier_arrivals[handle(step, 0)];
  uint64_t parties = number(step, 1), released_at = ((*arrivals)++ / parties + 1) * parties;
  while (*arrivals < released_at) usleep(20);
}

static void run_exit_steps(void) { run(exit_steps); }

ACTION(at_exit) {
  exit_steps = step->body;
  atexit(run_exit_steps);
}
ACTION(exit) { exit(number(step, 0)); }
ACTION(abort) { abort(); }
ACTION(segfault) { *(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 0; }
ACTION(raise) { raise(number(step, 0)); }
ACTION(fork) {
  int status = -1;
  pid_t child = fork();
  if (child == 0) {
    run(step->body);
    exit(0);
  }
  if (child > 0) waitpid(child, &status, 0);
  if (status) log_line("fault a forked child ended with wait status %d", status);
}
ACTION(chdir) {
  if (chdir(label(step, 0))) die("cannot change folder", label(step, 0));
}
ACTION(shell) {
  if (system(label(step, 0))) die("failed", label(step, 0));
}
ACTION(reuse_descriptors) { reuse_descriptors(); }
ACTION(take_all_memory) { take_all_memory(); }
ACTION(exit_in_malloc) { exit_in_malloc(); }
ACTION(exit_on) { signal(number(step, 0), exit_with_signal); }
ACTION(touch) {
  char *block = mmap(NULL, number(step, 0), PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  run(step->body);
  munmap(block, number(step, 0));
}
ACTION(print) { printf("%s", label(step, 0)); }
ACTION(make_keys) {
  pthread_key_t key;
  uint64_t made = 0;
  while (made < number(step, 0) && !pthread_key_create(&key, NULL)) made++;
  if (made < number(step, 0)) log_line("fault pthread_key_create failed after %" PRIu64 " keys", made);
}
ACTION(status) {
  const char *field = label(step, 0);
  size_t length = strlen(field);
  char line[256];
  FILE *status = fopen("/proc/self/status", "r");
  if (!status) die("cannot read", "/proc/self/status");
  while (fgets(line, sizeof line, status))
    if (!strncmp(line, field, length) && line[length] == ':')
      log_line("status %s %lld", field, atoll(line + length + 1));
  fclose(status);
}

#define VERB(name) {#name, do_##name}
static const Verb verbs[] = {
    VERB(load), VERB(cpp_runtime), VERB(unload), VERB(interface_version), VERB(check_state), VERB(trap_floats),
    VERB(init), VERB(usual_args), VERB(args), VERB(help), VERB(finalize),
    VERB(launch), VERB(begin), VERB(end), VERB(end_id), VERB(push), VERB(pop), VERB(region),
    VERB(allocate), VERB(deallocate), VERB(begin_copy), VERB(end_copy),
    VERB(create_section), VERB(forge_section), VERB(start_section), VERB(stop_section), VERB(destroy_section),
    VERB(event), VERB(metadata), VERB(sync), VERB(modify),
    VERB(note), VERB(spin), VERB(timed), VERB(sleep), VERB(hang), VERB(queue),
    VERB(repeat), VERB(catching), VERB(throw), VERB(thread), VERB(join), VERB(barrier),
    VERB(at_exit), VERB(exit), VERB(abort), VERB(segfault), VERB(raise), VERB(fork), VERB(chdir), VERB(print),
    VERB(make_keys), VERB(status), VERB(shell), VERB(cancelled), VERB(reuse_descriptors), VERB(take_all_memory),
    VERB(exit_in_malloc), VERB(exit_on), VERB(touch),
    {0},
};

int main(int argc, char **argv) {
  if (argc < 3) die("usage", "host SCRIPT LOG");
  FILE *file = fopen(argv[1], "r");
  if (!file) die("cannot read", argv[1]);
  script = read_steps(file, verbs);
  fclose(file);
  open_log(argv[2]);
  run(script);
  check_own_descriptors();
}
