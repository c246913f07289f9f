"""Writing a results folder, so that at no moment does it hold a game twice or half a file.

A sweep's newest part grows by being written again beside `games/` and moved over itself, until it
is large enough to leave alone. It never adds to another sweep's part, which may yet be growing.
"""

import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from rayagents.common.files import replacing
from rayagents.errors import Failure
from rayagents.results.parts import read_part
from rayagents.results.schema import INDEX, SCHEMA

PART_BYTES = 48 << 20
"""In memory. It bounds the driver's memory, and the cost of writing a part again."""
MIN_PAUSE, PAUSE_PER_WRITE = 1.0, 20
"""Between writes: in seconds, and as a multiple of the time that the last one took."""

_TEXT_COLUMNS = [f.name for f in SCHEMA if f.type == pa.string() and f.name != "game_id"]


@contextmanager
def writing(folder: Path, path: Path) -> Iterator[BinaryIO]:
    """Write a file of the folder whole or not at all."""
    try:
        with replacing(path, folder / f".part-{uuid.uuid4().hex}") as file:
            yield file
    except OSError as error:
        raise Failure(
            f"Cannot write {path}: {error.strerror or error}. What was saved is whole; "
            "put that right and repeat the command to play the rest."
        ) from None


def write_part(path: Path, games: pa.Table) -> None:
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


def migrate(paths: Sequence[Path]) -> None:
    """Bring parts to the current format, so that other tools find one schema in the folder."""
    for path in paths:
        write_part(path, read_part(path))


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
        self._part, self._bytes, self._saved_tables = self._new_part(), 0, 0
        self._next_save = 0.0

    def add(self, games: pa.Table) -> None:
        self._part.tables.append(games)
        self._bytes += games.nbytes

    def save_if_due(self) -> None:
        if self._bytes >= PART_BYTES or time.monotonic() >= self._next_save:
            self.save()

    def save_if_full(self) -> None:
        if self._bytes >= PART_BYTES:
            self.save()

    def save(self) -> None:
        path, tables = self._part
        if len(tables) == self._saved_tables:
            return
        started = time.monotonic()
        write_part(path, pa.concat_tables(tables))
        now = time.monotonic()
        self._next_save = now + max(MIN_PAUSE, PAUSE_PER_WRITE * (now - started))
        self._saved_tables = len(tables)
        if self._bytes >= PART_BYTES:
            self._part, self._bytes, self._saved_tables = self._new_part(), 0, 0

    def _new_part(self) -> _GrowingPart:
        """Named to sort last, and never to clash with a part copied in from another folder."""
        stamp = time.strftime("%Y%m%dT%H%M%S", time.gmtime())
        return _GrowingPart(self._folder / "games" / f"{stamp}-{uuid.uuid4().hex[:8]}.parquet", [])
