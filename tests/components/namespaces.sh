# shellcheck shell=bash
# For tests/cluster/isolated.sh.
# debian: util-linux mount iproute2 hostname
require unshare mount hostname /sbin/ip
