// What a program may do with the things that it shares with a tool: descriptors, memory, the allocator's lock.
#pragma once

#include <malloc.h>
#include <signal.h>
#include <sys/stat.h>

#include "log.h"

#define OWN_DESCRIPTORS 16

#ifdef THREAD_LOCAL_BYTES
_Thread_local char thread_local_data[THREAD_LOCAL_BYTES];
#endif

static ino_t own_file;

static void check_own_descriptors(void) {
  struct stat facts;
  for (int number = 3; own_file && number < 3 + OWN_DESCRIPTORS; number++)
    if (fstat(number, &facts) || facts.st_ino != own_file || facts.st_size)
      log_line("fault the tool wrote to or closed the program's descriptor %d", number);
}

// Closes every descriptor, and gives the first numbers to an empty file that the tool must leave alone.
static void reuse_descriptors(void) {
  struct stat facts;
  check_own_descriptors();
  for (int number = 3; number < 1024; number++) close(number);
  for (int i = 0; i < OWN_DESCRIPTORS; i++) fstat(open("own", O_WRONLY | O_CREAT, 0644), &facts);
  own_file = facts.st_ino;
}

// Under `ulimit -v`, leaves less than a page.
static void take_all_memory(void) {
  for (size_t bytes = (size_t)1 << 30; bytes >= 4096; bytes /= 2)
    while (mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED) continue;
}

static void exit_with_signal(int signal) { exit(signal); }

static ssize_t raise_sigterm(void *cookie, const char *text, size_t length) {
  (void)cookie, (void)text;
  raise(SIGTERM);
  return length;
}

// malloc_stats prints while it holds the allocator's lock.
static void exit_in_malloc(void) {
  signal(SIGTERM, exit_with_signal);
  stderr = fopencookie(NULL, "w", (cookie_io_functions_t){.write = raise_sigterm});
  setbuf(stderr, NULL);
  malloc_stats();
}
