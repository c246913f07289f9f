"""The games that a folder lacks, and how they are put to the user."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from rayagents.common.formatting import plural
from rayagents.engine.cell import Cell
from rayagents.errors import Failure
from rayagents.plan import Ints

MAX_CELLS_LISTED, MAX_RANGES_LISTED = 10, 20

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


def _listing(missing: Missing) -> Iterator[str]:
    yield f"The rest are saved, but these are missing ({plural(count_games(missing), 'game')}):"
    for cell, runs in missing[:MAX_CELLS_LISTED]:
        ranges = np.split(runs, np.flatnonzero(np.diff(runs) > 1) + 1)
        words = [f"{r[0]}-{r[-1]}" if len(r) > 1 else str(r[0]) for r in ranges[:MAX_RANGES_LISTED]]
        yield f"  {cell}: runs {', '.join(words)}{', …' if len(ranges) > len(words) else ''}"
    if len(missing) > MAX_CELLS_LISTED:
        yield f"  and {plural(len(missing) - MAX_CELLS_LISTED, 'more cell')}: see --dry-run"
