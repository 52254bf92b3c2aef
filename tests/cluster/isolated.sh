#!/bin/bash
# `isolated.sh COMMAND...` runs the command as on a machine of its own, named n1, whose only network is its loopback.
# Nothing that it starts can be reached from outside, or outlives it.
set -euo pipefail

if (($$ != 1)); then
    as_root=()
    ((EUID == 0)) || as_root=(--map-root-user)
    exec unshare "${as_root[@]}" --mount --net --uts --pid --fork --kill-child --mount-proc "$0" "$@"
fi
mount -t tmpfs private /run
mount -t tmpfs private /dev/shm
printf '127.0.0.1 localhost n1\n127.0.0.2 n2\n' >/run/hosts
mount --bind /run/hosts /etc/hosts
hostname n1
export PATH=$PATH:/usr/sbin:/sbin
ip link set lo up
# Process ids repeat from one such machine to the next, and Open MPI names its folders by them.
export TMPDIR=/run
"$@"
