"""Every engine gives the same rows. These share one Ray, as a notebook's cells would."""

import os
import pickle
import sys

import numpy as np
import pyarrow.compute as pc
import pytest
import ray
from helpers import games, own_ray, results
from test_stale_helpers import REFRESHED, notebook_with
from test_toolkit import planner, stepper

import rayagents
from rayagents import toolkit
from rayagents.catalogue.built_in import built_in
from rayagents.catalogue.lookup import find_protocol
from rayagents.runtime import costs

pytestmark = pytest.mark.xdist_group("engines")

PLANNERS = [name for name in built_in() if find_protocol(name).runner.plans_ahead]
POLICIES = [name for name in built_in() if name not in PLANNERS]
PLANNERS += ["sic-etc:m=9", "musical-chairs:explore=50", "sic-mmab:anytime=geometric"]


@pytest.fixture(scope="module", autouse=True)
def shared_ray():
    with own_ray():
        yield


@pytest.fixture
def sweep(tmp_path):
    def play(protocol, engine, **options):
        out = tmp_path / engine
        table = rayagents.sweep(protocol, engine=engine, out=out, no_report=True, **options)
        apart = table.filter(pc.field("assumptions") != "centralised")
        assert set(apart["engine"].to_pylist()) == {engine}
        return table

    return play


@pytest.mark.parametrize("max_games", [2, 2000])
@pytest.mark.parametrize("engine", ["actors", "packed"])
def test_the_engine_and_the_batch_size_change_nothing(engine, max_games, sweep, monkeypatch):
    monkeypatch.setattr(costs, "MAX_BATCH_GAMES", max_games)
    grid = {"players": "1,3", "arms": 3, "horizon": "20,3e4", "means": "uniform", "runs": 3}
    grid["rewards"] = ["binomial:3", "gaussian:1"]
    protocols = PLANNERS if max_games > 2 else "sic-mmab"
    assert results(sweep(protocols, engine, **grid)) == results(games(protocols, **grid))


def test_lockstep_gives_the_same_rows(sweep):
    grid = {"players": 2, "arms": 3, "horizon": 150, "means": "uniform", "rewards": "binomial:3"}
    assert results(sweep(PLANNERS, "lockstep", runs=2, **grid)) == results(
        games(PLANNERS, 2, **grid)
    )


def test_lockstep_plays_through_to_commitment(sweep):
    grid = {"players": 2, "means": [1, 0, 0.9], "horizon": 900, "runs": 2}
    table = sweep("sic-mmab-authors", "lockstep", **grid)
    assert table["status"].to_pylist() == ["committed"] * 2
    assert results(table) == results(games("sic-mmab-authors", **grid))


def test_play_gives_a_sweeps_row(sweep):
    game = {"players": 3, "arms": 5, "seed": 7}
    row = results(sweep("sic-mmab", "packed", runs=3, **game))[2]
    assert row.items() <= rayagents.play(run=2, **game).items()


def test_policies_give_the_same_rows_on_actors_and_packed(sweep):
    grid = {"players": 2, "arms": 4, "horizon": 100, "means": "uniform", "runs": 2}
    packed = sweep(POLICIES, "packed", **grid)
    assert results(sweep(POLICIES, "actors", **grid)) == results(packed)
    assert max(packed["comm_rounds"].to_pylist()) > 0


@pytest.mark.parametrize("engine", ["actors", "packed", "lockstep"])
def test_the_other_games_give_the_same_rows_on_every_engine(engine, sweep):
    grid = {"players": 2, "arms": 3, "horizon": 120, "means": "matrix:uniform", "runs": 2}
    grid |= {"sensing": "none", "arrivals": ["at:3,20-90", "poisson:20,40"]}
    protocols = ["ec-sic:min_mean=1", "selfish-randomized"]
    assert results(sweep(protocols, engine, **grid)) == results(games(protocols, **grid))


def test_what_agents_record_comes_back_from_their_actors(sweep):
    grid = {"players": 2, "arms": 3, "horizon": 30, "runs": 2}
    on_actors = sweep([planner, stepper], "actors", **grid)
    assert results(on_actors) == results(games([planner, stepper], **grid))
    assert min(map(len, on_actors["metrics"].to_pylist())) == 4


@pytest.mark.parametrize("engine", ["actors", "packed"])
def test_workers_have_the_callers_priority(engine, sweep):
    def mine(arms):
        toolkit.record("niceness", os.nice(0))
        yield toolkit.commit(0)

    table = sweep(mine, engine, players=1, arms=3, runs=1)
    assert table["metrics"][0][0]["value"].as_py() == os.nice(0)


