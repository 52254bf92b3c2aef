# shellcheck shell=bash
# Kokkos 4.5.1 with CUDA 13, for compute capability 9.0 and later. `compile SOURCE OBJECT` builds against it, and
# kokkos.o is its library.
# debian: g++ make cmake python3-venv
require g++ make
# shellcheck disable=SC2154
"$tests/setup.sh" cuda
cuda=$(realpath ../cuda)

# CUDA 13 changed the arguments of three calls that this Kokkos makes.
cat >cuda12.h <<'END'
#pragma once
#include <cuda_runtime.h>
inline cudaMemLocation location_of(int device) {
  return {device == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice, device};
}
inline cudaError_t cudaMemAdvise(const void* data, size_t bytes, cudaMemoryAdvise advice, int device) {
  return cudaMemAdvise(data, bytes, advice, location_of(device));
}
inline cudaError_t cudaMemPrefetchAsync(const void* data, size_t bytes, int device, cudaStream_t stream) {
  return cudaMemPrefetchAsync(data, bytes, location_of(device), 0, stream);
}
inline cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t* from, const cudaGraphNode_t* to,
                                            size_t count) {
  return cudaGraphAddDependencies(graph, from, to, nullptr, count);
}
END

# CMake only writes the headers: as one file, Kokkos compiles ten times faster.
unpack_kokkos
PATH=$cuda/13/bin:$PATH cmake -S kokkos -B build -DCMAKE_CXX_COMPILER=g++ -DCMAKE_CXX_STANDARD=17 \
    -DCMAKE_LIBRARY_PATH="$cuda/driver" -DKokkos_ENABLE_{SERIAL,CUDA}=ON -DKokkos_ARCH_HOPPER90=ON
nvcc=("$cuda/13/bin/nvcc" -x cu -std=c++17 -O2 -arch=sm_90 --extended-lambda -include "$PWD/cuda12.h"
    "-isystem=$PWD"/{build,{build,kokkos}/core/src,kokkos/tpls/{desul,mdspan}/include})
cat >compile <<END
#!/bin/bash
exec ${nvcc[*]@Q} -c "\$1" -o "\$2"
END
chmod +x compile
printf '#include "%s"\n' kokkos/core/src/{impl,Serial,Cuda}/*.cpp >core.cpp
./compile core.cpp core.o
./compile kokkos/tpls/desul/src/Lock_Array_CUDA.cpp locks.o
ld -r core.o locks.o -o kokkos.o
rm core.o locks.o
