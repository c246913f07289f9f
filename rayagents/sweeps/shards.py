"""One task's share of a grid. It has a folder to itself, so that tasks need no lock in common."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rayagents.engine.cell import Cell
from rayagents.results.parts import shard_folder
from rayagents.results.survey import survey
from rayagents.settings.table import Settings


def folder_to_write(settings: Settings) -> Path:
    return shard_folder(settings.out, *settings.shard) if settings.shard else settings.out


def left_to_others(settings: Settings, cells: Sequence[Cell]) -> NDArray[np.bool_]:
    """By cell and run: other shards' games, and those that have been merged already.

    Runs are dealt in turn, so that each shard has its part of the costly cells.
    """
    if not settings.shard:
        return np.zeros((len(cells), settings.runs), bool)
    number, count = settings.shard
    merged, _ = survey(settings.out, cells, settings.runs, on_damage=lambda _: None)
    return merged | (np.arange(merged.size).reshape(merged.shape) % count != number - 1)
