"""Seating and batching, which need no Ray to decide."""

import numpy as np
import pytest
from helpers import cells

from rayagents import grant
from rayagents.runtime.backlog import backlog
from rayagents.runtime.seating import BATCH_BYTES, CannotSeat, Node, seat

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


def test_the_costliest_cells_come_first_and_batches_are_bounded():
    works = backlog((cell, np.arange(5000)) for cell in cells(players="2,64,8", arms=128))
    assert [work.cell.instance.players for work in works] == [64, 8, 2]
    for work in works:
        work.seating = seat(work.cell, "actors", 5000, work.game_bytes, [Node(2, 64 * GIB)])
        batches = [work.take(1e9, 10**9).runs for _ in range(5000) if work.waiting]
        assert [run for batch in batches for run in batch] == list(range(5000))
        assert 1 < max(map(len, batches)) <= BATCH_BYTES // work.game_bytes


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
    assert (grant.granted_cpus(), grant.granted_memory()) == (1, 5000)
