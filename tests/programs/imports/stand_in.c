// Stands in for an MPI where there is no real one, as under qemu, or where threads fork and are cancelled.
#include "stand_in.h"

#include <errno.h>
#include <unistd.h>

int MPI_Test(W a, W b, W c) { return a + 2 * b + 3 * c; }

int MPI_Send(W a, W b, W c, W d, W e, W f) { return MPI_Test(a, b, c) + 4 * d + 5 * e + 6 * f; }

int MPI_Rget_accumulate(W a, W b, W c, W d, W e, W f, W g, W h, W i, W j, W k, W l, W m) {
  errno = EXDEV;
  return MPI_Send(a, b, c, d, e, f) + 7 * g + 8 * h + 9 * i + 10 * j + 11 * k + 12 * l + 13 * m;
}

int MPI_Recv(W a, W b, W c, W d, W e, W f, W g) {
  while (MPI_Send(a, b, c, d, e, f) + g) pause();
  return 0;
}
