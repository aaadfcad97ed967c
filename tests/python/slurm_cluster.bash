# Starts a Slurm cluster of one node in the current folder, and runs its arguments as a command.
# It needs namespaces of its own for the network, the host name and the processes: then it listens
# only on loopback, and the daemons end with it.
set -euo pipefail

hostname localhost
ip link set lo up
# getaddrinfo does not take 127.0.0.1 as a sign that the machine has IPv4.
ip address add 127.0.0.2/8 dev lo

mkdir slurm
export SLURM_CONF=$PWD/slurm/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=localhost
AuthInfo=socket=$PWD/slurm/munge
StateSaveLocation=$PWD/slurm/controller
SlurmdSpoolDir=$PWD/slurm/node
SlurmctldPidFile=$PWD/slurm/controller.pid
SlurmdPidFile=$PWD/slurm/node.pid
ProctrackType=proctrack/linuxproc
MailProg=/bin/true
NodeName=localhost CPUs=1
PartitionName=all Nodes=localhost Default=YES
CONF

mungekey --create --keyfile slurm/key
# Only its own user may enter the test's folder, of which munged complains.
munged --force --key-file "$PWD/slurm/key" --socket "$PWD/slurm/munge" \
  --pid-file "$PWD/slurm/munge.pid" --log-file "$PWD/slurm/munge.log" --seed-file "$PWD/slurm/seed"
slurmctld-wlm -D &
slurmd-wlm -D -d "$(command -v slurmstepd-wlm)" &
until [[ $(sinfo --noheader --format %T) == idle ]]; do sleep 0.2; done
"$@"
