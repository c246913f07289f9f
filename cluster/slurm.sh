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

mapfile -t hosts < <(scontrol show hostnames "$SLURM_JOB_NODELIST")
[ "${#hosts[@]}" -gt 1 ] || exec rayagents sweep --address local "$@"

# A token for this job alone. srun hands the environment on, so it is in no file or command line.
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token
# A head sends one report even with usage statistics off, so that is pointed at a closed port.
export RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9
# At Ray's lower priority, the workers would starve beside another job on their cores.
export RAY_worker_niceness=0

cpus=${SLURM_CPUS_PER_TASK:-1}
megabytes=${SLURM_MEM_PER_NODE:-$((cpus * ${SLURM_MEM_PER_CPU:-2000}))}
port=$((20000 + SLURM_JOB_ID % 10000)) # nodes may be shared with other people's Ray
folder=$(mktemp -d "${RAY_TMPDIR:-/tmp}/ray-XXXXXX") # a requeued job keeps its id, but not this
declare -A steps

# Each node lasts until this pipe is closed. `ray stop` would end every Ray on a host.
mkfifo "$folder/running"
exec 9<>"$folder/running"
trap 'exec 9>&-; wait; rm -rf "$folder"' EXIT
trap 'exit 130' TERM INT

# start_node HOST PEER [OPTION...]. The node takes the address by which it reaches PEER.
start_node() {
  PYTHONUNBUFFERED=1 srun --overlap --nodes=1 --ntasks=1 --cpus-per-task="$cpus" --nodelist="$1" \
    python -m rayagents.runtime.slurm_node "$folder" "${@:2}" --num-cpus="$cpus" --num-gpus=0 \
    --memory=$((megabytes * 800000)) --object-store-memory=$((megabytes * 100000)) \
    --min-worker-port=0 --max-worker-port=0 --dashboard-agent-listen-port=0 \
    <"$folder/running" >"$folder/$1.log" 9>&- &
  steps[$1]=$!
}

await_node() {
  local deadline=$((SECONDS + 300))
  until grep -qs "runtime started" "$folder/$1.log"; do
    if ! kill -0 "${steps[$1]}" 2>/dev/null || ((SECONDS > deadline)); then
      echo "Ray did not start on $1." >&2
      exit 1
    fi
    sleep 0.5
  done
}

second=$(scontrol show node "${hosts[1]}" | sed -n 's/.*NodeAddr=\([^ ]*\).*/\1/p')
start_node "${hosts[0]}" "$second" --head --port="$port" --include-dashboard=false
await_node "${hosts[0]}"
head=$(cat "$folder/ray/ray_current_cluster")
for host in "${hosts[@]:1}"; do start_node "$host" "${head%:*}" --address="$head"; done
for host in "${hosts[@]:1}"; do await_node "$host"; done
echo "Ray is running on ${#hosts[@]} nodes, with its head at $head."

# The sweep runs in the background, to be handed SIGTERM.
rayagents sweep --address "$head" "$@" 9>&- &
sweep=$!
trap 'kill "$sweep"; wait "$sweep" || exit $?' TERM INT
wait "$sweep"
