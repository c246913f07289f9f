#!/usr/bin/env bash
# One sweep on a Ray cluster that lives as long as the job. From the checkout, with .venv active:
#
#     sbatch cluster/slurm.sh -M 8,16,32 -K 2M --runs 1000
#
# If the job is stopped or runs out of time, submit it again: the sweep resumes.
#
#SBATCH --job-name=rayagents
#SBATCH --nodes=3
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=16G
#SBATCH --time=04:00:00
#SBATCH --signal=B:TERM@60
set -euo pipefail

# A token for this job alone. srun hands the environment on, so it is in no file or command line.
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token
# A head sends one report even with usage statistics off, so that is pointed at a closed port.
export RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9
export RAY_TMPDIR=/tmp/ray-$SLURM_JOB_ID
mkdir -m 700 "$RAY_TMPDIR" "$RAY_TMPDIR/home"

mapfile -t hosts < <(scontrol show hostnames "$SLURM_JOB_NODELIST")
cpus=${SLURM_CPUS_PER_TASK:-1}
megabytes=${SLURM_MEM_PER_NODE:-$((cpus * ${SLURM_MEM_PER_CPU:-2000}))}
port=$((20000 + SLURM_JOB_ID % 10000)) # nodes may be shared with other people's Ray
steps=()

on() { srun --overlap --nodes=1 --ntasks=1 --nodelist="$1" "${@:2}"; }

address_of() { on "$1" hostname --ip-address | tr ' ' '\n' | grep -m 1 -v :; }

# start_node HOST [VARIABLE=VALUE...] ray start [OPTION...]
start_node() {
  srun --overlap --nodes=1 --ntasks=1 --cpus-per-task="$cpus" --nodelist="$1" env "${@:2}" \
    --block --node-ip-address="$(address_of "$1")" --num-cpus="$cpus" --num-gpus=0 \
    --memory=$((megabytes * 800000)) --object-store-memory=$((megabytes * 100000)) \
    --min-worker-port=0 --max-worker-port=0 --dashboard-agent-listen-port=0 >/dev/null &
  steps+=($!)
}

# Only our own steps are ended: `ray stop` would end every Ray on a node.
trap 'kill "${steps[@]}" 2>/dev/null || true; wait; rm -rf "$RAY_TMPDIR"' EXIT

# A head probes cloud metadata addresses unless its home holds this file, so it gets its own home.
echo '{}' >"$RAY_TMPDIR/home/ray_bootstrap_config.yaml"
start_node "${hosts[0]}" HOME="$RAY_TMPDIR/home" \
  XDG_CACHE_HOME="${XDG_CACHE_HOME:-$HOME/.cache}" PYTHONUSERBASE="${PYTHONUSERBASE:-$HOME/.local}" \
  ray start --head --port="$port" --include-dashboard=false
until [ -s "$RAY_TMPDIR/ray/ray_current_cluster" ]; do
  kill -0 "${steps[0]}" 2>/dev/null || { echo "The Ray head did not start." >&2; exit 1; }
  sleep 0.5
done
head=$(cat "$RAY_TMPDIR/ray/ray_current_cluster")

for host in "${hosts[@]:1}"; do
  start_node "$host" ray start --address="$head"
done

# The sweep takes on the other nodes as they join. It runs in the background to be handed SIGTERM.
rayagents sweep --address "$head" "$@" &
sweep=$!
trap 'kill "$sweep"; wait "$sweep" || exit $?' TERM INT
wait "$sweep"
