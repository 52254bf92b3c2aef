# shellcheck shell=bash
# tests/cluster/slurm.sh starts the daemons. They need root, so nobody else needs them.
# debian: slurmctld slurmd slurm-client slurm-wlm-basic-plugins munge
((EUID != 0)) || require /usr/sbin/{slurmctld,slurmd,munged} srun
