# shellcheck shell=bash
# Open MPI 5's launcher in openmpi/prefix, and MPICH 5, which has the standard ABI, in mpich/prefix.
common=({libstdcxx,libgcc}"=16.2.0" libnl=3.11.0 libxml2-16=2.15.4 libiconv=1.18 icu=78.3 liblzma=5.8.3 libzlib=1.3.2)
mkdir openmpi mpich
(cd openmpi && unpack_conda openmpi=5.0.11 libpmix=5.0.8 libevent=2.1.12 libhwloc=2.13.0 "${common[@]}")
(cd mpich && unpack_conda mpich=5.0.2 libfabric1=2.6.0 ucx=1.22.0 rdma-core=65.0 libhwloc=2.15.0 "${common[@]}")
