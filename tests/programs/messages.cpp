// `messages MODE`, for two ranks. Each prints "spun NAME_RANK NANOSECONDS" for what it has timed itself.
//
//   wait       step { "work", 2 s on rank 1 alone; MPI_Allreduce }
//   exchange   halo { 20 MPI_Sendrecv of 32 MB }
//   poll       rank 0 calls MPI_Test until rank 1 sends, 0.3 s later, and prints how often
//   errors     prints the results of calls that fail, and of one whose error handler throws
//   inside     Kokkos starts before MPI, runs a kernel inside a reduction, and is finalized by MPI_Finalize
#include <mpi.h>
#include <unistd.h>

#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <chrono>
#include <cstdio>
#include <string>
#include <vector>

using Region = Kokkos::Profiling::ScopedRegion;

static int rank;

template <class Body>
static void measure(const char* name, Body body) {
  const auto began = std::chrono::steady_clock::now();
  body();
  const std::chrono::nanoseconds took = std::chrono::steady_clock::now() - began;
  printf("spun %s_%d %lld\n", name, rank, static_cast<long long>(took.count()));
}

static void wait_for_work() {
  MPI_Barrier(MPI_COMM_WORLD);
  Region region("step");
  const bool is_late = rank == 1;
  Kokkos::parallel_for("work", 1, [=](int) { usleep(is_late ? 2000000 : 1000); });
  int sum = 0, own = rank + 1;
  measure("wait", [&] { MPI_Allreduce(&own, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); });
  if (sum != 3) abort();
}

static void exchange() {
  const int bytes = 32000000, other = 1 - rank;
  std::vector<char> out(bytes, 'a' + rank), in(bytes);
  Region region("halo");
  MPI_Status status;
  measure("exchange", [&] {
    for (int tag = 0; tag < 20; tag++) {
      MPI_Sendrecv(out.data(), bytes, MPI_CHAR, other, tag, in.data(), bytes, MPI_CHAR, other, tag, MPI_COMM_WORLD,
                   &status);
    }
  });
  if (in != std::vector<char>(bytes, 'a' + other) || status.MPI_TAG != 19) abort();
}

static void poll() {
  MPI_Barrier(MPI_COMM_WORLD);
  Region region("halo");
  int value = 7, done = 0;
  if (rank == 1) {
    usleep(300000);
    MPI_Send(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    return;
  }
  MPI_Request request;
  MPI_Irecv(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
  long polls = 0;
  measure("poll", [&] {
    for (; !done || polls < 1000000; polls++) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  });
  printf("polls %ld\n", polls);
}

static void throw_code(MPI_Comm*, int* code, ...) { throw *code; }

static void errors() {
  const auto show = [](int code) {
    MPI_Error_class(code, &code);
    if (rank == 0) printf("error class %d\n", code);
  };
  int value = 0;
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  show(MPI_Send(&value, 1, MPI_INT, 99, 0, MPI_COMM_WORLD));
  show(MPI_Recv(&value, -1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  MPI_Errhandler handler;
  MPI_Comm_create_errhandler(throw_code, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  for (int round = 0; round < 2; round++) {
    try {
      MPI_Ssend(&value, 1, MPI_INT, 0, -5, MPI_COMM_WORLD);
    } catch (int code) {
      show(code);
    }
  }
  Region region("after");
  MPI_Barrier(MPI_COMM_WORLD);
}

static void inside() {
  MPI_Op operation;
  const auto add = [](void* in, void* sum, int*, MPI_Datatype*) {
    Region region("add");
    Kokkos::parallel_for("sum", 1, [=](int) { *static_cast<int*>(sum) += *static_cast<int*>(in); });
  };
  MPI_Op_create(add, 1, &operation);
  int sum = 0, own = rank + 1, key;
  MPI_Allreduce(&own, &sum, 1, MPI_INT, operation, MPI_COMM_WORLD);
  if (sum != 3) abort();
  const auto finalize = [](MPI_Comm, int, void*, void*) { return Kokkos::finalize(), MPI_SUCCESS; };
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, finalize, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
}

int main(int argc, char** argv) {
  const std::string mode = argv[1];
  if (mode == "inside") Kokkos::initialize(argc, argv);
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (mode != "inside") Kokkos::initialize(argc, argv);
  if (mode == "wait") wait_for_work();
  if (mode == "exchange") exchange();
  if (mode == "poll") poll();
  if (mode == "errors") errors();
  if (mode == "inside") inside();
  if (mode != "inside") Kokkos::finalize();
  MPI_Finalize();
}
