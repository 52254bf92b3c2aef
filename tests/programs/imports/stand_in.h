// Some of MPI's functions, with a word for each argument. Each returns the sum of argument N times N.
#pragma once

#include <stdlib.h>

typedef long W;

int MPI_Test(W, W, W);
int MPI_Send(W, W, W, W, W, W);
int MPI_Rget_accumulate(W, W, W, W, W, W, W, W, W, W, W, W, W);
// It never returns.
int MPI_Recv(W, W, W, W, W, W, W);

static inline void call_mpi(W seed) {
  if (MPI_Test(seed, 2, 3) != seed + 13 || MPI_Send(seed, 2, 3, 4, 5, 6) != seed + 90) abort();
  if (MPI_Rget_accumulate(seed, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13) != seed + 818) abort();
}
