"""Sweeps on several real Ray nodes, some of which die."""

import json
import os
import signal
import sys
from pathlib import Path

import pytest
from commands import SWEEP, flags, run
from helpers import games, results
from local import local_cluster
from processes import QUICK_TO_NOTICE, alive, finish, stored, sweeping, titled, wait_for
from ray._raylet import GcsClient

import rayagents

pytestmark = pytest.mark.xdist_group("cluster")

MEMORY = 600 << 20  # enough for a table of three agents, and not of four


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Three nodes. On two, `import rayagents` would find a broken copy, or none."""
    stale = tmp_path_factory.mktemp("stale")
    (stale / "rayagents").mkdir()
    (stale / "rayagents" / "__init__.py").write_text("raise ImportError('another version')")
    hidden = tmp_path_factory.mktemp("hidden")
    (hidden / "sitecustomize.py").write_text(
        f"import sys\nsys.path[:] = [p for p in sys.path if p != {rayagents.__path__[0][:-10]!r}]"
    )
    with local_cluster() as cluster:
        cluster.add_node(1, MEMORY, QUICK_TO_NOTICE)
        for first in (stale, hidden):
            path = filter(None, [str(first), os.environ.get("PYTHONPATH")])
            cluster.add_node(1, MEMORY, {"PYTHONPATH": os.pathsep.join(path)})
        yield cluster


def workers(cluster, title, nodes=None):
    return titled([p for node in nodes or cluster.nodes for p in cluster.processes(node)], title)


def shipped_code(cluster):
    """When each copy was unpacked, in the folder that nodes on one machine share."""
    copies = Path(cluster.nodes[0].get_runtime_env_dir_path()).rglob("rayagents/__init__.py")
    return {path: path.stat().st_ctime_ns for path in copies}


def sweep(tmp_path, status=0, env=None, **options):
    command = [*SWEEP, *flags(**{"address": "auto", "out": tmp_path, "no_report": True} | options)]
    return run(command, env, status, cwd=tmp_path)


def test_a_sweep_uses_every_node_and_runs_the_drivers_code(cluster, tmp_path):
    grid = {"players": "1,2", "arms": 5, "runs": 200}
    (tmp_path / "rayagents.py").write_text("raise ImportError('in the working folder')")
    done = sweep(tmp_path, **grid)
    table = rayagents.load(tmp_path)
    assert results(table) == results(games(**grid))
    assert set(table["node"].to_pylist()) == {node.node_id for node in cluster.nodes}
    assert set(table["engine"].to_pylist()) == {"actors"}
    assert "embedded" not in done.stderr
    wait_for(lambda: not workers(cluster, "AgentActor"), 20)


def test_its_workers_have_the_priority_of_whoever_started_it(cluster, tmp_path):
    (file := tmp_path / "mine.py").write_text(
        "import os\nfrom rayagents.toolkit import commit, record\n"
        "def mine(arms):\n    record('niceness', os.nice(0))\n    yield commit(0)\n"
    )
    sweep(tmp_path, protocol=f"{file}:mine", players=1, arms=3, runs=1)
    assert rayagents.load(tmp_path)["metrics"][0][0]["value"].as_py() == os.nice(0)


def test_a_table_too_large_for_any_node_plays_across_them(cluster, tmp_path):
    grid = {"players": 5, "arms": 6, "runs": 3}
    with sweeping(address=cluster.address, out=tmp_path, engine="actors", **grid) as running:
        wait_for(lambda: sum(bool(workers(cluster, "AgentActor", [n])) for n in cluster.nodes) > 1)
        finish(running)
    assert results(rayagents.load(tmp_path)) == results(games(**grid))


def test_a_table_that_can_never_be_seated_fails_on_actors_and_is_packed_on_auto(cluster, tmp_path):
    grid = {"players": 40, "arms": 40, "runs": 1}
    refused = sweep(tmp_path, 1, engine="actors", **grid).stderr
    assert "a table of 40 agents needs 1 CPU and 2.9 GiB" in refused
    assert "the cluster has 3 CPUs and 1.8 GiB" in refused
    assert "memory cannot hold a table" in sweep(tmp_path, **grid).stderr
    assert rayagents.load(tmp_path)["engine"].to_pylist() == ["packed"]


def test_a_users_files_reach_workers_that_cannot_see_them(cluster, tmp_path):
    """The files delete themselves once the driver has read them."""
    (tmp_path / "helper.py").write_text("def last(arms):\n    return arms - 1\n")
    (tmp_path / "mine.py").write_text(
        "import atexit, pathlib, helper\n"
        "from rayagents.toolkit import commit\n"
        "def mine(arms):\n"
        "    assert not pathlib.Path(helper.__file__).exists()\n"
        "    yield commit(helper.last(arms))\n"
    )
    program = (
        "import pathlib, rayagents\n"
        "from rayagents.catalogue.lookup import find_protocol\n"
        "protocol = find_protocol('mine.py:mine')\n"
        "[path.unlink() for path in pathlib.Path().glob('*.py')]\n"
        "for engine in 'actors', 'packed':\n"
        "    table = rayagents.sweep(protocol, players=1, arms=7, runs=1, address='auto',\n"
        "                            engine=engine, out=engine, no_report=True)\n"
        "    print(table['agents'][0][0]['arm'])\n"
    )
    assert run([sys.executable, "-c", program], cwd=tmp_path).stdout.split() == ["6", "6"]


def test_a_cluster_that_the_caller_joined_runs_the_drivers_code_and_has_its_modules(
    cluster, tmp_path
):
    (tmp_path / "lib" / "theirs").mkdir(parents=True)
    (tmp_path / "lib" / "theirs" / "__init__.py").write_text("ARM = 2")
    program = (
        "import importlib, rayagents.runtime.ray_private, ray\n"
        "from rayagents.toolkit import commit\n"
        "def mine(arms):\n"
        "    yield commit(importlib.import_module('theirs').ARM)\n"
        "with rayagents.runtime.ray_private.loopback_only():\n"
        "    ray.init(address='auto', runtime_env={'py_modules': ['lib/theirs']})\n"
        "    rayagents.sweep(mine, players=1, arms=3, runs=900, engine='packed', no_report=True)\n"
    )
    run([sys.executable, "-c", program], cwd=tmp_path)
    assert len(rayagents.load(tmp_path / "results")["node"].unique()) > 1


def test_a_batch_that_keeps_failing_is_given_up_and_named(cluster, tmp_path):
    (tmp_path / "fatal.py").write_text(
        "import os\nfrom rayagents.toolkit import commit\n"
        "def fatal(arms):\n    yield commit(0 if arms < 4 else os._exit(1))\n"
    )
    protocol = f"{tmp_path}/fatal.py:fatal"
    done = sweep(tmp_path, 1, protocol=protocol, players=1, arms="2,3,4", runs=1, engine="packed")
    assert "kept failing with WorkerCrashedError" in done.stderr
    assert "K=4, T=1e8, gap:0.1, bernoulli: runs 0" in done.stderr
    assert rayagents.load(tmp_path)["arms"].to_pylist() == [2, 3]


def test_an_interrupt_leaves_the_cluster_running_and_empty(cluster, tmp_path):
    with sweeping(address="auto", out=tmp_path, players=1, arms=3, runs=1e6) as running:
        actors = wait_for(lambda: workers(cluster, "AgentActor")) + workers(cluster, "ArmServer")
        running.send_signal(signal.SIGINT)
        finish(running, 130)
    wait_for(lambda: not alive(actors), 20)
    assert all(node.remaining_processes_alive() for node in cluster.nodes)


@pytest.mark.parametrize("token", ["not the token", None])
def test_a_wrong_or_missing_token_is_named(cluster, tmp_path, token, monkeypatch):
    monkeypatch.delenv("RAY_AUTH_TOKEN")
    done = sweep(
        tmp_path, 1, {"HOME": str(tmp_path)} | ({"RAY_AUTH_TOKEN": token} if token else {})
    )
    assert "wants an authentication token" in done.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("key", "version"), [("ray_version", "2.9.0"), ("python_version", "3.9.1")]
)
def test_a_version_mismatch_is_named(cluster, tmp_path, key, version):
    client, entry = GcsClient(address=cluster.address), b"CLUSTER_METADATA"
    real = client.internal_kv_get(entry, b"cluster")
    client.internal_kv_put(
        entry, json.dumps(json.loads(real) | {key: version}).encode(), True, b"cluster"
    )
    try:
        message = sweep(tmp_path, 1).stderr
    finally:
        client.internal_kv_put(entry, real, True, b"cluster")
    assert message.startswith("Error: Version mismatch")
    assert version in message


def test_deaths_lose_nothing_and_a_node_that_joins_is_used(cluster, tmp_path):
    """The agents idle while `gate` exists, so that the sweep lasts until all this has happened."""
    gate = tmp_path / "gate"
    (tmp_path / "slow.py").write_text(
        "import os, time\nfrom rayagents.protocols.sic_mmab import sic_mmab\n"
        "def slow(arms, horizon, rng):\n"
        f"    time.sleep(0.05 * os.path.exists({str(gate)!r}))\n"
        "    return sic_mmab(arms, horizon, rng)\n"
    )
    grid = {"protocol": f"{tmp_path}/slow.py:slow", "players": 1, "arms": 3, "runs": 4000}
    grid["horizon"] = 40
    gate.touch()
    with sweeping(address="auto", out=tmp_path, **grid) as running:
        for title, node in (("AgentActor.", 0), ("ArmServerActor.", 1)):
            victim, *_ = wait_for(lambda t=title, n=node: workers(cluster, t, [cluster.nodes[n]]))
            os.kill(victim.pid, signal.SIGKILL)
        wait_for(
            lambda: stored(tmp_path) and workers(cluster, "ArmServerActor.", cluster.nodes[2:])
        )
        code = shipped_code(cluster)
        cluster.kill_node(cluster.nodes[2])
        newcomer = cluster.add_node(1, MEMORY)
        wait_for(lambda: newcomer.node_id in rayagents.load(tmp_path)["node"].to_pylist())
        assert shipped_code(cluster) == code != {}, "replaced while workers were importing it"
        gate.unlink()
        _, err = finish(running)
    assert "Playing a batch again" in err
    assert results(rayagents.load(tmp_path)) == results(games(**grid))
