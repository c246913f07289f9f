"""Loading the games of a folder, or of one grid in it: each once, and in order."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rayagents.common.files import read_path
from rayagents.engine.cell import Cell
from rayagents.plan import Ints
from rayagents.results.parts import Part, open_part, part_files, read_part, stored_parts
from rayagents.results.schema import INDEX, SCHEMA, SETTINGS

MIN_SLICE_ROWS = 8
"""With fewer, on average, the slices would outweigh a copy."""


def places_by_settings(paths: Sequence[Path]) -> list[Ints]:
    """For each part, where its games come among all of them; -1 for one that has come before."""
    indexes = [read_part(path, INDEX) for path in paths]
    rows = np.arange(sum(map(len, indexes)))
    firsts = pa.concat_tables(indexes).append_column("row", pa.array(rows))
    firsts = firsts.group_by(INDEX).aggregate([("row", "min")])
    in_order = firsts.sort_by([(name, "ascending") for name in INDEX])["row_min"].to_numpy()
    places = np.full(len(rows), -1)
    places[in_order] = rows[: len(in_order)]
    return np.split(places, np.cumsum(list(map(len, indexes)))[:-1])


def load(folder: str | os.PathLike[str]) -> pa.Table:
    """Every game in a results folder, ordered by its settings and run."""
    paths = stored_parts(read_path(folder, "load"))
    places = places_by_settings(paths)

    def placed() -> Iterator[tuple[Part, Ints]]:
        for path, first_places in zip(paths, places, strict=True):
            with open_part(path) as part:  # a sweep may have added to its end meanwhile
                yield part, first_places

    return _in_order(placed())


class GridIndex:
    def __init__(self, cells: Sequence[Cell], runs: int):
        self._cells, self._runs = cells, runs

    @cached_property
    def _keys(self) -> pa.Array:
        return pa.array(["\0".join(map(str, cell.key)) for cell in self._cells], pa.string())

    def places(self, games: pa.Table) -> Ints:
        """Where each game comes in the grid, counting cell by cell and run by run; -1 if
        nowhere."""
        keys = pc.binary_join_element_wise(*(games[name].cast("string") for name in SETTINGS), "\0")
        cell, run = pc.index_in(keys, self._keys).fill_null(-1).to_numpy(), games["run"].to_numpy()
        return np.where(
            (cell >= 0) & (run < self._runs), cell.astype(np.int64) * self._runs + run, -1
        )


def grid_games(folder: Path, cells: Sequence[Cell], runs: int) -> pa.Table:
    """The stored games of one grid, whatever else the folder holds, in the grid's order."""

    def placed() -> Iterator[tuple[Part, Ints]]:
        grid = GridIndex(cells, runs)
        for path in part_files(folder):
            with open_part(path) as part:
                yield part, grid.places(part.read(INDEX))

    return _in_order(placed())


def _in_order(parts: Iterable[tuple[Part, Ints]]) -> pa.Table:
    """The games that have a place, each place once: parts copied from two folders may overlap.

    It is made of slices of the parts, as one `take` over them all would hold each game three times.
    """
    tables, all_places = [], [np.zeros(0, np.int64)]
    for part, places in parts:
        places, rows = np.unique(places, return_index=True)
        if (wanted := places >= 0).any():
            tables.append(part.read().take(rows[wanted]))
            all_places.append(places[wanted])
            pa.default_memory_pool().release_unused()
    games = pa.concat_tables([SCHEMA.empty_table(), *tables])
    rows = np.unique(np.concatenate(all_places), return_index=True)[1]
    stretches = np.split(rows, np.flatnonzero(np.diff(rows) != 1) + 1)
    if len(stretches) > len(rows) / MIN_SLICE_ROWS:
        return games.take(rows)
    return pa.concat_tables(games.slice(stretch[0], len(stretch)) for stretch in stretches)
