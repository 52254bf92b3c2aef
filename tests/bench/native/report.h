// The figures that a host of the benchmark prints.
#pragma once

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline int64_t status_bytes(const char *field) {
  char text[8192] = {0};
  FILE *status = fopen("/proc/self/status", "r");
  if (!status || !fread(text, 1, sizeof text - 1, status) || !strstr(text, field)) abort();
  fclose(status);
  return atoll(strstr(text, field) + strlen(field)) * 1024;
}

static void report(const char *name, int64_t value) { fprintf(stderr, "\nbench %s %" PRId64 "\n", name, value); }
