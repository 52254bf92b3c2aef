// Catches what a hook throws, prints it, and goes on: catches [uncaught]
//
// It gives the tool a second fence, which throws when asked to, as Kokkos's does after any CUDA error.
// Events: region "outer" { for "bad begin"; for "bad end"; region "bad push"; for "after" }
#include <dlfcn.h>

#include <Kokkos_Core.hpp>
#include <cstdio>
#include <stdexcept>
#include <string>

#include "session.h"

static bool fence_throws;

static void fence(std::uint32_t) {
  if (std::exchange(fence_throws, false)) throw std::runtime_error("from the fence");
}

template <class Body>
static void catching(Body body) try {
  body();
} catch (const std::runtime_error& error) {
  std::printf("caught %s, %d in flight\n", error.what(), std::uncaught_exceptions());
}

int main(int argc, char** argv) {
  using Interface = Kokkos::Tools::Experimental::ToolProgrammingInterface;
  Session session(argc, argv);
  Interface interface{};
  interface.fence = fence;
  auto provide = dlsym(RTLD_DEFAULT, "kokkosp_provide_tool_programming_interface");
  if (!std::getenv("UNRULY")) reinterpret_cast<void (*)(std::uint32_t, Interface)>(provide)(1, interface);

  auto bad_begin = [] {
    fence_throws = true;
    Kokkos::parallel_for("bad begin", 1, [](int) {});
  };
  if (argc > 1) bad_begin();
  Kokkos::Profiling::pushRegion("outer");
  catching(bad_begin);
  catching([] { Kokkos::parallel_for("bad end", 1, [](int) { fence_throws = true; }); });
  catching([] {
    fence_throws = true;
    Kokkos::Profiling::pushRegion("bad push");
    Kokkos::Profiling::popRegion();
  });
  Kokkos::parallel_for("after", 1, [](int) {});
  Kokkos::Profiling::popRegion();
}
