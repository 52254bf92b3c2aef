// A module that is loaded late. It has no need of dlsym, as it also leaves its function where the program looks.
#include "stand_in.h"

extern void (*registered)(W);

void work(W seed) { call_mpi(seed); }

__attribute__((constructor)) static void enrol(void) { registered = work; }
