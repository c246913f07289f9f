"""A Ray of our own, for one sweep: on loopback only, silent, and gone afterwards.

Ray has no option for some of this, so this module reaches into it. tests/test_embedded.py watches
the sockets, and pyproject.toml holds Ray to the release that those tests have passed on.
"""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any
from unittest.mock import patch

import psutil
import ray
from ray._private import node, ray_constants
from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

from rayagents.common.resources import available_cpus, available_memory

MAX_OBJECT_STORE, MIN_OBJECT_STORE = 2 << 30, 100 << 20
MAX_TEMPORARY_FOLDER = 30
"""Ray puts sockets two levels below it, and their paths may have only 107 bytes."""


@contextmanager
def loopback_only() -> Iterator[None]:
    """Keep Ray from finding a route to a public address, and from listening on that interface."""
    with (
        patch.dict(os.environ, {ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0"}),
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),  # if Ray was imported first
    ):
        yield


@contextmanager
def no_dashboard_process() -> Iterator[None]:
    """Even with the dashboard off, a head starts its process, which probes cloud metadata hosts."""
    with patch.object(node.Node, "start_api_server"):
        yield


@contextmanager
def embedded_ray(**options: Any) -> Iterator[None]:
    memory, token = available_memory(), secrets.token_hex(32)
    store = max(MIN_OBJECT_STORE, min(MAX_OBJECT_STORE, memory // 10))
    parent = os.environ.get("RAY_TMPDIR") or tempfile.gettempdir()
    parent = parent if len(parent) + 10 <= MAX_TEMPORARY_FOLDER else "/tmp"
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory("", "r", parent, True))
        stack.enter_context(loopback_only())
        # A token of its own, so that nothing is written to the user's home.
        stack.callback(forget_token)
        stack.enter_context(patch.dict(os.environ, RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=token))
        os.environ.pop("RAY_ADDRESS", None)
        forget_token()
        stack.callback(_end_processes, token)
        stack.callback(ray.shutdown)
        with no_dashboard_process():
            ray.init(
                address="local",
                num_cpus=available_cpus(),
                num_gpus=0,
                object_store_memory=store,
                include_dashboard=False,
                _memory=int(0.9 * memory) - store,
                _temp_dir=folder,
                **options,
            )
        yield


def forget_token() -> None:
    """Ray reads its token once for each process."""
    AuthenticationTokenLoader.instance().reset_cache()


def _end_processes(token: str) -> None:
    """`ray.shutdown` does not wait, and cannot end a Ray that was interrupted while starting."""
    ours = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if process.environ().get("RAY_AUTH_TOKEN") == token:
                process.kill()
                ours.append(process)
    psutil.wait_procs(ours, timeout=3)
