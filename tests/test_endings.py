"""Every command ends, says why, and leaves nothing running."""

import os
import signal
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from commands import RAYAGENTS, SWEEP, flags, python, run
from local import local_cluster
from processes import QUICK_TO_NOTICE, finish, of_this_test, stored, sweeping, wait_for

import rayagents
from rayagents import ProtocolError, toolkit
from rayagents.runtime.costs import FORKS_WORKERS

ENDLESS = {"players": 1, "arms": 4, "runs": 1e6, "engine": "packed"}


@pytest.mark.parametrize("everyone", [False, True], ids=["timeout", "slurm"])
def test_sigterm_to_the_group_or_to_every_process_stops_the_sweep(everyone, tmp_path):
    with sweeping(cwd=tmp_path, out=tmp_path, **ENDLESS) as sweep:
        saved = wait_for(lambda: stored(tmp_path))
        others = sweep.children(recursive=True) if everyone else []
        sweep.terminate()
        os.killpg(sweep.pid, signal.SIGTERM)
        for process in others:
            with suppress(psutil.NoSuchProcess):
                process.terminate()
        _, err = finish(sweep, 130, seconds=30)
    assert "repeat the command to resume" in err
    assert (stored(tmp_path) >= saved, of_this_test(tmp_path)) == (True, [])


@pytest.mark.parametrize("name", ["raylet", "gcs_server", *["fork_server"] * FORKS_WORKERS])
def test_a_sweep_whose_embedded_ray_dies_says_so(name, tmp_path):
    with sweeping(cwd=tmp_path, out=tmp_path, **ENDLESS) as sweep:
        wait_for(lambda: stored(tmp_path))
        (driver,) = sweep.children()
        (victim,) = (p for p in driver.children() if p.name() == name or name in p.cmdline()[-1])
        victim.kill()
        _, err = finish(sweep, 1, seconds=30)
    assert err.splitlines()[-1].startswith("Error: Ray has stopped")
    assert of_this_test(tmp_path) == []


def test_a_sweep_whose_cluster_loses_every_cpu_says_so_and_keeps_its_games(tmp_path):
    (site := tmp_path / "site").mkdir()
    (site / "sitecustomize.py").write_text(
        "import sys\nif 'rayagents.runtime.driver' in sys.orig_argv:\n"
        "    from rayagents.runtime import backlog\n    backlog.SECONDS_TO_AWAIT_NODES = 2\n"
    )
    path = filter(None, [str(site), os.environ.get("PYTHONPATH")])
    impatient = {"PYTHONPATH": os.pathsep.join(path)}
    with local_cluster() as cluster:
        cluster.add_node(0, 1 << 30, QUICK_TO_NOTICE)
        worker = cluster.add_node(1, 1 << 30)
        with sweeping(impatient, address=cluster.address, out=tmp_path, **ENDLESS) as sweep:
            saved = wait_for(lambda: stored(tmp_path))
            cluster.kill_node(worker)
            _, err = finish(sweep, 1, seconds=120)
    assert "Gave up waiting: the cluster has no CPUs" in err
    assert stored(tmp_path) >= saved


@pytest.mark.parametrize("stage", ["gcs_server", "raylet", "ray::", "ray::Agent"])
def test_ctrl_c_at_any_stage_of_starting_leaves_no_process_or_folder(stage, tmp_path):
    def reached():
        with suppress(psutil.Error):
            return any(stage in p.name() for p in of_this_test(tmp_path))

    before = set(Path(os.environ["RAY_TMPDIR"]).iterdir())
    with sweeping(cwd=tmp_path) as sweep:
        wait_for(reached)
        os.killpg(sweep.pid, signal.SIGINT)
        finish(sweep, 130, seconds=30)
    assert of_this_test(tmp_path) == []
    assert set(Path(os.environ["RAY_TMPDIR"]).iterdir()) <= before


def test_two_sweeps_from_two_threads_both_finish(tmp_path):
    program = """
        import os, rayagents
        from concurrent.futures import ThreadPoolExecutor
        def sweep(seed):
            return len(rayagents.sweep(M=1, K=3, runs=3, seed=seed, engine="packed", out=str(seed)))
        before = dict(os.environ)
        print(list(ThreadPoolExecutor(2).map(sweep, [1, 2])), dict(os.environ) == before)
    """
    assert python(program, cwd=tmp_path).stdout == "[3, 3] True\n"
    assert len(list(tmp_path.glob("*/report.html"))) == 2


LOOPS = {
    "planner": "@protocol(patience=1)\ndef mine(arms):\n    yield Plan(Stage.INIT, hold(0, 7))\n"
    "    while True:\n        pass\n",
    "sleeper": "import time\n@protocol(patience=1)\ndef mine(arms):\n"
    "    yield Plan(Stage.INIT, hold(0, 7))\n    time.sleep(1e6)\n",
    "policy": "@policy(patience=1)\ndef mine(me, arms, rng):\n"
    "    while me.round == 7 and rng.random() >= 0:\n        pass\n    return 0\n",
}


