#!/usr/bin/env bash
# Usage: unshare --net --uts --mount one_node_slurm.sh FOLDER COMMAND...
# Runs the command beside a one-node Slurm. The new network namespace has only a loopback device,
# so nothing here can be reached from outside it.
set -euo pipefail
folder=$1
shift
mkdir -p "$folder"/{state,spool}

hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo # the resolver wants an address other than 127.0.0.1

# Snakemake's plugin drops SLURM_CONF from a job's environment. Only this namespace sees the mount.
mount --bind "$folder" /etc/slurm
cat >"$folder/slurm.conf" <<CONF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$folder/munge.socket
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
ReturnToService=2
MinJobAge=3600
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=main Nodes=localhost Default=YES State=UP
JobCompType=jobcomp/filetxt
JobCompLoc=$folder/jobs.txt
CONF

trap 'kill $(jobs -p); wait' EXIT
mungekey --keyfile="$folder/munge.key"
munged --foreground --force --key-file="$folder/munge.key" --socket="$folder/munge.socket" \
    --pid-file="$folder/munge.pid" --seed-file="$folder/munge.seed" &>"$folder/munged.log" &
for _ in {1..100}; do [ -S "$folder/munge.socket" ] || sleep 0.1; done
slurmctld -D &>"$folder/slurmctld.log" &
slurmd -D &>"$folder/slurmd.log" &
for _ in {1..60}; do [ "$(sinfo --noheader --format=%t)" = idle ] && break || sleep 1; done

"$@"
