// One kernel, named by $NAME. With $TOGETHER, it outlasts by 0.5 s the moment when that many processes
// in this folder have reached theirs.
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "session.h"

static void wait_for(unsigned processes) {
  std::ofstream("arrivals", std::ios::app) << '.';
  while (std::filesystem::file_size("arrivals") < processes) usleep(5000);
  usleep(500000);
}

int main(int argc, char** argv) {
  Session session(argc, argv);
  const char *name = getenv("NAME"), *together = getenv("TOGETHER");
  Kokkos::parallel_for(name ? name : "work", 1, [=](int) {
    if (together) wait_for(atoi(together));
  });
}
