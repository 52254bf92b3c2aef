// A stand-in for the question about captures in CUDA's driver (PREFIX=cu) or in HIP (PREFIX=hip). A blocking stream is
// being captured while the current folder has a file named `capturing`. It prints `left` if an error is not taken.
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

#define JOIN(a, b) a##b
#define NAMED(prefix, rest) JOIN(prefix, rest)

enum { IMPLICIT_CAPTURE = 906 };
enum { cu_legacy_stream = 1, hip_legacy_stream = 0, cu_keeps_errors = 0, hip_keeps_errors = 1 };

static int last_error;

int NAMED(PREFIX, StreamIsCapturing)(uintptr_t stream, int *status) {
  if (last_error) puts("left");
  const int is_refused = stream == NAMED(PREFIX, _legacy_stream) && !access("capturing", F_OK);
  *status = 0, last_error = is_refused && NAMED(PREFIX, _keeps_errors) ? IMPLICIT_CAPTURE : 0;
  return is_refused ? IMPLICIT_CAPTURE : 0;
}

int NAMED(PREFIX, PeekAtLastError)(void) { return last_error; }
int NAMED(PREFIX, GetLastError)(void) { return __atomic_exchange_n(&last_error, 0, __ATOMIC_RELAXED); }
