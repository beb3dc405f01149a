#!/usr/bin/env bash
#SBATCH --job-name=backsolve-train
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:TERM@30
#
# A training that outlives pre-emption:
#
#   sbatch --cpus-per-task=8 train.sbatch net-train g.h5 --truth f.h5 --max-seconds 7200 -o net.h5
#
# At Slurm's SIGTERM the tool saves a checkpoint beside its output. When the job runs again, the same command goes on from
# there. Near its time limit the job gets that signal too, and is then submitted again by hand.
exec "$@"
