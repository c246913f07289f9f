"""The files of a results folder, and reading one."""

import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from rayagents.errors import BadInput, Failure
from rayagents.results.migration import columns_to_read, with_additions
from rayagents.results.schema import FORMAT, FORMAT_KEY, SCHEMA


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
        except BadInput, MemoryError:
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
    return _listed(folder / "games", "[!._]*.parquet")


def shard_folder(folder: Path, number: int, count: int) -> Path:
    return folder / "shards" / f"{number}-of-{count}"


def shard_folders(folder: Path) -> list[Path]:
    return _listed(folder / "shards", "*-of-*")


def _listed(folder: Path, pattern: str) -> list[Path]:
    """Not by `glob`, which takes a folder that it cannot read for an empty one."""
    try:
        return sorted(path for path in folder.iterdir() if path.match(pattern))
    except FileNotFoundError, NotADirectoryError:
        return []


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
