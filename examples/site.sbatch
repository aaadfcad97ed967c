#!/bin/bash
# Runs a script under torchrun on all nodes of an allocation, as one worker of a covey job:
#
#   JOIN=desk:7000 OPTIONS="--tls covey-tls" sbatch --nodes 2 --gpus-per-node 4 site.sbatch train.py
#
# OPTIONS go to covey node. PROCESSES is the number on each node, by default one for each GPU.

#SBATCH --job-name=covey-site
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive

set -euo pipefail
read -ra options <<<"${OPTIONS:-}"

# This runs once, on the first node. srun passes the worker's place on to every process.
exec covey node --join "${JOIN:?set it to HOST:PORT of the job}" "${options[@]}" -- \
  srun --kill-on-bad-exit --cpus-per-task "$SLURM_CPUS_ON_NODE" \
  torchrun --nnodes "$SLURM_JOB_NUM_NODES" --nproc-per-node "${PROCESSES:-auto}" \
  --rdzv-backend c10d --rdzv-id "$SLURM_JOB_ID" --rdzv-endpoint "$HOSTNAME:29400" "$@"
