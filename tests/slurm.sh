#!/usr/bin/env bash
# A real Slurm of two nodes, with two fake GPUs each, in a network namespace that has only loopback.
#
#     tests/slurm.sh FOLDER        as root; prints "ready", and ends with its standard input
#     nsenter --target PID --net env SLURM_CONF=FOLDER/slurm.conf sinfo
#
# It has a process namespace too, so that its daemons and jobs end with it.
set -euo pipefail
if [ "${2:-}" != inside ]; then
    exec unshare --net --pid --mount-proc --fork --kill-child "$0" "$(realpath "$1")" inside
fi
cd "$1"
export PATH="$PATH:/usr/sbin" SLURM_CONF="$PWD/slurm.conf"
ip link set lo up
ip address add 127.0.0.2/8 dev lo # With 127.0.0.1 alone, name look-ups fail.

mkdir state
mknod gpu0 c 1 3
mknod gpu1 c 1 3
echo "Name=gpu File=$PWD/gpu[0-1]" >gres.conf
echo "CgroupPlugin=cgroup/v1" >cgroup.conf
cat >slurm.conf <<CONF
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$PWD/munge.socket,cred_expire=10
StateSaveLocation=$PWD/state
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmctldLogFile=$PWD/slurmctld.log
SlurmdSpoolDir=$PWD/spool-%n
SlurmdPidFile=$PWD/%n.pid
SlurmdLogFile=$PWD/%n.log
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
MinJobAge=3600
GresTypes=gpu
NodeName=DEFAULT CPUs=16 RealMemory=64000 Gres=gpu:2
NodeName=n1 NodeHostname=n1 NodeAddr=127.0.0.1 Port=7001
NodeName=n2 NodeHostname=n2 NodeAddr=127.0.0.1 Port=7002
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
PartitionName=main Nodes=n1,n2 Default=YES State=UP
PartitionName=urgent Nodes=n1,n2 PriorityTier=2 State=UP
CONF

(umask 077 && head -c 128 /dev/urandom >munge.key)
munged --force --socket "$PWD/munge.socket" --key-file "$PWD/munge.key" --pid-file "$PWD/munge.pid" \
    --log-file "$PWD/munge.log" --seed-file "$PWD/munge.seed" 2>munge.err
slurmctld
slurmd -N n1
slurmd -N n2
for _ in $(seq 100); do
    if [ "$(sinfo --noheader --states=idle --format=%D)" = 2 ]; then
        echo ready
        cat >/dev/null # As process 1, this shell reaps the jobs.
        exit
    fi
    sleep 0.2
done
tail ./*.log >&2
exit 1
