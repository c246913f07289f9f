"""A sweep that starts its own Ray: what it touches, and what it leaves when it is stopped."""

import json
import re
import signal
import socket
import sys
import time
from pathlib import Path

import psutil
import pytest
from commands import ROOT, SWEEP, flags, python, run
from helpers import games, results
from processes import ISOLATE, alive, needs_namespaces, stored, sweeping, titled, wait_for

import rayagents

LONG = {"players": "2,3", "arms": 6, "runs": 700, "means": "uniform", "engine": "packed"}
NOTEBOOK = "import ray, rayagents; rayagents.sweep(players=2, arms=3, runs=2, no_report=True)"


@pytest.fixture(scope="module")
def undisturbed():
    return results(games(**LONG))


def watched(command, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    cache = {"XDG_CACHE_HOME": str(Path.home() / ".cache"), "HOME": str(home)}
    watcher = [*ISOLATE, sys.executable, Path(__file__).with_name("watch_network.py"), *command]
    done = run(watcher, cache, cwd=tmp_path)
    *out, report = done.stdout.splitlines()
    seen = json.loads(report)
    assert seen["listening"], "the watcher must have seen Ray"
    assert set(seen["listening"]) <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert (seen["status"], seen["packets"], seen["left"]) == (0, 0, [])
    assert seen["control_packets"] > 0, "the watcher must be able to see a packet leave"
    assert not list(home.glob("*ray*"))
    # How much is said of progress depends on how busy the machine is.
    progress = re.compile("of the work done|^No word for|^$")
    return out, [line for line in done.stderr.splitlines() if not progress.search(line)]


@needs_namespaces
def test_the_default_sweep_runs_on_actors_quietly_and_contacts_nothing(tmp_path):
    out, notices = watched([*SWEEP, "--address", "auto"], tmp_path)
    assert notices[0] == "No running Ray cluster was found, so an embedded one is starting."
    assert [line.split()[0] for line in notices[1:]] == ["Wrote"]
    assert sum("20/20" in line for line in out) == 12
    assert not any("ray" in line.lower() for line in out)
    table = rayagents.load(tmp_path / "results")
    assert set(table["engine"].to_pylist()) == {"actors"}
    assert results(table) == results(games())


@needs_namespaces
def test_with_ray_already_imported_it_still_contacts_nothing(tmp_path):
    assert watched([sys.executable, "-c", NOTEBOOK], tmp_path) == ([], [])


def test_a_signal_keeps_what_finished_and_leaves_no_process(tmp_path):
    with sweeping(out=tmp_path, players=1, arms=4, runs=1e6) as sweep:
        saved = wait_for(lambda: stored(tmp_path))
        started = sweep.children(recursive=True)
        assert titled(started, "AgentActor")
        sweep.send_signal(signal.SIGINT)
        _, err = sweep.communicate(timeout=20)
    assert (sweep.returncode, alive(started)) == (130, [])
    assert "repeat the command to resume" in err
    assert "Traceback" not in err
    assert stored(tmp_path) >= saved


def test_after_sigkill_the_folder_loads_and_a_rerun_completes_it(tmp_path, undisturbed):
    for delay in (0, 0.9):
        before = stored(tmp_path)
        with sweeping(out=tmp_path, **LONG) as sweep:
            wait_for(lambda before=before: stored(tmp_path) > before)
            if not delay:
                sweep.suspend()  # or it could finish before the second has started
                second = run([*SWEEP, "--out", tmp_path], status=2)
                assert "Another sweep is writing to" in second.stderr
            time.sleep(delay)
            started = sweep.children(recursive=True)
            sweep.kill()
        wait_for(lambda started=started: not alive(started), 30)
        assert all(row in undisturbed for row in results(rayagents.load(tmp_path))[::50])
    # On one CPU this time: the number of CPUs changes no row either.
    one_cpu = ["taskset", "-c", psutil.Process().cpu_affinity()[0]] * (sys.platform == "linux")
    rerun = run([*one_cpu, *SWEEP, *flags(out=tmp_path, no_report=True, **LONG)])
    assert "Found" in rerun.stderr
    assert results(rayagents.load(tmp_path)) == undisturbed


@needs_namespaces
def test_after_a_full_disk_the_folder_loads_and_a_rerun_completes_it(tmp_path, undisturbed):
    (tmp_path / "small").mkdir()
    sweep = [*SWEEP, *flags(no_report=True, **LONG)]
    script = 'ip link set lo up; mount -t tmpfs -o size=600k none small; "$@" --out small; s=$?'
    full = run(
        [*ISOLATE, "sh", "-c", f"{script}; cp -r small kept; exit $s", "-", *sweep],
        status=1,
        cwd=tmp_path,
    )
    assert "No space left on device" in full.stderr
    assert 0 < stored(tmp_path / "kept") < len(undisturbed)
    run([*SWEEP, *flags(out=tmp_path / "kept", no_report=True, **LONG | {"engine": "local"})])
    assert results(rayagents.load(tmp_path / "kept")) == undisturbed


@pytest.mark.parametrize("listens", [False, True])
def test_a_named_address_that_does_not_answer_is_an_error(listens, tmp_path):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        if listens:
            silent.listen()
        done = run([*SWEEP, "--address", address, "--out", tmp_path], status=1, timeout=15)
    assert done.stderr.splitlines()[-1].startswith("Error: ")
    assert address in done.stderr.splitlines()[-1]


def test_a_stale_cluster_address_is_named_and_passed_over(tmp_path, monkeypatch):
    from rayagents.runtime.discovery import running_cluster

    (tmp_path / "ray").mkdir()
    with socket.socket() as gone:
        gone.bind(("127.0.0.1", 0))
        (tmp_path / "ray" / "ray_current_cluster").write_text(f"127.0.0.1:{gone.getsockname()[1]}")
        monkeypatch.setenv("RAY_TMPDIR", str(tmp_path))
        said = []
        assert running_cluster(said.append) is None
    assert len(said) == 1
    assert "no longer answers" in said[0]


def test_a_report_is_drawn_after_the_caller_has_run_clusters_of_its_own(tmp_path):
    program = """
        import rayagents
        from local import local_cluster

        for _ in range(2):  # until the second, Ray keeps the first one's client alive
            with local_cluster() as cluster:
                cluster.add_node(1, 2**30)
        rayagents.sweep(players="2,3", arms=4, runs=2, engine="local")
    """
    python(program, cwd=tmp_path, env={"PYTHONPATH": str(ROOT / "cluster")})
    assert (tmp_path / "results" / "figures" / "regret.png").exists()
