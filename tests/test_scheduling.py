"""Placement, batching and the time left, which need no Ray to decide."""

import time

import numpy as np
import pytest
from helpers import cells

from rayagents.common import resources
from rayagents.engine.match import play_here
from rayagents.runtime.backlog import Backlog
from rayagents.runtime.costs import EMBEDDED, JOINED
from rayagents.runtime.events import Running, Trouble
from rayagents.runtime.placement import BATCH_BYTES, Node, NoRoom, Shape, place
from rayagents.settings.reading import read_settings
from rayagents.sweeps.progress import Estimator
from rayagents.sweeps.request import request_for

GIB = 1 << 30


def jobs(runs=20, **options):
    missing = [(cell, np.arange(runs)) for cell in cells(**options)]
    return request_for(missing, read_settings({})).jobs


@pytest.mark.parametrize(
    ("players", "nodes", "games", "engine", "spread"),
    [
        (16, [Node(8, 16 * GIB)], 100, "actors", False),
        (16, [Node(1, GIB), Node(1, GIB)], 100, "actors", True),
        (16, [Node(1, GIB)], 100, "packed", False),
        (64, [Node(32, 16 * GIB)], 100, "packed", False),  # three tables would idle 29 CPUs
        (64, [Node(32, 16 * GIB)], 4, "actors", False),  # but four games would idle them anyway
        (16, [Node(0, 64 * GIB), Node(1, GIB)], 100, "actors", True),
    ],
)
def test_auto_uses_actors_unless_memory_is_in_the_way(players, nodes, games, engine, spread):
    placement = place(*jobs(players=players, arms=80), "auto", games, 1000, nodes, None)
    assert (placement.engine, placement.shape.spread) == (engine, spread)
    assert (placement.reason is None) == (engine == "actors")


def test_a_game_too_large_for_any_node_has_no_room():
    with pytest.raises(NoRoom, match=r"one game needs 1 CPU and 3\.2 GiB.*at most 2\.0 GiB on a"):
        place(jobs()[0], "auto", 1, 3 * GIB, [Node(4, 2 * GIB)] * 3, None)


ROOM = Shape(64 * GIB, 64, GIB)


def placed(runs, engine="actors", nodes=(Node(1, 64 * GIB),), start=EMBEDDED, **game):  # noqa: B008
    settings = read_settings({"runs": runs, "engine": engine, "no_report": True, **game})
    missing = [(cell, np.arange(runs)) for cell in cells(**game)]
    backlog = Backlog(request_for(missing, settings), start)
    backlog.place(nodes)
    return backlog


def teams_on_actors(backlog):
    return {w.job.instance.players for w in backlog.queue if w.placement.engine == "actors"}


@pytest.mark.parametrize("start", [EMBEDDED, JOINED])
@pytest.mark.parametrize(("cpus", "nodes"), [(1, 1), (2, 1), (64, 1), (1, 2), (8, 9)])
@pytest.mark.parametrize("game", [{}, {"players": "2,4,8,16", "seed": 7}])
def test_the_default_sweep_is_on_actors_on_any_machine(cpus, nodes, start, game):
    backlog = placed(20, "auto", [Node(cpus, 256 * GIB)] * nodes, start, **game)
    assert {work.placement.engine for work in backlog.queue} == {"actors"}


@pytest.mark.parametrize(
    ("runs", "game", "teams"),
    [  # beside each, the time on actors over that on `packed`, for these or similar games
        (5, {"players": "8,32,64", "arms": 128}, {8}),  # 11
        (400, {"players": 24, "arms": 48}, set()),  # 4.4
        (100_000, {"players": 48, "arms": 96}, set()),  # 4.7 for each batch
        (8000, {"players": 6, "arms": 9}, {6}),  # 1.9
        (100_000, {"players": "2,4,12", "arms": 24}, {2, 4}),  # 1.4, 1.9 and 3.2 for each batch
        (100_000, {"players": 4, "arms": 9, "protocol": "beacon", "horizon": 10**6}, set()),  # 5.6
    ],
)
def test_auto_uses_actors_only_where_they_take_under_three_times_as_long(runs, game, teams):
    assert teams_on_actors(placed(runs, "auto", [Node(2, 24 * GIB)], **game)) == teams


def test_the_default_grid_under_many_seeds_is_not_the_default_sweep():
    assert 16 not in teams_on_actors(placed(20, "auto", seed=list(range(30))))


@pytest.mark.parametrize(
    ("start", "runs", "game"),
    [
        (JOINED, 30_000, {"players": "2,4", "arms": 32}),
        (EMBEDDED, 20_000, {"players": 6, "arms": 2000, "horizon": 10**10}),
    ],
)
def test_games_that_go_as_foreseen_keep_their_actors(start, runs, game):
    backlog = placed(runs, "auto", [Node(2, 24 * GIB)], start, **game)
    while (batch := backlog.take(ROOM)) and backlog.seconds_left > 20:
        job, games = batch.work.job, len(batch.runs)
        calls, plans = job.forecast.exchanges * job.instance.players, games * job.forecast.plans
        assert batch.work.placement.engine == "actors"
        assert backlog.count_calls(batch, calls, plans)
        backlog.finish(batch, b"", games * job.forecast.seconds * 2, game_bytes=1000)


def test_the_work_left_counts_every_cell_of_a_long_queue():
    backlog = placed(1, "packed", players=4, arms=9, seed=list(range(5000)))
    each = backlog.queue[0].job.forecast.seconds
    assert backlog.seconds_left == pytest.approx(5000 * each, rel=0.01)


