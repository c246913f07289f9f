"""Reading a results folder."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rayagents.engine.cell import Cell
from rayagents.errors import BadInput, Failure
from rayagents.plan import Ints
from rayagents.results.schema import FORMAT, FORMAT_KEY, INDEX, SCHEMA, SETTINGS


class DamagedPart(Failure):
    def __init__(self, path: Path):
        super().__init__(
            f"{path} is damaged. Repeat the sweep that wrote it: that sets the file aside, "
            "and plays its games again."
        )


def part_files(folder: Path) -> list[Path]:
    # Hidden files are not ours: macOS leaves `._NAME` beside every file that it copies.
    return sorted((folder / "games").glob("[!._]*.parquet"))


def read_part(path: Path, columns: Sequence[str] | None = None) -> pa.Table:
    with path.open("rb") as file:  # outside the `try`: a file that we may not open is not damaged
        try:
            part = pq.ParquetFile(file, page_checksum_verification=True)
            _check_format(path, (part.schema_arrow.metadata or {}).get(FORMAT_KEY))
            games = part.read(columns and list(columns))
            return games.cast(
                pa.schema(map(SCHEMA.field, columns or SCHEMA.names), SCHEMA.metadata)
            )
        except BadInput:
            raise
        except (OSError, ValueError, pa.ArrowException) as error:
            if isinstance(error, MemoryError):
                raise
            raise DamagedPart(path) from error


def _check_format(path: Path, version: bytes | None) -> None:
    if version is None:
        raise BadInput(f"{path} was not written by rayagents. Move it out of that folder.")
    if int(version) > FORMAT:
        raise BadInput(f"{path} has format {int(version)}, from a newer rayagents. Please upgrade.")


def stored_parts(folder: Path) -> list[Path]:
    if not (paths := part_files(folder)):
        hint = f" Name the folder above it, {folder.parent}." * (folder.name == "games")
        raise BadInput(f"There are no results in {folder}: it has no games/*.parquet.{hint}")
    return paths


def load(folder: str | Path) -> pa.Table:
    """Every game in a results folder, ordered by its settings and run."""
    games = pa.concat_tables(map(read_part, stored_parts(Path(folder).expanduser())))
    index = games.select(INDEX).append_column("row", pa.array(np.arange(len(games))))
    # Each game once: parts that were copied together from two folders may overlap.
    firsts = index.group_by(INDEX).aggregate([("row", "min")])
    return games.take(firsts.sort_by([(key, "ascending") for key in INDEX])["row_min"])


def grid_places(games: pa.Table, cells: Sequence[Cell], runs: int) -> Ints:
    """Where each game comes in a grid, counting cell by cell and run by run; -1 if nowhere."""
    import pyarrow.compute as pc

    keys = pc.binary_join_element_wise(*(games[name].cast("string") for name in SETTINGS), "\0")
    wanted = pa.array(["\0".join(map(str, cell.key)) for cell in cells], pa.string())
    cell, run = pc.index_in(keys, wanted).fill_null(-1).to_numpy(), games["run"].to_numpy()
    return np.where((cell >= 0) & (run < runs), cell.astype(np.int64) * runs + run, -1)


def grid_games(folder: Path, cells: Sequence[Cell], runs: int) -> pa.Table:
    """The stored games of one grid, whatever else the folder holds, in the grid's order."""
    found, places = [SCHEMA.empty_table()], [np.zeros(0, np.int64)]
    for path in part_files(folder):
        place = grid_places(read_part(path, INDEX), cells, runs)
        if (wanted := place >= 0).any():
            found.append(read_part(path).filter(wanted))
            places.append(place[wanted])
    return pa.concat_tables(found).take(np.unique(np.concatenate(places), return_index=True)[1])
