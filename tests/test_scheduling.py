"""Seating and batching, which need no Ray to decide."""

import numpy as np
import pytest
from helpers import cells

from rayagents.common import resources as grant
from rayagents.runtime.backlog import Backlog
from rayagents.runtime.events import Trouble
from rayagents.runtime.placement import BATCH_BYTES, CannotSeat, Node, Shape, seat

GIB = 1 << 30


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
    (cell,) = cells(players=players, arms=80)
    seating = seat(cell, "auto", games, 1000, nodes)
    assert (seating.engine, seating.shape.spread) == (engine, spread)
    assert (seating.reason is None) == (engine == "actors")


def test_a_game_too_large_for_any_node_cannot_be_seated():
    with pytest.raises(
        CannotSeat, match=r"one game needs 1 CPU and 3\.2 GiB.*at most 2\.0 GiB on a"
    ):
        seat(cells()[0], "auto", 1, 3 * GIB, [Node(4, 2 * GIB)] * 3)


ROOM = Shape(64 * GIB, 64, GIB)


def seated(runs, engine="actors", **options):
    backlog = Backlog([(cell, np.arange(runs)) for cell in cells(**options)], engine)
    backlog.seat([Node(1, 64 * GIB)])
    return backlog


def test_the_costliest_cells_come_first_and_batches_are_bounded():
    backlog = seated(5000, players="2,64,8", arms=128)
    batches = list(iter(lambda: backlog.take(ROOM), None))
    played = [(batch.work.cell.instance.players, run) for batch in batches for run in batch.runs]
    assert played == [(players, run) for players in (64, 8, 2) for run in range(5000)]
    assert all(len(batch.runs) * batch.work.game_bytes <= BATCH_BYTES for batch in batches)
    assert len(batches) < 1000


@pytest.mark.parametrize(
    ("fatal", "lost", "most_failures"), [({17}, {17}, 4), (set(range(30)), set(range(30)), 6)]
)
def test_a_game_that_always_fails_takes_few_others_and_few_tries(fatal, lost, most_failures):
    backlog, done, failures = seated(30, players=2, arms=4), [], 0
    while batch := backlog.take(ROOM):
        if fatal & set(batch.runs):
            failures += 1
            backlog.retry(batch, "a crash")
        else:
            done += batch.runs
    assert sorted(done) == sorted(set(range(30)) - lost)
    assert failures <= most_failures
    assert sum(isinstance(event, Trouble) for event in backlog.news) == 1


def test_work_waits_a_while_for_a_lost_node(monkeypatch):
    small = [Node(1, GIB)]
    backlog = seated(3, players=32, arms=32)
    backlog.seat(small)
    assert backlog.queue
    assert "Waiting for nodes" in backlog.news[-1].text
    monkeypatch.setattr("rayagents.runtime.backlog.SECONDS_TO_AWAIT_NODES", 0)
    backlog.seat(small)
    assert not backlog.queue
    assert isinstance(backlog.news[-1], Trouble)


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
    monkeypatch.setattr(grant, "CGROUPS", tmp_path)
    monkeypatch.setattr(grant, "MEMBERSHIP", tmp_path / "membership")
    assert (grant.available_cpus(), grant.available_memory()) == (1, 5000)
