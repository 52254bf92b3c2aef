# shellcheck shell=bash
# Kokkos 4.5.1 with SYCL, on Intel's OpenCL device for CPUs: a real device that runs behind the host.
#
#   compile SOURCE OUTPUT [FLAG...]   builds a Kokkos program
#   env                               the NAME=VALUE lines that such a program needs to run
#   prefix/include/CL                 OpenCL's headers; its loader, which runs layers, is prefix/lib/libOpenCL.so.1
#
# debian: g++ make cmake python3-venv
require g++ make
unpack_conda {dpcpp_impl_linux-64,intel-cmplr-lib-rt,intel-cmplr-lib-ur,intel-opencl-rt,intel-sycl-rt}=2025.3.2 \
    ocl-icd=2.3.4 opencl-headers=2025.06.13 tbb=2023.0.0 umf=1.0.3 libhwloc=2.12.2 libxml2-16=2.15.4 libiconv=1.18 \
    icu=78.3 liblzma=5.8.3 libzlib=1.3.2 {libstdcxx,libgcc}=16.2.0
# These files point at conda-forge's GCC. Without them, the system's is used.
rm prefix/bin/*.cfg
cat >./env <<END
OCL_ICD_VENDORS=$PWD/prefix/etc/OpenCL/vendors
LD_LIBRARY_PATH=$PWD/prefix/lib
END

# CMake only writes the headers: as one file, Kokkos compiles ten times faster.
unpack_kokkos
cmake -S kokkos -B build -DCMAKE_CXX_COMPILER="$PWD/prefix/bin/icpx" -DCMAKE_CXX_STANDARD=17 \
    -DKokkos_ENABLE_{SERIAL,SYCL,UNSUPPORTED_ARCHS}=ON -DKokkos_ENABLE_ONEDPL=OFF
printf '#include "%s"\n' kokkos/core/src/{impl,Serial,SYCL}/*.cpp >core.cpp
icpx=("$PWD/prefix/bin/icpx" -std=c++17 -O1 -fsycl -fno-sycl-id-queries-fit-in-int -fno-sycl-rdc
    -DDESUL_SYCL_DEVICE_GLOBAL_SUPPORTED
    -isystem"$PWD"/{build,{build,kokkos}/core/src,kokkos/tpls/{desul,mdspan}/include})
"${icpx[@]}" -w -c core.cpp kokkos/tpls/desul/src/Lock_Array_SYCL.cpp
cat >compile <<END
#!/bin/bash
exec ${icpx[*]@Q} "\$1" -o "\$2" "\${@:3}" ${PWD@Q}/{core,Lock_Array_SYCL}.o -ldl
END
chmod +x compile
