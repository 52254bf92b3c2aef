# shellcheck shell=bash
# Kokkos 4.5.1 from Sandia's Compadre source package, installed twice: serial/, and openmp/ with both back ends.
# debian: g++ make cmake python3-venv
require g++ make
unpack_kokkos
for variant in serial:OFF openmp:ON; do
    cmake -S kokkos -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_COMPILER=g++ -DCMAKE_CXX_STANDARD=17 \
        -DCMAKE_INSTALL_PREFIX="$PWD/${variant%:*}" -DCMAKE_INSTALL_LIBDIR=lib -DCMAKE_POSITION_INDEPENDENT_CODE=ON \
        -DKokkos_ENABLE_SERIAL=ON -DKokkos_ENABLE_OPENMP="${variant#*:}"
    cmake --build build --parallel "$(nproc)" --target install
    rm -r build
done
rm -r kokkos
