"""The `local` engine: games in this process with no Ray, so that `print` and a debugger work."""

import math
import time
from collections.abc import Generator, Iterator

from rayagents.engine.cell import Cell
from rayagents.errors import ProtocolError
from rayagents.results.rows import as_block, rows
from rayagents.runtime.costs import MAX_BATCH_GAMES
from rayagents.runtime.events import Event, Games, Heartbeat, Running, Trouble
from rayagents.runtime.placement import BATCH_BYTES
from rayagents.sweeps.forecast import forecast
from rayagents.sweeps.missing import Missing

BATCH_SECONDS = 0.25
"""All that an interruption loses, and the time between heartbeats."""


def play_locally(missing: Missing) -> Generator[Event]:
    at_fault = set()
    for job, (cell, runs) in enumerate(missing):
        if cell.protocol not in at_fault:
            try:
                yield from _play_cell(job, cell, runs.tolist())
            except ProtocolError as error:
                at_fault.add(cell.protocol)
                yield Trouble(str(error))


def _play_cell(job: int, cell: Cell, runs: list[int]) -> Iterator[Event]:
    from rayagents.engine.match import play_here

    first, size, beat = 0, 1, time.monotonic()
    largest = max(1, min(MAX_BATCH_GAMES, BATCH_BYTES // forecast(cell).game_bytes))
    while batch := runs[first : first + size]:
        playing = play_here(cell, batch)
        try:
            while True:
                progress = next(playing)
                if time.monotonic() > beat + BATCH_SECONDS:
                    yield Heartbeat([Running(job, progress.games, progress.round)])
                    beat = time.monotonic()
        except StopIteration as end:
            outcomes = end.value.outcomes
        seconds = sum(outcome.seconds for outcome in outcomes)
        yield Games(job, as_block(rows(cell, batch, outcomes, "local", None)), seconds)
        first, size = first + size, min(largest, math.ceil(BATCH_SECONDS * len(batch) / seconds))
    yield Heartbeat([])
