#!/bin/bash
# Simulates a campaign as a Slurm job array. Each task takes its shard from Slurm:
#
#   sbatch examples/campaign.sbatch frames --frames 16 --preset pbpb --orbits 32
#
# If a task fails, submit the same line again: only the missing frames are made. The folder must be
# one that all nodes share, and frames/manifest.json lists what it holds.

#SBATCH --job-name=driftlock
#SBATCH --array=0-3
#SBATCH --cpus-per-task=2
#SBATCH --mem=4G
#SBATCH --time=01:00:00

set -euo pipefail
folder=${1:?the first argument is the folder for the frames}
shift
exec driftlock simulate --threads "$SLURM_CPUS_PER_TASK" -o "$folder" "$@"
