"""Clocks and scales that the sections share."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from rayagents.common.formatting import number
from rayagents.engine.cell import Cell
from rayagents.engine.match import finish, play_here
from rayagents.results.schema import rows
from rayagents.runtime.events import Games, Trouble
from rayagents.runtime.scheduler import Scheduler
from rayagents.settings.table import read_settings
from rayagents.sweeps.grid import span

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
    (only,) = span(read_settings(options)).cells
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
    for event in Scheduler([(cell, np.arange(games)) for cell, games in work], engine).run():
        assert not isinstance(event, Trouble), event
        if isinstance(event, Games):
            now, seconds = time.monotonic(), event.rows["seconds"].to_numpy().sum()
            delivered.append(Delivery(event.cell, len(event.rows), now - seconds, now))
    return delivered


def games_per_second(engine: str, games: int, warm_up_games: int, **options: Any) -> float:
    """By the wall clock. Games of another seed go first, to start the actors."""
    measured = cell(**options)
    work = [(cell(**options, seed=1), warm_up_games), (measured, games)]
    own = [delivery for delivery in deliveries(work, engine) if delivery.cell is measured]
    return games / (own[-1].ended - min(delivery.began for delivery in own))


class Usage(NamedTuple):
    seconds: float
    output: str


def run(command: Sequence[object], folder: Path | None = None, status: int = 0) -> Usage:
    started = time.monotonic()
    done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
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
