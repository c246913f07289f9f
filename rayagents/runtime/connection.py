"""Finding a Ray to play on: the caller's own, a running cluster, or an embedded one."""

import json
import logging
import os
import re
import socket
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from threading import Thread
from typing import Any
from unittest.mock import patch

import psutil
import ray
from ray._private import ray_constants, utils, worker
from ray._raylet import GcsClient  # type: ignore[attr-defined]
from ray.exceptions import AuthenticationError
from ray.job_config import JobConfig

from rayagents.errors import BadInput, Failure
from rayagents.runtime import shipping
from rayagents.runtime.embedded import embedded_ray, forget_token, loopback_only

PATIENCE = 5
"""Seconds to wait for an address to accept a connection, and again for it to answer."""

_QUIET: dict[str, Any] = {"log_to_driver": False, "logging_level": logging.ERROR}


@contextmanager
def connected(address: str | None, notify: Callable[[str], None]) -> Iterator[None]:
    """Leaves a cluster, or a Ray that the caller had started, running."""
    if ray.is_initialized():
        current = ray.get_runtime_context().gcs_address
        if address not in (None, "auto", "local", current):
            raise BadInput(f"Ray is already connected to {current}; call ray.shutdown() first.")
        yield
        return
    if address == "auto":
        address = _running_cluster(notify)
    # Ray prints its warnings to stdout, which is for the summary; we report what matters.
    with (
        patch.object(worker, "_worker_logs_enabled", False),
        patch.dict(os.environ, RAY_IGNORE_UNHANDLED_ERRORS="1"),
        embedded_ray(**_QUIET) if address in (None, "local") else _joined(str(address)),
    ):
        yield


def _running_cluster(notify: Callable[[str], None]) -> str | None:
    """One that `ray start` left. Ray's own search would also join another process's private Ray."""
    recorded = [address for folder in _ray_folders() if (address := utils.read_ray_address(folder))]
    for address in dict.fromkeys(recorded):
        if _accepts(address):
            return address
    stale = f" (the one last started, at {recorded[0]}, no longer answers)" if recorded else ""
    notify(f"No running Ray cluster was found{stale}, so an embedded one is starting.")
    return None


def _ray_folders() -> list[str | None]:
    """The default folder and, unless that was set, any that a node was given by `--temp-dir`."""
    if "RAY_TMPDIR" in os.environ:
        return [None]
    nodes = [p.info for p in psutil.process_iter(["name", "cmdline"]) if p.info["name"] == "raylet"]
    words = [word.partition("=") for node in nodes for word in node["cmdline"] or ()]
    return [None, *(value for flag, _, value in words if flag == "--temp_dir")]


def _accepts(address: str) -> bool:
    host, _, port = address.rpartition(":")
    try:
        _promptly(lambda: socket.create_connection((host.strip("[]"), int(port)), PATIENCE).close())
    except (OSError, ValueError):
        return False
    return True


@contextmanager
def _joined(address: str) -> Iterator[None]:
    if not _accepts(address):
        raise Failure(f"Nothing answers at {address}. Is the Ray cluster there still running?")
    with ExitStack() as stack:
        if re.match(r"127\.|localhost:|\[::1\]", address):
            stack.enter_context(loopback_only())
        stack.callback(ray.shutdown)
        forget_token()
        job = JobConfig(metadata=shipping.OWN_JOB)
        try:
            _check_cluster(address)
            ray.init(address=address, runtime_env=shipping.runtime_env(), job_config=job, **_QUIET)
        except AuthenticationError:
            raise Failure(
                f"The Ray cluster at {address} wants an authentication token that this process "
                "lacks. Copy the head's ~/.ray/auth_token here, or set RAY_AUTH_TOKEN."
            ) from None
        except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
            raise Failure(
                f"Cannot join the Ray cluster at {address}: {first_line(error)}"
            ) from None
        yield


def _check_cluster(address: str) -> None:
    """Find out at once what `ray.init` would take minutes to, or say less plainly."""

    def ask() -> tuple[bytes, Any]:
        client = GcsClient(address=address)
        keys = b"CLUSTER_METADATA", ray_constants.KV_NAMESPACE_CLUSTER
        return client.internal_kv_get(*keys), client.get_all_node_info()

    try:
        metadata, nodes = _promptly(ask)
    except TimeoutError:
        raise Failure(f"Something listens at {address}, but does not answer as Ray does.") from None
    theirs = json.loads(metadata)
    try:
        utils.check_version_info(theirs, "this machine")
    except RuntimeError:
        ray_version, python_version = utils.compute_version_info()
        raise Failure(
            f"Version mismatch: the cluster at {address} runs Ray {theirs['ray_version']} "
            f"on Python {theirs['python_version']}, and this is Ray {ray_version} "
            f"on Python {python_version}."
        ) from None
    if not {node.hex() for node in nodes} & set(ray._private.services.find_node_ids()):
        raise Failure(
            f"This machine is not a node of the cluster at {address}. Run the sweep on one that "
            f"is, or first run: ray start --address {address} --num-cpus 0"
        )


def _promptly(call: Callable[[], Any]) -> Any:
    """Give up on a call that has no time limit of its own. Its thread will not delay our exit."""
    result: Future[Any] = Future()

    def run() -> None:
        try:
            result.set_result(call())
        except Exception as error:
            result.set_exception(error)

    Thread(target=run, daemon=True).start()
    return result.result(PATIENCE)


def first_line(error: BaseException) -> str:
    """The gist of one of Ray's long messages."""
    while isinstance(error, ray.exceptions.RayTaskError) and error.cause is not error:
        error = error.cause
    return f"{type(error).__name__}: {next(iter(str(error).strip().splitlines()), '')}"
