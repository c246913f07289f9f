"""What the scheduler tells its caller."""

from typing import Any, NamedTuple

from rayagents.engine.cell import Cell


class Games(NamedTuple):
    cell: Cell
    rows: Any


class Progress(NamedTuple):
    unfinished: list[tuple[Cell, float]]
    """For each batch being played, how many games' worth of it is done."""


class Notice(NamedTuple):
    text: str


class Trouble(NamedTuple):
    """Why some games will be missing."""

    text: str


Event = Games | Progress | Notice | Trouble