@pytest.mark.parametrize(
    ("engine", "kinds"),
    [("actors", ["planner", "sleeper"]), ("packed", ["planner", "policy"]), ("local", ["sleeper"])],
)
def test_a_protocol_that_loops_for_ever_is_named_and_the_others_are_kept(engine, kinds, tmp_path):
    for kind in kinds:
        (tmp_path / f"{kind}.py").write_text("from rayagents.toolkit import *\n" + LOOPS[kind])
    protocols = [*(f"{kind}.py:mine" for kind in kinds), "etc"]
    grid = {"players": 1, "arms": 3, "horizon": 99, "runs": 2, "engine": engine, "no_report": True}
    done = run([*SWEEP, *flags(protocol=protocols, **grid)], status=1, cwd=tmp_path)
    for kind in kinds:
        said = next(line for line in done.stderr.splitlines() if f"{kind}.py, line " in line)
        assert "agent 0 chose no pull in 1 s, and seems to loop for ever" in said
        assert "at round 7 " in said
    assert rayagents.load(tmp_path / "results")["protocol"].to_pylist() == ["etc"] * 2


def test_in_this_process_the_line_of_the_loop_is_named_even_if_it_catches_errors():
    @toolkit.protocol(patience=0.5)
    def mine(arms):
        while True:
            with suppress(Exception):
                time.sleep(0.01)
        yield

    first = mine.__code__.co_firstlineno
    lines = "|".join(map(str, range(first + 2, first + 5)))
    with pytest.raises(ProtocolError, match=f"line ({lines}): agent 0 chose no pull"):
        rayagents.play(mine, players=1, arms=2)


def test_a_long_exploration_at_random_is_forecast(cli):
    game = ["--protocol", "musical-chairs:explore=1e12", "-M", 4, "-K", 9, "-T", "1e12"]
    assert "days on one CPU" in cli("sweep", *game, "--dry-run")[1]


def test_a_forecast_counts_the_start_of_actors(cli):
    def seconds(engine):
        words = cli("sweep", "-M", 64, "-K", 128, "--runs", 1, "--engine", engine, "--dry-run")[1]
        return int(words.split("roughly ")[1].split(" second")[0])

    assert seconds("actors") > 10 > seconds("auto") == seconds("packed")


def test_auto_starts_no_large_table_for_a_few_games(tmp_path):
    table = rayagents.sweep(players="2,40", arms=40, runs=1, out=tmp_path, no_report=True)
    assert table["engine"].to_pylist() == ["actors", "packed"]


def test_auto_leaves_the_actors_when_a_protocol_asks_in_every_round(tmp_path):
    def restless(arms):
        while True:
            yield toolkit.Plan(toolkit.Stage.EXPLORE, toolkit.hold(0, 1))

    game = {"players": 2, "arms": 2, "horizon": 40_000, "runs": 1}
    table = rayagents.sweep(restless, out=tmp_path, no_report=True, **game)
    assert table["engine"].to_pylist() == ["packed"]


def test_a_reader_that_leaves_costs_no_file(tmp_path):
    def piped(*words):
        line = " ".join(map(str, [*RAYAGENTS, *words]))
        run(["bash", "-c", f"set -o pipefail; {line} 2>&1 | true"], cwd=tmp_path)

    piped("sweep", "-M", 1, "-K", 3, "--runs", 2, "--engine", "packed")
    piped("trace", "-M", 2, "-K", 3)
    assert (tmp_path / "results" / "report.html").exists()
    assert (tmp_path / "trace.png").exists()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="no device that is always full")
def test_a_full_log_costs_no_file_and_a_full_output_is_named(tmp_path):
    line = " ".join([*SWEEP, *flags(players=1, arms=3, runs=2, engine="local")])
    run(["bash", "-c", f"{line} 2>/dev/full"], cwd=tmp_path)
    assert (tmp_path / "results" / "report.html").exists()
    done = run(["bash", "-c", f"{line} >/dev/full"], status=1, cwd=tmp_path)
    assert done.stderr.endswith("Cannot write to standard output: No space left on device.\n")


def test_running_out_of_memory_is_named(cli, monkeypatch):
    def exhaust(*_, **__):
        raise MemoryError

    monkeypatch.setattr("rayagents.sweeps.command.make_grid", exhaust)
    assert cli("sweep") == (1, "", "Error: MemoryError\n")


def test_an_interruption_inside_exec_still_gives_the_status_130(tmp_path):
    (tmp_path / "slow.py").write_text('exec("raise KeyboardInterrupt")')
    run([*RAYAGENTS, "sweep", "--protocol", "slow.py:mine"], status=130, cwd=tmp_path)
