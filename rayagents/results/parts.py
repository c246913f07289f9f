"""Reading a results folder."""

import os
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rayagents.common.files import read_path
from rayagents.engine.cell import Cell
from rayagents.errors import BadInput, Failure
from rayagents.plan import Ints
from rayagents.results.migration import columns_to_read, with_additions
from rayagents.results.schema import FORMAT, FORMAT_KEY, INDEX, SCHEMA, SETTINGS

MIN_SLICE_ROWS = 8
"""With fewer, on average, the slices would outweigh a copy."""


class DamagedPart(Failure):
    def __init__(self, path: Path):
        super().__init__(
            f"{path} is damaged. Repeat the sweep that wrote it: that sets the file aside, "
            "and plays its games again."
        )


class Part:
    """One file of games, as it was when it was opened, though a sweep may replace it meanwhile."""

    def __init__(self, path: Path, file: pa.NativeFile):
        self.path = path
        with self._damage_named():
            self._file = pq.ParquetFile(file, page_checksum_verification=True)
            schema = self._file.schema_arrow
            self._stored: list[str] = schema.names
            _check_format(path, (schema.metadata or {}).get(FORMAT_KEY), self._stored)
        self.is_current = self._stored == SCHEMA.names

    def read(self, columns: Sequence[str] = SCHEMA.names) -> pa.Table:
        """In the current format, whichever it is stored in."""
        with self._damage_named():
            games = with_additions(self._file.read(columns_to_read(columns, self._stored)), columns)
            return games.select(columns).cast(
                pa.schema(map(SCHEMA.field, columns), SCHEMA.metadata)
            )

    @contextmanager
    def _damage_named(self) -> Iterator[None]:
        try:
            yield
        except (BadInput, MemoryError):
            raise
        except (OSError, ValueError, KeyError, pa.ArrowException) as error:
            raise DamagedPart(self.path) from error


@contextmanager
def open_part(path: Path) -> Iterator[Part]:
    # Arrow's threads would call back into a Python file, and abort a process that is exiting.
    with pa.OSFile(os.fsencode(path)) as file:  # a file that we may not open is not damaged
        yield Part(path, file)


def read_part(path: Path, columns: Sequence[str] = SCHEMA.names) -> pa.Table:
    with open_part(path) as part:
        return part.read(columns)


def part_files(folder: Path) -> list[Path]:
    # Hidden files are not ours: macOS leaves `._NAME` beside every file that it copies.
    return sorted((folder / "games").glob("[!._]*.parquet"))


def shard_folder(folder: Path, number: int, count: int) -> Path:
    return folder / "shards" / f"{number}-of-{count}"


def shard_folders(folder: Path) -> list[Path]:
    return sorted(folder.glob("shards/*-of-*"))


def _check_format(path: Path, version: bytes | None, columns: Sequence[str]) -> None:
    if version is None:
        raise BadInput(f"{path} was not written by rayagents. Move it out of that folder.")
    if int(version) > FORMAT:
        raise BadInput(f"{path} has format {int(version)}, from a newer rayagents. Please upgrade.")
    if unknown := [name for name in columns if name not in SCHEMA.names]:
        raise BadInput(f"{path} has a column {unknown[0]!r}, which this rayagents does not know.")


def stored_parts(folder: Path) -> list[Path]:
    if not (paths := part_files(folder)):
        hint = f" Name the folder above it, {folder.parent}." if folder.name == "games" else ""
        if shard_folders(folder):
            hint = f" To gather its shards, run: rayagents merge {shlex.quote(str(folder))}"
        raise BadInput(f"There are no results in {folder}: it has no games/*.parquet.{hint}")
    return paths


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
    runs = np.split(rows, np.flatnonzero(np.diff(rows) != 1) + 1)
    if len(runs) > len(rows) / MIN_SLICE_ROWS:
        return games.take(rows)
    return pa.concat_tables(games.slice(run[0], len(run)) for run in runs)
