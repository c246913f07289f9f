"""Writing a results folder, so that at no moment does it hold a game twice or half a file.

The newest part grows by being written again beside `games/` and moved over itself, until it is
large enough to leave alone. Merging small files could not be done in one atomic step.
"""

import os
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock, Timeout
from numpy.typing import NDArray

from rayagents.common.files import replacing
from rayagents.engine.cell import Cell
from rayagents.errors import BadInput, Failure
from rayagents.results.parts import DamagedPart, GridIndex, open_part, part_files, read_part
from rayagents.results.schema import INDEX, SCHEMA

PART_BYTES = 48 << 20
"""In memory. It bounds the driver's memory, and the cost of writing a part again."""
MIN_PAUSE, PAUSE_PER_WRITE = 1.0, 20
"""Between writes: in seconds, and as a multiple of the time that the last one took."""

_TEXT_COLUMNS = [f.name for f in SCHEMA if f.type == pa.string() and f.name != "game_id"]


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other sweeps out. The system frees the lock when its holder ends, however it ends."""
    lock = FileLock(folder / ".lock", blocking=False)
    try:
        (folder / "games").mkdir(parents=True, exist_ok=True)
        if not os.access(folder / "games", os.W_OK):
            raise PermissionError(0, "Permission denied")
        lock.acquire()
    except Timeout:
        raise BadInput(
            f"Another sweep is writing to {folder}. Wait, or use another --out."
        ) from None
    except OSError as error:
        raise BadInput(f"Cannot write results to {folder}: {error.strerror}.") from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def writing(folder: Path, path: Path) -> Iterator[BinaryIO]:
    """Write a file of the folder whole or not at all."""
    try:
        with replacing(path, folder / ".part") as file:
            yield file
    except OSError as error:
        raise Failure(
            f"Cannot write {path}: {error.strerror or error}. What was saved is whole; "
            "put that right and repeat the command to play the rest."
        ) from None


def _write_part(path: Path, games: pa.Table) -> None:
    data = pa.BufferOutputStream()  # see `open_part` on Python files
    pq.write_table(
        games,
        data,
        compression="zstd",
        use_dictionary=_TEXT_COLUMNS,
        write_statistics=INDEX,
        write_page_checksum=True,
        write_batch_size=1 << 16,
    )
    with writing(path.parent.parent, path) as file:
        file.write(data.getvalue())


class Survey(NamedTuple):
    stored: NDArray[np.bool_]
    """By cell and run, whether the game is in a part that reads back whole."""
    outdated: list[Path]
    """The parts of an earlier format."""


def survey(
    folder: Path, cells: Sequence[Cell], runs: int, on_damage: Callable[[Path], None]
) -> Survey:
    stored, outdated = np.zeros((len(cells), runs), bool), []
    paths, grid = part_files(folder), GridIndex(cells, runs)
    for path in paths:
        try:
            with open_part(path) as part:
                places = grid.places(part.read(INDEX))
                if (places >= 0).any() or path == paths[-1] or not part.is_current:
                    part.read()  # we rely on it, or may write it again
        except DamagedPart:
            on_damage(path)
            continue
        stored.flat[places[places >= 0]] = True
        if not part.is_current:
            outdated.append(path)
    return Survey(stored, outdated)


def migrate(paths: Sequence[Path]) -> None:
    """Bring parts to the current format, so that other tools find one schema in the folder."""
    for path in paths:
        _write_part(path, read_part(path))


def set_aside(path: Path) -> Path:
    aside = path.parent.parent / "damaged"
    aside.mkdir(exist_ok=True)
    return path.replace(aside / f"{path.name}.damaged")


class _GrowingPart(NamedTuple):
    path: Path
    tables: list[pa.Table]


class Store:
    """Adds games to a folder whose lock the caller holds."""

    def __init__(self, folder: Path):
        self._folder = folder
        self._part = self._newest_part() or self._new_part()
        self._bytes = sum(table.nbytes for table in self._part.tables)
        self._saved_tables = len(self._part.tables)
        self._next_save = 0.0

    def add(self, games: pa.Table) -> None:
        self._part.tables.append(games)
        self._bytes += games.nbytes

    def save_if_due(self) -> None:
        if self._bytes >= PART_BYTES or time.monotonic() >= self._next_save:
            self.save()

    def save(self) -> None:
        path, tables = self._part
        if len(tables) == self._saved_tables:
            return
        started = time.monotonic()
        _write_part(path, pa.concat_tables(tables))
        now = time.monotonic()
        self._next_save = now + max(MIN_PAUSE, PAUSE_PER_WRITE * (now - started))
        if self._bytes >= PART_BYTES:
            self._part, self._bytes = self._new_part(), 0
        self._saved_tables = len(self._part.tables)

    def _newest_part(self) -> _GrowingPart | None:
        for path in part_files(self._folder)[-1:]:
            with suppress(DamagedPart):  # no game of this sweep relies on it
                if (games := read_part(path)).nbytes < 0.9 * PART_BYTES:
                    return _GrowingPart(path, [games])
        return None

    def _new_part(self) -> _GrowingPart:
        """Named to sort last, and never to clash with a part copied in from another folder."""
        stamp = time.strftime("%Y%m%dT%H%M%S", time.gmtime())
        return _GrowingPart(self._folder / "games" / f"{stamp}-{uuid.uuid4().hex[:8]}.parquet", [])
