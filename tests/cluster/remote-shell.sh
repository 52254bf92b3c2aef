#!/bin/bash
# `remote-shell.sh HOST COMMAND...` stands in for ssh under isolated.sh: the command runs under that host's name, with
# the environment of a fresh login there.
set -euo pipefail

mkdir -p "/run/$1"
exec env -i HOME="$HOME" PATH="$PATH" TMPDIR="/run/$1" unshare --uts sh -c "hostname $1; ${*:2}"
