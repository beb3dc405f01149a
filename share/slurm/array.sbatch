#!/usr/bin/env bash
#SBATCH --job-name=backsolve
#SBATCH --cpus-per-task=1
#SBATCH --requeue
#
# 'make submit' runs this once as an array, whose tasks share the inputs, and once more after it, to gather the tables
# and list what is missing. The arguments go to make. Copy it, add your site's partition, account and time limit above,
# and name the copy as SLURM_TEMPLATE; or give them as SBATCH='--time=30'.
set -u

if [[ -n ${SLURM_ARRAY_TASK_ID:-} ]]; then
  # One bad file must not keep a task from its others.
  exec make "$@" --keep-going backsolve-task TASK="$SLURM_ARRAY_TASK_ID" TASKS="$SLURM_ARRAY_TASK_COUNT"
fi
exec make "$@" --keep-going gather missing
