"""Joining a running cluster."""

import logging
import os
import platform
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import ray
from ray.exceptions import AuthenticationError

from rayagents.errors import Failure
from rayagents.runtime import ray_private, shipping
from rayagents.runtime.discovery import accepts, promptly

QUIET: dict[str, Any] = {"log_to_driver": False, "logging_level": logging.ERROR}


@contextmanager
def joined(address: str) -> Iterator[None]:
    if not accepts(address):
        raise Failure(f"Nothing answers at {address}. Is the Ray cluster there still running?")
    with ExitStack() as stack:
        if re.match(r"127\.|localhost:|\[::1\]", address):
            stack.enter_context(ray_private.loopback_only())
        stack.callback(ray.shutdown)
        try:
            _check_cluster(address)
            ray.init(address=address, **shipping.job_options(), **QUIET)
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
    try:
        cluster = _facts(address)
    except TimeoutError:
        raise Failure(f"Something listens at {address}, but does not answer as Ray does.") from None
    if not cluster.same_versions:
        raise Failure(
            f"Version mismatch: the cluster at {address} runs Ray {cluster.ray_version} "
            f"on Python {cluster.python_version}, and this is Ray {ray.__version__} "
            f"on Python {platform.python_version()}."
        )
    if not cluster.has_this_machine:
        raise Failure(
            f"This machine is not a node of the cluster at {address}. Run the sweep on one that "
            f"is, or first run: ray start --address {address} --num-cpus 0"
        )


def _facts(address: str) -> ray_private.ClusterFacts:
    """It leaves us authenticating as the cluster does: Ray aborts a driver that differs."""
    insists = os.environ.get("RAY_AUTH_MODE", "").lower() == "token"
    ray_private.use_token(False)
    try:
        facts = promptly(lambda: ray_private.cluster_facts(address))
    except AuthenticationError:
        ray_private.use_token(True)
        ray_private.require_token()
        return promptly(lambda: ray_private.cluster_facts(address))
    if insists:
        raise Failure(
            f"The Ray cluster at {address} has authentication off, and RAY_AUTH_MODE asks for it. "
            "Unset that to join all the same."
        )
    return facts


def first_line(error: BaseException) -> str:
    """The gist of one of Ray's long messages."""
    while isinstance(error, ray.exceptions.RayTaskError) and error.cause is not error:
        error = error.cause
    return f"{type(error).__name__}: {next(iter(str(error).strip().splitlines()), '')}"
