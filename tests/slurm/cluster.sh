#!/usr/bin/env bash
# A real Slurm of one node, for as long as one command runs. As root, with slurm-wlm and munge:
#
#     tests/slurm/cluster.sh .venv/bin/pytest tests/slurm/check_slurm.py
#
# The daemons listen on loopback, in a network of their own that has nothing else. They get their
# own process numbers too, so none outlives the command.
set -euo pipefail

if [ "${1:-}" != --inside ]; then
    state=$(mktemp -d)
    trap 'rm -rf "$state"' EXIT
    unshare --net --uts --pid --mount-proc --kill-child "$0" --inside "$state" "$@"
    exit
fi
state=$2
shift 2

hostname localhost
ip link set lo up
# Slurm resolves no address while 127.0.0.1 is the only one.
ip address add 127.0.0.2/8 dev lo

chmod 755 "$state"
mkdir "$state/controller" "$state/node"
export SLURM_CONF=$state/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=featbank
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd.log
MailProg=/bin/true
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
# A requeued job waits until its credential has expired.
AuthInfo=socket=$state/munge.socket,cred_expire=5
# The node claims four CPUs and two GPUs, whatever the machine has.
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000 Gres=gpu:pretend:2
PartitionName=usual Nodes=localhost Default=YES PriorityTier=1
PartitionName=urgent Nodes=localhost PriorityTier=2
END
touch "$state"/gpu{0,1}
echo "Name=gpu Type=pretend File=$state/gpu[0-1]" >"$state/gres.conf"

mungekey --create --keyfile "$state/munge.key"
munged --key-file "$state/munge.key" --socket "$state/munge.socket" \
    --pid-file "$state/munged.pid" --log-file "$state/munged.log" --seed-file "$state/munged.seed"
slurmctld
slurmd

while ((SECONDS < 20)); do
    if [ "$(timeout 2 sinfo --noheader --partition usual --format %t)" = idle ]; then
        "$@"
        exit
    fi
    sleep 0.5
done
tail "$state"/*.log >&2
echo "Slurm did not start." >&2
exit 1
