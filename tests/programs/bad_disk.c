// A file system with faults, for LD_PRELOAD. It acts on files whose path contains a variable's value.
//
//   FAILS_AT_CLOSE   once ./full exists, close() says EDQUOT, as NFS does over a quota; LOSES_DATA empties the file too
//   IS_SLOW          each write() takes 100 ms
//   HAS_NO_TSC       read() gives a list of clocks without the processor's counter
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool is_chosen(const char *variable, int descriptor) {
  char link[64], path[4096] = {0};
  snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  return getenv(variable) && readlink(link, path, sizeof path - 1) > 0 && strstr(path, getenv(variable));
}

int close(int descriptor) {
  bool is_written = (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY;
  bool fails = is_written && is_chosen("FAILS_AT_CLOSE", descriptor) && !access("full", F_OK);
  if (fails && getenv("LOSES_DATA") && ftruncate(descriptor, 0)) abort();
  int result = syscall(SYS_close, descriptor);
  if (fails) errno = EDQUOT;
  return fails ? -1 : result;
}

ssize_t write(int descriptor, const void *bytes, size_t length) {
  if (is_chosen("IS_SLOW", descriptor)) usleep(100000);
  return syscall(SYS_write, descriptor, bytes, length);
}

ssize_t read(int descriptor, void *bytes, size_t length) {
  if (is_chosen("HAS_NO_TSC", descriptor)) return snprintf(bytes, length, "hpet acpi_pm \n");
  return syscall(SYS_read, descriptor, bytes, length);
}
