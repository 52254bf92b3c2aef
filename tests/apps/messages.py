"""`messages.py mpi-first` or `kokkos-first`, for two ranks: rank 0 waits 1 s for rank 1."""

import importlib
import sys
import time

if sys.argv[1] == "mpi-first":
    importlib.import_module("mpi4py.MPI")
importlib.import_module("peclet.dem")  # It starts Kokkos.
MPI = importlib.import_module("mpi4py.MPI")
world = MPI.COMM_WORLD

world.Barrier()
time.sleep(world.rank)
began = time.perf_counter_ns()
world.Bcast(bytearray(8), root=1)
sys.stdout.write(f"spun wait_{world.rank} {time.perf_counter_ns() - began}\n")
