"""Gathering games from shards and other folders into one, which then holds each game once."""

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rayagents.common.terminal import notify
from rayagents.results.history import merge_sweeps
from rayagents.results.loading import places_by_settings
from rayagents.results.locking import locked
from rayagents.results.parts import (
    open_part,
    part_files,
    read_part,
    shard_folders,
    stored_parts,
)
from rayagents.results.store import Store, write_part

MAX_LISTED = 20


class Merged(NamedTuple):
    added: int
    total: int


def merge_folders(folder: Path, others: Sequence[Path]) -> Merged:
    """From the others and the shards of any of them, which are left as they are."""
    sources = [source for other in (folder, *others) for source in (other, *shard_folders(other))]
    for named in others or [folder]:
        if not any(map(part_files, shard_folders(named))):
            stored_parts(named)  # which says that there are none
    with locked(folder):
        own = part_files(folder)
        paths = [path for source in sources for path in part_files(source)]
        store, added, total = Store(folder), 0, 0
        for number, (path, places) in enumerate(zip(paths, places_by_settings(paths), strict=True)):
            firsts = np.flatnonzero(places >= 0)
            total += len(firsts)
            if number < len(own):
                _keep_only(path, firsts, len(places))
            elif len(firsts):
                store.add(read_part(path).take(firsts))  # a running shard only adds to its end
                store.save_if_full()
                added += len(firsts)
        store.save()
        merge_sweeps(folder, sources[1:])
    if absent := _absent_shards(sources):
        listed = ", ".join(absent if len(absent) <= MAX_LISTED else [*absent[:MAX_LISTED], "…"])
        notify(f"There were no games from these shards: {listed}.")
    return Merged(added, total)


def _absent_shards(sources: Sequence[Path]) -> list[str]:
    names = (re.fullmatch(r"(\d+)-of-(\d+)", s.name) for s in sources if part_files(s))
    found = {(int(name[1]), int(name[2])) for name in names if name}
    shards = ((n, count) for count in sorted({c for _, c in found}) for n in range(1, count + 1))
    absent = (f"{n}/{count}" for n, count in shards if (n, count) not in found)
    return list(islice(absent, MAX_LISTED + 1))


def _keep_only(path: Path, rows: np.ndarray, of: int) -> None:
    """The others are in earlier parts, which have been read whole."""
    with open_part(path) as part:
        games = part.read()
    if not len(rows):
        path.unlink()
    elif len(rows) < of or not part.is_current:
        write_part(path, games.take(rows))
