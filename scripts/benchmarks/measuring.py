"""Clocks and scales that the sections share."""

import os
import subprocess
import sys
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from rayagents.common.formatting import number
from rayagents.engine.cell import Cell
from rayagents.engine.match import finish, play_here
from rayagents.results.rows import from_block, rows
from rayagents.runtime.connection import QUIET
from rayagents.runtime.costs import CONNECTED
from rayagents.runtime.embedded import embedded_ray
from rayagents.runtime.events import Games, Trouble
from rayagents.runtime.launch import ray_folder
from rayagents.runtime.scheduler import Scheduler
from rayagents.settings.reading import read_settings
from rayagents.sweeps.grid import make_grid
from rayagents.sweeps.request import request_for

AUTHORS_GAME = {"players": 6, "arms": 9, "horizon": 5e5, "means": "linear:0.9,0.89"}
RAYAGENTS = [sys.executable, "-m", "rayagents"]


class Figure(NamedTuple):
    name: str
    value: float
    unit: str
    least: float | None = None
    most: float | None = None

    def __str__(self) -> str:
        target = ""
        if self.least is not None:
            target = f"≥ {self.least:,}" + ", MISSED" * bool(self.value < self.least)
        if self.most is not None:
            target = f"≤ {self.most:,}" + ", MISSED" * bool(self.value > self.most)
        return f"| {self.name} | {number(self.value)} {self.unit} | {target} |"


def cell(**options: Any) -> Cell:
    (only,) = make_grid(read_settings(options)).cells
    return only


def played_here(cell: Cell, games: int) -> tuple[float, pa.Table]:
    """CPU-seconds a game, with every column made, once compiled code has been loaded."""
    warm_up = Cell(cell.protocol, replace(cell.instance, horizon=1))
    rows(warm_up, [0], finish(play_here(warm_up, [0])).outcomes, "local", None)
    started = time.process_time()
    table = rows(cell, range(games), finish(play_here(cell, range(games))).outcomes, "local", None)
    return (time.process_time() - started) / games, table


class Delivery(NamedTuple):
    cell: Cell
    games: int
    began: float
    ended: float


def deliveries(work: Sequence[tuple[Cell, int]], engine: str) -> list[Delivery]:
    """Play on the Ray that is connected. Cells of equal cost are played in the order given."""
    delivered = []
    request = request_for(
        [(c, np.arange(games)) for c, games in work], read_settings({"engine": engine})
    )
    for event in Scheduler(request, CONNECTED).run():
        assert not isinstance(event, Trouble), event
        if isinstance(event, Games):
            now, games = time.monotonic(), len(from_block(event.rows))
            delivered.append(Delivery(work[event.job][0], games, now - event.seconds, now))
    return delivered


@contextmanager
def own_ray() -> Iterator[None]:
    """In this process, as a caller's Ray is."""
    with ray_folder() as folder, embedded_ray(Path(folder), **QUIET):
        yield


def games_per_second(engine: str, games: int, warm_up_games: int, **options: Any) -> float:
    """By the wall clock. Games of another seed go first, to start the actors."""
    measured = cell(**options)
    work = [(cell(**options, seed=1), warm_up_games), (measured, games)]
    own = [delivery for delivery in deliveries(work, engine) if delivery.cell is measured]
    return games / (own[-1].ended - min(delivery.began for delivery in own))


class Usage(NamedTuple):
    seconds: float
    output: str


def run(
    command: Sequence[object],
    folder: Path | None = None,
    statuses: Collection[int] = (0,),
    environment: dict[str, str] | None = None,
) -> Usage:
    started = time.monotonic()
    done = subprocess.run(
        list(map(str, command)),
        cwd=folder,
        env=os.environ | (environment or {}),
        capture_output=True,
        text=True,
    )
    assert done.returncode in statuses, done.stderr
    return Usage(time.monotonic() - started, done.stdout)


def with_peak_memory(code: str, folder: Path | None = None) -> tuple[Usage, float]:
    """Run Python code in a fresh process. Also returns the most megabytes that it held.

    That is read from /proc, as `getrusage` would count the memory of the process that forked it.
    """
    peak = "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    scripts = f"import sys; sys.path.insert(0, {os.fspath(Path(__file__).parent.parent)!r})"
    seconds, output = run([sys.executable, "-c", f"{scripts}\n{code}\n{peak}"], folder)
    *said, kibibytes = output.splitlines()
    return Usage(seconds, "\n".join(said)), int(kibibytes) * 1024 / 1e6
