# The program of docs/walk.md, before and after its fix.
cmake_minimum_required(VERSION 3.20)
project(heat CXX)
find_package(Kokkos 4.3 REQUIRED)

foreach(version before after)
  add_executable(${version} ${version}.cpp)
  target_link_libraries(${version} Kokkos::kokkos)
endforeach()
