"""The games that a folder lacks, and how they are put to the user."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from rayagents.catalogue.pickling import pickled
from rayagents.catalogue.protocol import Protocol
from rayagents.common.formatting import plural, time_in_words
from rayagents.common.resources import available_cpus
from rayagents.engine.cell import Cell
from rayagents.errors import Failure
from rayagents.plan import Ints
from rayagents.runtime.costs import sweep_seconds
from rayagents.runtime.jobs import Job, Request
from rayagents.settings.reading import ray_address
from rayagents.settings.table import Settings
from rayagents.sweeps.forecast import forecast

MAX_CELLS_LISTED, MAX_RANGES_LISTED = 10, 20
REPORT_SECONDS = 6

Missing = list[tuple[Cell, Ints]]


class GamesMissing(Failure):
    """A sweep ended without some of its games. `listing` says which, and the rest of it why."""

    def __init__(self, troubles: Sequence[str], missing: Missing):
        self.listing = "\n".join(_listing(missing))
        super().__init__("\n".join([*troubles, self.listing]))


def missing_games(cells: Sequence[Cell], stored: NDArray[np.bool_]) -> Missing:
    lacking = zip(cells, ~stored, strict=True)
    return [(cell, np.flatnonzero(lacks)) for cell, lacks in lacking if lacks.any()]


def count_games(missing: Missing) -> int:
    return sum(len(runs) for _, runs in missing)


def request_for(missing: Missing, settings: Settings) -> Request:
    sealed = cache(_name_only if settings.engine == "local" else pickled)
    jobs = [
        Job(
            str(cell.protocol),
            sealed(cell.protocol),
            cell.instance,
            runs,
            forecast(cell),
            cell.protocol.traits.centralised,
        )
        for cell, runs in missing
    ]
    report_seconds = 0 if settings.no_report else REPORT_SECONDS
    return Request(jobs, settings.engine, ray_address(settings), report_seconds)


def _name_only(protocol: Protocol) -> bytes:
    """One that is played here need not be able to travel."""
    return ascii((str(protocol), protocol.version)).encode()


def workload(request: Request) -> tuple[str, float]:
    """In a sentence, and in CPU-seconds."""
    jobs, engine, _, report_seconds = request
    seconds = sweep_seconds(jobs, engine, report_seconds, available_cpus())
    cost = f": roughly {time_in_words(seconds)} on one CPU" if jobs else ""
    return f"{plural(sum(len(job.runs) for job in jobs), 'game')} to play{cost}.", seconds


def _listing(missing: Missing) -> Iterator[str]:
    yield f"The rest are saved, but these are missing ({plural(count_games(missing), 'game')}):"
    for cell, runs in missing[:MAX_CELLS_LISTED]:
        ranges = np.split(runs, np.flatnonzero(np.diff(runs) > 1) + 1)
        words = [f"{r[0]}-{r[-1]}" if len(r) > 1 else str(r[0]) for r in ranges[:MAX_RANGES_LISTED]]
        yield f"  {cell}: runs {', '.join(words)}{', …' if len(ranges) > len(words) else ''}"
    if len(missing) > MAX_CELLS_LISTED:
        yield f"  and {plural(len(missing) - MAX_CELLS_LISTED, 'more cell')}: see --dry-run"
