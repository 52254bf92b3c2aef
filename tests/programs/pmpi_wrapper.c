// Stands before the MPI as a profiler does, for an MPI whose handles are pointers. It prints a line for each send.
#include <stdio.h>

int PMPI_Send(const void* data, int count, void* type, int to, int tag, void* communicator);

int MPI_Send(const void* data, int count, void* type, int to, int tag, void* communicator) {
  fputs("wrapped send\n", stderr);
  return PMPI_Send(data, count, type, to, tag, communicator);
}
