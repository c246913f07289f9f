"""Keeping a second writer out of a results folder, also where file locks cannot be trusted.

Shared filesystems may lock only within a node, or not at all. So a writer also leaves a *claim*,
a file that it keeps changing. A claim that stays the same for a while was left by a job that was
killed. No clocks are compared. Should two writers get in even so, each writes only its own files.
"""

import fcntl
import os
import secrets
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from rayagents.errors import BadInput

SECONDS_BETWEEN_CHANGES, SECONDS_TO_WATCH = 1.0, 10.0
HEX = "[0-9a-f]"
"""Our own files are matched exactly, as the folder may hold the user's too."""


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    with ExitStack() as stack:
        try:
            (folder / "games").mkdir(parents=True, exist_ok=True)
            if not os.access(folder / "games", os.W_OK):
                raise PermissionError(0, "Permission denied")
            has_lock = _lock(stack.enter_context((folder / ".lock").open("ab")), folder)
            own = stack.enter_context(_claim(folder))
            others = set(folder.glob(f".claim-{HEX * 8}@*")) - {own}
            # The lock is proof that no writer on this host is alive.
            _watch(
                {path for path in others if not (has_lock and _host(path) == _host(own))}, folder
            )
            for path in [*others, *folder.glob(f".part-{HEX * 32}")]:
                path.unlink(missing_ok=True)
        except OSError as error:
            raise BadInput(f"Cannot write results to {folder}: {error.strerror}.") from None
        yield


def _in_use(folder: Path) -> BadInput:
    return BadInput(f"Another sweep is writing to {folder}. Wait, or use another --out.")


def _lock(file: BinaryIO, folder: Path) -> bool:
    """False if the filesystem has no locks."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise _in_use(folder) from None
    except OSError:
        return False
    return True


def _host(claim: Path) -> str:
    return claim.name.partition("@")[2]


@contextmanager
def _claim(folder: Path) -> Iterator[Path]:
    path = folder / f".claim-{secrets.token_hex(4)}@{socket.gethostname()}"
    path.touch()
    done = threading.Event()

    def keep_changing() -> None:
        while not done.wait(SECONDS_BETWEEN_CHANGES):
            with suppress(OSError):  # a full disk is for the games' own writes to report
                path.write_text(secrets.token_hex(8))

    (thread := threading.Thread(target=keep_changing, daemon=True)).start()
    try:
        yield path
    finally:
        done.set()
        thread.join()
        path.unlink(missing_ok=True)


def _watch(claims: set[Path], folder: Path) -> None:
    """Their contents, since NFS may answer from its cache when asked only for a file's times."""
    seen: dict[Path, bytes] = {}
    deadline = time.monotonic() + SECONDS_TO_WATCH
    while claims and time.monotonic() < deadline:
        for path in list(claims):
            try:
                content = path.read_bytes()
            except FileNotFoundError:
                claims.remove(path)
                continue
            if seen.setdefault(path, content) != content:
                raise _in_use(folder)
        time.sleep(SECONDS_BETWEEN_CHANGES / 4)
