"""Reading a results folder."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rayagents.cell import Cell
from rayagents.errors import BadInput, Failure
from rayagents.plan import Ints
from rayagents.study.schema import FORMAT, FORMAT_KEY, SCHEMA, SETTINGS, cell_numbers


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


def read_parts(folder: Path, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
    if not (paths := part_files(folder)):
        raise BadInput(f"There are no results in {folder}: it has no games/*.parquet.")
    return (read_part(path, columns) for path in paths)


def load(folder: str | Path) -> pa.Table:
    """Every game in a results folder, ordered by its settings and run."""
    games = pa.concat_tables(read_parts(Path(folder).expanduser()))
    return games.take(ordered_rows(games))


def ordered_rows(games: pa.Table) -> Ints:
    """Each game once: parts that were copied together from two folders may overlap."""
    keys = [*SETTINGS, "run"]
    index = games.select(keys).append_column("row", pa.array(np.arange(len(games))))
    firsts = index.group_by(keys).aggregate([("row", "min")])
    return firsts.sort_by([(key, "ascending") for key in keys])["row_min"].to_numpy()


def grid_games(
    folder: Path, cells: Sequence[Cell], runs: int, columns: Sequence[str] | None = None
) -> pa.Table:
    """The stored games of one grid, whatever else the folder holds, in the grid's order."""
    found, places = [SCHEMA.empty_table().select(columns or SCHEMA.names)], [np.zeros(0, np.int64)]
    for path in part_files(folder):
        index = read_part(path, [*SETTINGS, "run"])
        cell, run = cell_numbers(index, cells), index["run"].to_numpy()
        if (wanted := (cell >= 0) & (run < runs)).any():
            found.append(read_part(path, columns).filter(wanted))
            places.append((cell * runs + run)[wanted])
    return pa.concat_tables(found).take(np.unique(np.concatenate(places), return_index=True)[1])
