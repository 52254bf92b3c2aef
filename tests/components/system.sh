# shellcheck shell=bash
# What the tests call, beyond a minimal Debian.
# debian: build-essential ca-certificates git procps
require g++ git