# Both engines load a protocol alike, and actors are slow to start.
@pytest.mark.parametrize(
    ("name", "engine"), [("compiled", "actors"), *((name, "packed") for name in REFRESHED)]
)
def test_workers_play_a_helper_with_the_value_that_a_notebook_has_now(name, engine, sweep):
    scope, arms = notebook_with(REFRESHED[name]), []
    for scope["ARM"] in (0, 1, 2):  # more sweeps than workers, so one is used again
        table = sweep(scope["mine"], engine, players=1, arms=3, runs=1)
        arms.append(table["agents"][0][0]["arm"].as_py())
    assert arms == [0, 1, 2]


def test_a_worker_keeps_a_helpers_cache_from_cell_to_cell(sweep, tmp_path):
    cell = "@functools.cache\ndef f(x):\n    os.makedirs(f'{LOG}/{os.getpid()}')\n    return 0"
    scope = notebook_with(f"LOG = {str(tmp_path)!r}\n{cell}")  # a second call would raise
    assert len(sweep(scope["mine"], "packed", players=1, arms=range(2, 12), runs=1)) == 10


@pytest.mark.parametrize("kind", ["", "\n@toolkit.policy()\ndef mine(me, arms, rng): return f(0)"])
def test_a_workers_word_on_what_does_not_compile_is_plain_text(kind, sweep):
    scope = notebook_with("@numba.njit\ndef f(x): return x.nothing" + kind)
    with pytest.raises(rayagents.Failure, match="agent 0") as raised:
        sweep(scope["mine"], "packed", players=1, arms=3, runs=1)
    assert "\x1b" not in str(raised.value)


def test_each_agent_is_a_process_of_its_own_and_hears_only_its_own_feedback(sweep, tmp_path):
    def witness(arms, rng, **more):
        import gc

        arm = int(rng.integers(arms))
        moves = toolkit.hold(arm, 2, listen=True)
        feedback = yield toolkit.Plan(toolkit.Stage.EXPLORE, moves, rewards=True)
        held = [type(thing).__name__ for thing in gc.get_objects()]
        seen = {
            "pid": os.getpid(),
            "actor": ray.get_runtime_context().get_actor_id(),
            "arm": arm,
            "more": more,
            "heard": (feedback.collisions.tolist(), feedback.rewards.tolist()),
            "secrets": {"Instance", "Cell", "ArmServer", "Means"} & set(held),
            "peers": [
                thing._actor_id.hex()
                for thing in gc.get_objects()
                if isinstance(thing, ray.actor.ActorHandle)
            ],
            "loaded": {"numba", "rayagents.game"} & set(sys.modules),
            "servers": [
                actor["Pid"]
                for actor in ray._private.state.actors().values()
                if (actor["ActorClassName"], actor["State"]) == ("ArmServerActor", "ALIVE")
            ],
        }
        (tmp_path / f"{os.getpid()}.seen").write_bytes(pickle.dumps(seen))
        yield toolkit.commit(arm)

    means = [0.25, 0.5, 0.75, 1]
    sweep(witness, "actors", players=3, means=means, order="given", rewards="constant", runs=1)
    agents = [pickle.loads(path.read_bytes()) for path in tmp_path.glob("*.seen")]
    (server,) = agents[0]["servers"]
    assert len({server, *(agent["pid"] for agent in agents)} - {os.getpid()}) == 3 + 1
    arms = [agent["arm"] for agent in agents]
    for agent in agents:
        collided = arms.count(agent["arm"]) > 1
        own = 2 * np.array(means) * (np.arange(4) == agent["arm"]) * (not collided)
        assert agent["heard"] == ([collided] * 2, own.tolist())
        assert set(agent["peers"]) <= {agent["actor"]}
        assert (agent["more"], agent["secrets"], agent["loaded"]) == ({}, set(), set())


