"""On Ray: every path through each engine, two nodes against one, and the driver's limits."""

import os
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import ray

import rayagents
from benchmarks.measuring import (
    AUTHORS_GAME,
    Figure,
    cell,
    deliveries,
    games_per_second,
    own_ray,
    played_here,
    with_peak_memory,
)
from rayagents.engine.cell import Cell
from rayagents.engine.playing import Progress
from rayagents.results.rows import as_block
from rayagents.runtime.backlog import Backlog, Batch
from rayagents.runtime.connection import joined
from rayagents.runtime.costs import CONNECTED
from rayagents.runtime.hosts import BatchRequest, Finished
from rayagents.runtime.slot import Slot, live_nodes
from rayagents.settings.reading import read_settings
from rayagents.sweeps.collecting import collect
from rayagents.sweeps.grid import make_grid
from rayagents.sweeps.request import request_for

sys.path.append(str(Path(__file__).parents[2] / "cluster"))
from local import local_cluster

PLANNERS = ["sic-mmab", "sic-mmab-authors", "sic-leader", "sic-allreduce", "sic-etc"]
PLANNERS += ["sic-mmab:anytime=geometric", "sic-mmab:anytime=exponential"]
REWARDS = ["constant", "binomial:10"]
MIDDLING_GAME = {"players": 16, "arms": 32}


def paths() -> Iterator[Figure]:
    """Seconds a game, as a multiple of sic-mmab's with Bernoulli rewards; doubling by restart."""
    variants = [{"protocol": name} for name in PLANNERS] + [{"rewards": name} for name in REWARDS]
    variants.append({"protocol": "sic-allreduce", "rewards": REWARDS[-1]})
    with own_ray():
        for game, games in ((AUTHORS_GAME, 100), (MIDDLING_GAME, 40)):
            grid = [cell(**game, **variant) for variant in variants]
            restarts = [1 + played_here(c, 1)[1]["phases"][0][-1]["restart"].as_py() for c in grid]
            for engine in ("actors", "packed"):
                seconds = np.array(seconds_a_game(grid, [games] * len(grid), engine)) / restarts
                where = f"`{engine}`, M={game['players']}"
                yield Figure(f"{where}: `sic-mmab`", 1e3 * seconds[0], "ms a game")
                for variant, taken in zip(variants[1:], seconds[1:], strict=True):
                    yield Figure(
                        f"{where}: {', '.join(variant.values())}", taken / seconds[0], "×", most=2
                    )
        for protocol, engine in (("sic-mmab", "lockstep"), ("mctopm", "actors")):
            slow = cell(protocol=protocol, players=2, arms=3, horizon=1000)
            (batch,) = deliveries([(slow, 1)], engine)
            yield Figure(
                f"`{protocol}` on `{engine}`, M=2", 1000 / (batch.ended - batch.began), "rounds/s"
            )


def seconds_a_game(grid: list[Cell], counts: Sequence[int], engine: str) -> list[float]:
    """One batch of each cell, in turn, in one slot. A batch before them starts its actors."""
    slot, seconds = None, []
    for one, games in [(grid[0], counts[0]), *zip(grid, counts, strict=True)]:
        request = request_for([(one, np.arange(games))], read_settings({"engine": engine}))
        backlog = Backlog(request, CONNECTED)
        backlog.place(list(live_nodes().values()))
        (work,) = backlog.queue
        assert work.placement
        slot, started = slot or Slot(work.placement.shape), time.monotonic()
        slot.play(Batch(work, list(range(games))))
        assert isinstance(ray.get(list(slot.awaited)[-1]), Finished)
        seconds.append((time.monotonic() - started) / games)
    assert slot
    slot.close()
    return seconds[1:]


def nodes() -> Iterator[Figure]:
    cores, rates = sorted(os.sched_getaffinity(0)), {}
    with local_cluster() as cluster:
        for count, core in enumerate(cores[:2], 1):
            os.sched_setaffinity(0, {core})  # the node's processes inherit this
            cluster.add_node(1, 4 << 30)
            os.sched_setaffinity(0, cores)
            with joined(cluster.address):
                for engine in ("actors", "packed"):
                    rates[engine, count] = games_per_second(engine, 3000, 600, **AUTHORS_GAME)
    for engine in ("actors", "packed"):
        name = f"`{engine}`: two pinned nodes ÷ one ({rates[engine, 1]:.0f} games/s)"
        yield Figure(name, rates[engine, 2] / rates[engine, 1], "×", least=1.7)


def driver() -> Iterator[Figure]:
    sweep = "sweep -M 2 -K 32 --protocol sic-etc --engine packed --no-report --out {0} --runs {0}"
    with tempfile.TemporaryDirectory() as name:
        few, many = (
            with_peak_memory(
                f"import rayagents.cli; rayagents.cli.main({sweep.format(runs).split()})",
                Path(name),
            )[1]
            for runs in (10_000, 100_000)
        )
        yield Figure(
            f"memory at 100,000 games ÷ at 10,000 ({few:.0f} MB)", many / few, "×", most=1.5
        )
        yield Figure(
            "files that 100,000 games leave", len(list(Path(name).glob("100000/games/*"))), ""
        )

        game_seconds, _ = played_here(cell(**MIDDLING_GAME), 200)
        yield Figure("playing a game of M=16, K=32", 1e3 * game_seconds, "CPU-ms")
        with own_ray():
            real = _driver_seconds(Path(name) / "real", 3000)
            yield Figure("driver, on this machine's cores", 1e6 * real, "CPU-µs a game")
            rows = rayagents.load(Path(name) / "real")
            with patch("rayagents.runtime.slot.play_packed", _instant_worker(rows, game_seconds)):
                saturated = _driver_seconds(Path(name) / "saturated", 100_000)
        yield Figure("driver, fed as fast as it can take rows", 1e6 * saturated, "CPU-µs a game")
        yield Figure("so one driver can feed", game_seconds / saturated, "cores", least=500)


def _driver_seconds(folder: Path, games: int) -> float:
    settings = read_settings(
        MIDDLING_GAME | {"runs": games, "engine": "packed", "out": folder, "no_report": True}
    )
    started = time.process_time()
    collect(settings, make_grid(settings), "")
    return (time.process_time() - started) / games


def _instant_worker(real_rows: pa.Table, game_seconds: float) -> Any:
    """Stands in for hundreds of cores: real rows, in batches of the real size, with no wait."""

    stored = ray.put(real_rows)

    def answer(request: BatchRequest) -> Iterator[Finished]:
        count, rows = len(request.runs), ray.get(stored)
        batch = rows.take([run % len(rows) for run in request.runs])
        batch = batch.set_column(batch.schema.get_field_index("run"), "run", [request.runs])
        yield Finished(as_block(batch.cast(rows.schema)), count * game_seconds, 0, Progress(0, 0))

    return ray.remote(answer)
