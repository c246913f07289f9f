"""Getting the driver's copy of this package to a cluster's workers.

It goes as Ray's working folder, which comes before any other copy that a worker could import.
"""

import os
import shutil
import tempfile
import time
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import ray
from ray.job_config import JobConfig

from rayagents.common import sources
from rayagents.runtime import ray_private

OWN_JOB = {"started_by": "rayagents"}
"""The metadata of a Ray job that we started, and whose workers so have our code already."""
SECONDS_BETWEEN_UPLOADS = 60
"""Ray keeps an upload that no job owns for minutes only, unless it is asked for again."""


def runtime_env() -> dict[str, Any]:
    return {"working_dir": _copy().name}


def job_options() -> dict[str, Any]:
    """For `ray.init`. A job from `ray job submit` has its environment already, as a caller's
    has."""
    if "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ:
        return {}
    return {"runtime_env": runtime_env(), "job_config": JobConfig(metadata=OWN_JOB)}


def runtime_env_for_callers_ray() -> dict[str, Any]:
    """A Ray that our caller joined has fixed its job's environment: each actor brings its own."""
    if ray_private.started_the_head() or ray_private.job_metadata() == OWN_JOB:
        return {}
    cluster = ray.get_runtime_context().get_node_id()
    return _upload(cluster, time.monotonic() // SECONDS_BETWEEN_UPLOADS)


@lru_cache(maxsize=1)
def _upload(_cluster: str, _minute: float) -> dict[str, Any]:
    return ray_private.uploaded(runtime_env(), _copy().name)


@cache
def _copy() -> tempfile.TemporaryDirectory[str]:
    folder = tempfile.TemporaryDirectory(prefix="rayagents-")
    ignored = shutil.ignore_patterns("__pycache__", ".*")
    shutil.copytree(sources.PACKAGE, Path(folder.name) / sources.PACKAGE.name, ignore=ignored)
    return folder
