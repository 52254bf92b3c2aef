# shellcheck shell=bash
# Kokkos 4.5.1 built without libdl, so that it can load no tool. It is only linked, so it is not optimized.
# debian: g++ make cmake python3-venv
require g++ make
unpack_kokkos
cmake -S kokkos -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE=-O0 -DCMAKE_CXX_COMPILER=g++ \
    -DCMAKE_INSTALL_PREFIX="$PWD" -DCMAKE_INSTALL_LIBDIR=lib -DKokkos_ENABLE_LIBDL=OFF
cmake --build build --target install
rm -r build kokkos
