"""A Ray of our own, for one sweep: on loopback only, and contacting nothing.

tests/test_embedded.py watches the sockets, and pyproject.toml holds Ray to the releases that those
tests have passed on.
"""

import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import ray

from rayagents.common.resources import available_cpus, available_memory
from rayagents.runtime import ray_private
from rayagents.runtime.costs import FORKS_WORKERS
from rayagents.runtime.fork_server import forked_workers

MAX_OBJECT_STORE, MIN_OBJECT_STORE = 2 << 30, 100 << 20
SAME_PRIORITY = {"RAY_worker_niceness": "0"}
"""By default Ray lowers its workers' priority so far that any other busy process starves them."""


@contextmanager
def embedded_ray(folder: Path, **options: Any) -> Iterator[None]:
    memory = available_memory()
    store = max(MIN_OBJECT_STORE, min(MAX_OBJECT_STORE, memory // 10))
    # A token of its own, so that nothing is written to the user's home.
    token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    with ExitStack() as stack:
        stack.enter_context(ray_private.loopback_only())
        stack.callback(ray_private.forget_token)
        stack.enter_context(patch.dict(os.environ, token | SAME_PRIORITY))
        os.environ.pop("RAY_ADDRESS", None)
        ray_private.forget_token()
        if FORKS_WORKERS:
            stack.enter_context(forked_workers(folder))
        stack.callback(ray.shutdown)
        with ray_private.no_dashboard_process():
            ray_private.start_head(
                int(0.9 * memory) - store,
                folder,
                num_cpus=available_cpus(),
                num_gpus=0,
                object_store_memory=store,
                include_dashboard=False,
                **options,
            )
        yield
