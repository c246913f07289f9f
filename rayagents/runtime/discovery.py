"""Finding a cluster that `ray start` left on this machine, without loading Ray."""

import os
import socket
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Any

import psutil

PATIENCE = 5
"""Seconds to wait for an address to accept a connection, and again for it to answer."""


def running_cluster(notify: Callable[[str], None]) -> str | None:
    """Ray's own search would also join another process's private Ray."""
    recorded = []
    for folder in _temp_dirs():
        with suppress(OSError):
            recorded += address_file(folder).read_text().split()
    for address in dict.fromkeys(recorded):
        if accepts(address):
            return address
    stale = f" (the one last started, at {recorded[0]}, no longer answers)" if recorded else ""
    notify(f"No running Ray cluster was found{stale}, so an embedded one is starting.")
    return None


def address_file(temp_dir: str | None = None) -> Path:
    """Where `ray start` records the cluster that it has started."""
    parent = os.environ.get("RAY_TMPDIR") or os.environ.get("TMPDIR") or "/tmp"
    return Path(temp_dir or f"{parent}/ray") / "ray_current_cluster"


def _temp_dirs() -> list[str | None]:
    """The default folder and, unless that was set, any that a node was given by `--temp-dir`."""
    if "RAY_TMPDIR" in os.environ:
        return [None]
    nodes = [p.info for p in psutil.process_iter(["name", "cmdline"]) if p.info["name"] == "raylet"]
    words = [word.partition("=") for node in nodes for word in node["cmdline"] or ()]
    return [None, *(value for flag, _, value in words if flag == "--temp_dir")]


def accepts(address: str) -> bool:
    host, _, port = address.rpartition(":")
    try:
        promptly(lambda: socket.create_connection((host.strip("[]"), int(port)), PATIENCE).close())
    except OSError, ValueError:
        return False
    return True


def promptly(call: Callable[[], Any]) -> Any:
    """Give up on a call that has no time limit of its own. Its thread will not delay our exit."""
    result: Future[Any] = Future()

    def run() -> None:
        try:
            result.set_result(call())
        except Exception as error:
            result.set_exception(error)

    Thread(target=run, daemon=True).start()
    return result.result(PATIENCE)
