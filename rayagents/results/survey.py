"""Which games of a grid a folder already holds."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayagents.engine.cell import Cell
from rayagents.results.loading import GridIndex
from rayagents.results.parts import DamagedPart, open_part, part_files
from rayagents.results.schema import INDEX


class Survey(NamedTuple):
    stored: NDArray[np.bool_]
    """By cell and run, whether the game is in a part that reads back whole."""
    outdated: list[Path]
    """The parts of an earlier format."""


def survey(
    folder: Path, cells: Sequence[Cell], runs: int, on_damage: Callable[[Path], None]
) -> Survey:
    stored, outdated = np.zeros((len(cells), runs), bool), []
    grid = GridIndex(cells, runs)
    for path in part_files(folder):
        try:
            with open_part(path) as part:
                places = grid.places(part.read(INDEX))
                if (places >= 0).any() or not part.is_current:
                    part.read()  # we rely on it, or may write it again
        except DamagedPart:
            on_damage(path)
            continue
        stored.flat[places[places >= 0]] = True
        if not part.is_current:
            outdated.append(path)
    return Survey(stored, outdated)
