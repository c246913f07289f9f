"""Paths as people type them, and writing files whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from rayagents.errors import BadInput


def read_path(value: Any, what: str, kind: str = "folder") -> Path:
    text = os.fsdecode(value) if isinstance(value, str | bytes | os.PathLike) else ""
    if not text.strip() or "\0" in text:
        raise BadInput(f"{what} must name a {kind}, not {value!r}.")
    try:
        path = Path(text).expanduser()
        with suppress(FileNotFoundError, NotADirectoryError):
            path.stat()
    except (OSError, RuntimeError) as error:  # an unknown ~user, a loop of links, a long name
        reason = getattr(error, "strerror", None) or str(error).rstrip(".")
        raise BadInput(f"{what} cannot be {text}: {reason}.") from None
    if kind != "folder":
        return path
    for link in (path, *path.parents):
        if link.is_symlink() and not link.exists():
            raise BadInput(f"{what} cannot be {text}: {link} links to a missing {link.readlink()}.")
    return _lasting(path, what) if in_throwaway_folder(path) else path


def in_throwaway_folder(path: Path) -> bool:
    """As is the working folder of a job from `ray job submit`."""
    return any(folder.match("session_*/runtime_resources") for folder in path.resolve().parents)


def _lasting(path: Path, what: str) -> Path:
    if in_throwaway_folder(at_home := Path.home() / path):
        raise BadInput(f"{what} cannot be {path}, which Ray deletes when the job ends.")
    return at_home


@contextmanager
def replacing(path: Path, scratch: Path) -> Iterator[BinaryIO]:
    """Write a file whole or not at all."""
    try:
        with scratch.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
