#!/bin/bash
# `isolated.sh slurm.sh COMMAND...` starts a Slurm cluster with the nodes n1 and n2, runs the command on it, and stops it.
# Its configuration, key and logs are in the private /run.
set -euo pipefail

home=/run/cluster
mkdir -p $home/{state,n1,n2}
head -c 128 /dev/urandom | install -m 600 /dev/stdin $home/key
export SLURM_CONF=$home/slurm.conf
cat >$SLURM_CONF <<EOF
ClusterName=test
SlurmctldHost=n1(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$home/munge
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
MpiDefault=pmi2
SlurmdParameters=config_overrides
MessageTimeout=60
StateSaveLocation=$home/state
SlurmctldPidFile=$home/slurmctld.pid
SlurmctldLogFile=$home/slurmctld.log
SlurmdSpoolDir=$home/%n
SlurmdPidFile=$home/%n.pid
SlurmdLogFile=$home/%n.log
NodeName=n1 NodeAddr=127.0.0.1 Port=6821 CPUs=4
NodeName=n2 NodeAddr=127.0.0.1 Port=6822 CPUs=4
PartitionName=all Nodes=n1,n2 Default=YES
EOF

# With 127.0.0.1 alone, glibc tells Slurm that the machine has no IPv4.
ip address add 127.0.0.2/8 dev lo
munged -f --key-file=$home/key --socket=$home/munge --pid-file=$home/munge.pid --log-file=$home/munge.log \
    --seed-file=$home/seed
slurmctld
for node in n1 n2; do
    unshare --uts sh -c "hostname $node; slurmd -N $node"
done
trap 'scontrol shutdown' EXIT

until [[ $(sinfo --noheader --format='%D %t') == '2 idle' ]]; do
    if ((SECONDS > 60)); then
        tail $home/*.log >&2
        exit 1
    fi
    sleep 0.1
done
"$@"
