// `caller TOOL PLUGIN SEED` calls MPI from threads that come and go, while others load, unload and fork.
// It prints "rounds N" for the N times that this process has run call_mpi.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stand_in.h"

void (*registered)(W);
static const char *plugin;
static unsigned seed;
static atomic_long rounds;
static atomic_int is_waiting, is_cleaned_up;

static void *calls(void *count) {
  // In a program at a fixed address, this makes its own way to the function everyone's.
  int (*volatile test)(W, W, W) = MPI_Test;
  for (W round = 0; round < (W)count; round++, rounds++) {
    errno = 0;
    call_mpi(round);
    if (errno != EXDEV || !test) abort();
  }
  return NULL;
}

static void load_and_call(int flags) {
  void *module = dlopen(plugin, flags);
  void (*work)(W) = module ? (void (*)(W))dlsym(module, "work") : NULL;
  if (!work) abort();
  for (int round = 0; round < 3; round++, rounds++) work(round);
  dlclose(module);
}

static void *loads(void *count) {
  unsigned state = seed;
  for (W round = 0; round < (W)count; round++) load_and_call(rand_r(&state) % 2 ? RTLD_LAZY : RTLD_NOW);
  return NULL;
}

static void *spawns(void *count) {
  unsigned state = seed;
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN > 65536 ? PTHREAD_STACK_MIN : 65536);
  for (W round = 0; round < (W)count; round++) {
    pthread_t thread;
    if (pthread_create(&thread, &small, calls, (void *)(W)(rand_r(&state) % 100))) abort();
    pthread_join(thread, NULL);
  }
  return NULL;
}

static void *looks_up(void *count) {
  for (W round = 0; round < (W)count; round++) {
    // It must search from this program on, and not from the tool.
    if (!dlsym(RTLD_NEXT, "MPI_Send")) abort();
  }
  return NULL;
}

static void forks(int count, int loads_too) {
  for (int status; count--;) {
    if (fork() == 0) {
      alarm(20);
      calls((void *)3);
      if (loads_too) load_and_call(RTLD_LAZY);
      _exit(0);
    }
    if (wait(&status) < 0 || status != 0) abort();
  }
}

static void clean_up(void *flag) { *(atomic_int *)flag = 1; }

static void *waits(void *unused) {
  pthread_cleanup_push(clean_up, &is_cleaned_up);
  is_waiting = 1;
  MPI_Recv(1, 2, 3, 4, 5, 6, 7);
  pthread_cleanup_pop(0);
  return unused;
}

static pthread_t start(void *(*body)(void *), W count) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, body, (void *)count)) abort();
  return thread;
}

int main(int argc, char **argv) {
  void *tool = argc == 4 ? dlopen(argv[1], RTLD_NOW) : NULL;
  if (!tool) abort();
  plugin = argv[2], seed = atoi(argv[3]);
  void (*finalize)(void) = (void (*)(void))dlsym(tool, "kokkosp_finalize_library");
  ((void (*)(int, uint64_t, uint32_t, void *))dlsym(tool, "kokkosp_init_library"))(0, 20211015, 0, NULL);
  calls((void *)2);

  pthread_t busy[] = {start(calls, 100000), start(calls, 100000), start(loads, 200), start(spawns, 100),
                      start(looks_up, 5000)};
  forks(10, 0);
  for (int thread = 0; thread < 5; thread++) pthread_join(busy[thread], NULL);
  // Only now is no lock of the loader held by the program itself.
  pthread_t looking = start(looks_up, 100000);
  forks(20, 1);
  pthread_join(looking, NULL);

  pthread_t waiting = start(waits, 0);
  while (!is_waiting) usleep(1000);
  pthread_cancel(waiting);
  pthread_join(waiting, NULL);
  if (!is_cleaned_up) abort();

  if (!dlopen(plugin, RTLD_NOW)) abort();
  usleep(seed == 0 ? 3000000 : 0);
  for (int round = 0; round < 5 && seed == 0; round++, rounds++) registered(round);

  printf("rounds %ld\n", (long)rounds);
  fflush(stdout);
  finalize();
  calls((void *)10);
  load_and_call(RTLD_LAZY);
}
