#!/bin/bash
# Builds everything for aarch64, and runs the tests of the core, the timers, the gates and the memory tools under qemu.
set -euo pipefail
cd "$(dirname "$0")/.."

tests/setup.sh aarch64
rust=$(realpath .cache/aarch64/rust/bin)
triple=aarch64-unknown-linux-gnu
folder=$(realpath -m "${CARGO_TARGET_DIR:-target}/tmp/aarch64")
compiler=aarch64-linux-gnu-gcc
qemu="qemu-aarch64 -L /usr/aarch64-linux-gnu"

cross() {
    PATH=$rust:$PATH CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=$compiler \
        CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER=$qemu \
        cargo "$@" --release --locked --target $triple --target-dir "$folder"
}

cross build --workspace --exclude kp-tests
cross test --no-fail-fast -p kp-core -p kp-profile -p kp-formats -p kp-analysis

# The tests themselves stay native; the scripted host, the libraries and kp are Arm code.
left_out=(
    # These run a Kokkos that is built for this machine.
    real_kokkos
    kokkos_own_scratch_memory_is_no_leak
    hwm_prints_the_peak_of_the_process
    the_list_is_found_wherever_kokkos_takes_it_from
    help_and_arguments_reach_every_link
    # This loads a library that is built for this machine.
    a_library_of_another_build
)
files=(time fences memory chain filter sampler mpi_imports)
KP_TEST_LIBS=$folder/$triple/release KP_TEST_CC=$compiler KP_TEST_WRAPPER=$qemu \
    cargo test --workspace --no-fail-fast "${files[@]/#/--test=}" -- "${left_out[@]/#/--skip=}"
