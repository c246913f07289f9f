"""Clusters that we did not start: without authentication, through jobs, and through Ray Client."""

import sys

import pytest
from commands import ROOT, run
from helpers import games, results
from processes import ISOLATE, needs_namespaces

import rayagents

pytestmark = [needs_namespaces, pytest.mark.xdist_group("joining")]

GRID = {"players": 2, "arms": 4, "runs": 3}
CLIENT = """
import ray, rayagents
ray.init("ray://192.0.2.2:10001")
try:
    rayagents.sweep(players=2, arms=4, out="client")
except rayagents.BadInput as error:
    print(error)
"""
# The namespace's one interface leads nowhere.
SCRIPT = """
ip link set lo up
ip link add out type veth peer name sink; ip addr add 192.0.2.2/24 dev out
ip link set sink up; ip link set out up
export RAY_TMPDIR=$(mktemp -d -p "$RAY_TMPDIR" XXX) XDG_CACHE_HOME=${XDG_CACHE_HOME:-$HOME/.cache}
export HOME=$PWD RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9
echo '{}' > ray_bootstrap_config.yaml
export RAY_worker_niceness=0  # or a busy machine starves the workers
unset RAY_AUTH_MODE
ray() { "$PYTHON" -c 'from ray.scripts.scripts import main; main()' "$@"; }
sweep=("$PYTHON" "$SWEEP" --address auto -M 2 -K 4 --runs 3 --no-report)

RAY_AUTH_MODE=disabled ray start --head --node-ip-address 192.0.2.2 --num-cpus 1 \\
  --object-store-memory 100000000 --ray-client-server-port 9999 >&2 || exit
"${sweep[@]}" --out joined >joined.txt 2>&1
RAY_AUTH_MODE=token "${sweep[@]}" --out insisted >insisted.txt 2>&1
export RAY_AUTH_MODE=disabled
# The head's own server forks a process for each client, which sometimes dies at once.
"$PYTHON" -m ray.util.client.server --mode legacy --address 192.0.2.2:6379 \\
  --host 192.0.2.2 --port 10001 >server.txt 2>&1 &
"$PYTHON" -c "$CLIENT" >client.txt 2>&1
mkdir project; echo 'runs = 3' >project/study.toml
ray job submit --address http://127.0.0.1:8265 --working-dir project -- \\
  "${sweep[@]}" --config study.toml >job.txt 2>&1
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    env = {"PYTHON": sys.executable, "SWEEP": str(ROOT / "scripts" / "sweep.py"), "CLIENT": CLIENT}
    run([*ISOLATE, "bash", "-c", SCRIPT], env, cwd=home)
    return home


def test_a_cluster_with_authentication_off_is_joined_unless_a_token_was_insisted_on(home):
    assert "embedded" not in (home / "joined.txt").read_text()
    assert results(rayagents.load(home / "joined")) == results(games(**GRID))
    assert "has authentication off" in (home / "insisted.txt").read_text()


def test_a_submitted_job_keeps_its_results_where_ray_will_not_delete_them(home):
    assert f"The results go to {home / 'results'}" in (home / "job.txt").read_text()
    assert results(rayagents.load(home / "results")) == results(games(**GRID))


def test_ray_client_is_told_what_to_do_instead(home, cli):
    assert "ray job submit" in (home / "client.txt").read_text()
    assert "ray job submit" in cli("sweep", "--address", "ray://head:10001")[2]
