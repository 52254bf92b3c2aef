#!/bin/bash
# pack.sh BUILT PACK: fills the folder PACK, from kp and its libraries in BUILT, with all that run.py needs.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
built=${1:?name the folder of kp and its libraries} pack=${2:?name the folder to make}
"$here/../setup.sh" cuda kokkos-cuda peclet-dem-cuda
cache=$(realpath "$here/../../.cache")
cuda=$cache/cuda kokkos=$cache/kokkos-cuda

# The one slow step is kept for as long as its source is the same.
object=$kokkos/workloads-$(sha256sum <"$here/workloads.cpp" | cut -c -16).o
if [[ ! -f $object ]]; then
    "$kokkos/compile" "$here/workloads.cpp" "$object.$$"
    mv "$object.$$" "$object"
fi

mkdir -p "$pack"/{kp,cuda12,cuda13}
cp "$here"/*.py "$here/../apps/dem.py" "$pack"
cp "$cache"/peclet-dem-cuda/*.whl "$pack/dem.whl"
for file in "$built"/{kp,libkp_*.so}; do
    [[ -L $file ]] || strip "$file" -o "$pack/kp/${file##*/}"
done
tar -C "$pack" -I 'gzip -1' -cf "$pack/kp.tar.gz" --remove-files kp

# shellcheck disable=SC2016
origin='$ORIGIN'
link=(g++ -s "$object" "$kokkos/kokkos.o" -L"$cuda"/{13/lib,driver} -lcuda)
"${link[@]}" -lcudart -ldl -Wl,-rpath,"$origin/cuda13" -o "$pack/workloads-shared"
"${link[@]}" -lcudart_static -ldl -lrt -pthread -o "$pack/workloads-static"
cp "$cuda/13/lib/libcudart.so.13" "$pack/cuda13"

for major in 12 13; do
    cupti=$cuda/$major/lib/libcupti.so.$major
    cp "$cupti" "$pack/cuda$major"
    g++ -std=c++17 -O1 -Wall -Werror -s -shared -fPIC -isystem "$cuda/$major/include" "$here/recorder.cpp" \
        "$cupti" -L"$cuda/driver" -lcuda -Wl,-z,defs,-rpath,"$origin" -o "$pack/cuda$major/librecorder.so"
done
du -sh "$pack"