@pytest.mark.parametrize("engine", ["actors", "lockstep", "packed"])
def test_a_faulty_protocol_gets_one_message_and_the_others_are_kept(engine, cli, tmp_path):
    (tmp_path / "bad.py").write_text(
        "from rayagents.toolkit import *\n"
        "def bad(arms):\n"
        f"    open({str(tmp_path / 'starts')!r}, 'a').write('.')\n"
        "    yield Plan(Stage.INIT, hold(0, 4))\n"
        "    yield commit(arms)\n"
    )
    protocols = ["--protocol", "bad.py:bad", "--protocol", "sic-mmab"]
    grid = ["-M", 1, "-K", "3,4,5,6", "-T", 20, "--runs", 2]
    status, out, err = cli("sweep", *protocols, *grid, "--engine", engine, "--no-report")
    assert status == 1
    assert err.count("bad.py, line 5: agent 0 pulled arm") == 1
    assert "at round 4 " in err
    assert "missing (8 games)" in err
    assert len((tmp_path / "starts").read_text()) <= 4, "it must not be tried again and again"
    assert rayagents.load("results")["protocol"].to_pylist() == ["sic-mmab"] * 8
    assert "comm rounds" in out


def test_auto_plays_planners_on_actors_and_policies_packed_and_says_so(tmp_path, capsys):
    protocols = ["sic-mmab", "selfish"]
    table = rayagents.sweep(protocols, players=1, arms=2, horizon=99, runs=1, out=tmp_path)
    assert table["engine"].to_pylist() == ["actors", "packed"]
    assert table["node"].to_pylist() == [ray.get_runtime_context().get_node_id()] * 2
    assert capsys.readouterr().err.count("packed engine") == 1
    assert (tmp_path / "report.html").exists()
    assert ray.is_initialized()


def test_a_sweep_tops_up_and_never_reuses_a_row_for_other_settings(tmp_path, capsys):
    def play(**options):
        grid = {"players": 2, "arms": 4, "runs": 3, "horizon": 1e5} | options
        table = rayagents.sweep(out=tmp_path, engine="packed", no_report=True, **grid)
        assert results(table) == results(games(**grid))
        return table, capsys.readouterr().err

    first, _ = play()
    more, said = play(runs=5, players="2,3")
    assert "Found 3 of the 10 games" in said
    assert more["seconds"].to_pylist()[:3] == first["seconds"].to_pylist()
    assert "Found 2 of the 2 games" in play(runs=2)[1]
    changes = {
        "seed": 1,
        "order": "given",
        "means": "gap:0.2",
        "rewards": "constant",
        "horizon": 99,
    }
    for name, value in changes.items():
        assert "Found" not in play(**{name: value})[1]
    everything = rayagents.load(tmp_path)
    assert len(everything) == len(set(everything["game_id"].to_pylist())) == 10 + 3 * len(changes)


def test_a_long_game_reports_progress_and_its_cost_is_announced(tmp_path, monkeypatch, capsys):
    shown = []

    def show(_bar, share, _text):
        shown.append(share)
        if len(set(shown)) > 3:
            raise KeyboardInterrupt

    monkeypatch.setattr("rayagents.sweeps.progress.ProgressBar.show", show)
    with pytest.raises(KeyboardInterrupt):
        rayagents.sweep("mctopm", players=4, arms=9, horizon=1e12, runs=1, out=tmp_path)
    assert shown == sorted(shown)
    assert "days on one CPU" in capsys.readouterr().err


def test_a_sweep_says_when_other_jobs_hold_the_cluster(sweep, monkeypatch):
    held = ray.util.placement_group([{"CPU": ray.cluster_resources()["CPU"]}])
    ray.get(held.ready())
    said = []

    def hear(text):
        said.append(text)
        ray.util.remove_placement_group(held)

    monkeypatch.setattr("rayagents.runtime.scheduler.SECONDS_OF_SILENCE", 0.5)
    monkeypatch.setattr("rayagents.sweeps.collecting.notify", hear)
    assert len(sweep("etc", "packed", arms=2, runs=2)) == 2
    assert said[0] == "Waiting for CPUs and memory that other jobs hold."


def test_a_sweep_ends_if_the_cluster_fails_every_reservation(sweep, monkeypatch):
    def fail(_slot):
        raise ray.exceptions.WorkerCrashedError

    monkeypatch.setattr("rayagents.runtime.slot.Slot.open", fail)
    with pytest.raises(rayagents.Failure, match="starts no worker: WorkerCrashedError"):
        sweep("etc", "packed", arms=2, runs=2)


def test_forked_workers_draw_ids_of_their_own():
    @ray.remote(num_cpus=0)
    class Drawer:
        def draw(self):
            return ray.WorkerID.from_random().hex()

    actors = [Drawer.remote() for _ in range(3)]
    assert len(set(ray.get([one.draw.remote() for one in actors]))) == 3