def test_many_small_cells_share_one_allowance_for_actors():
    def on_actors(arms):
        backlog = placed(2, "auto", [Node(2, 24 * GIB)], players="4,8", arms=list(arms))
        return sum(work.placement.engine == "actors" for work in backlog.queue)

    assert on_actors(range(10, 12)) == 4
    assert 4 < on_actors(range(10, 210)) < 60, "a cell's calls take 0.15 s of the 4 allowed"


def test_auto_starts_no_table_that_a_later_cell_outgrows():
    game = {"players": "3,6", "arms": "7,400", "protocol": ["sic-mmab", "central-ts"]}
    backlog = placed(2, "auto", [Node(2, 24 * GIB)], **game)
    assert [work.placement.shape.agents for work in backlog.queue] == [0, 0, 0, 0, 6, 6, 3, 3]


def test_a_sweep_that_turns_out_to_need_many_calls_is_packed_from_then_on():
    backlog = placed(20, "auto", players="2,3", arms=4, protocol=["sic-mmab", "sic-leader"])
    batch = backlog.take(ROOM)
    assert backlog.count_calls(batch, calls=1000, plans=1000)
    assert backlog.count_calls(batch, calls=50_000, plans=5_000_000), "these games share calls"
    assert not backlog.count_calls(batch, calls=500_000, plans=500_000)
    backlog.put_back(batch)
    assert (teams_on_actors(backlog), sum(work.waiting for work in backlog.queue)) == (set(), 80)


def test_the_costliest_cells_come_first_and_batches_are_bounded():
    backlog = placed(5000, players="2,64,8", arms=128)
    batches = list(iter(lambda: backlog.take(ROOM), None))
    played = [(batch.work.job.instance.players, run) for batch in batches for run in batch.runs]
    assert played == [(players, run) for players in (64, 8, 2) for run in range(5000)]
    assert all(len(batch.runs) * batch.work.game_bytes <= BATCH_BYTES for batch in batches)
    assert len(batches) < 1000


@pytest.mark.parametrize(
    ("fatal", "lost", "max_failures"), [({17}, {17}, 4), (set(range(30)), set(range(30)), 6)]
)
def test_a_game_that_always_fails_takes_few_others_and_few_tries(fatal, lost, max_failures):
    backlog, done, failures = placed(30, players=2, arms=4), [], 0
    while batch := backlog.take(ROOM):
        if fatal & set(batch.runs):
            failures += 1
            backlog.retry(batch, "a crash")
        else:
            done += batch.runs
    assert sorted(done) == sorted(set(range(30)) - lost)
    assert failures <= max_failures
    assert sum(isinstance(event, Trouble) for event in backlog.events) == 1


@pytest.mark.parametrize("left", [[Node(1, GIB)], [Node(0, 64 * GIB)], []])
def test_work_waits_a_while_for_lost_nodes_and_then_gives_up(left, monkeypatch):
    backlog = placed(3, players=32, arms=32)
    backlog.place(left)
    assert backlog.queue
    assert "Waiting for nodes" in backlog.events[-1].text
    monkeypatch.setattr("rayagents.runtime.backlog.SECONDS_TO_AWAIT_NODES", 0)
    backlog.place(left)
    assert not backlog.queue
    assert isinstance(backlog.events[-1], Trouble)


def test_the_time_left_follows_what_games_really_take():
    quick, slow = (
        jobs(100, protocol="sic-mmab", players=2, arms=3),
        jobs(10, protocol="sic-etc", players=2, arms=3),
    )
    estimator, start = Estimator([*quick, *slow]), time.monotonic()
    assert "also compile" in estimator.describe([Running(0, 0, 0)], start + 9)[1]
    assert "none for" in estimator.describe([Running(0, 0, 0)], start + 90)[1]
    estimator.finish(*quick, 100, 1)
    assert "left" not in estimator.describe([], start + 1)[1]
    estimator.finish(*slow, 1, 27)  # thousands of times its forecast
    assert estimator.describe([], start + 28)[1] == (
        "10% of the work done (101 of 110 games), about 4 minutes left"
    )
    late = estimator.describe([Running(1, 0, 77)], start + 570)[1]
    assert late.endswith(f"none for 9 minutes: {slow[0].name} is at round 77")


def test_the_rounds_of_a_game_that_plans_ahead_are_no_measure_of_its_progress():
    (cell,) = cells(players=4, arms=9, horizon=1e12)
    assert {progress.games for progress in play_here(cell, [0])} == {0, 1}


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/job/step",
            {
                "job/memory.max": "5000",
                "job/step/memory.max": "max",
                "job/cpu.max": "150000 100000",
            },
        ),
        (
            "4:memory:/job\n3:cpu,cpuacct:/job",
            {
                "memory/job/memory.limit_in_bytes": "5000",
                "cpu,cpuacct/job/cpu.cfs_quota_us": "100000",
                "cpu,cpuacct/job/cpu.cfs_period_us": "100000",
            },
        ),
    ],
)
def test_the_limits_of_a_control_group_are_respected(membership, files, tmp_path, monkeypatch):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(resources, "CGROUPS", tmp_path)
    monkeypatch.setattr(resources, "MEMBERSHIP", tmp_path / "membership")
    assert (resources.available_cpus(), resources.available_memory()) == (1, 5000)


@pytest.mark.parametrize(
    "game",
    [
        {"protocol": "beacon", "means": "matrix:uniform", "players": 20, "arms": 40},
        {"protocol": "sic-mmab", "players": 4, "arms": 9},
    ],
)
def test_games_that_are_mostly_calls_stay_together_on_actors(game):
    backlog = placed(64, nodes=[Node(2, 64 * GIB)], **game)
    first = backlog.take(ROOM)
    backlog.finish(first, b"", seconds=600, game_bytes=1000)
    assert len(first.runs) == len(backlog.take(ROOM).runs) == 32
