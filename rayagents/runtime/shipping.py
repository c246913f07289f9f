"""Getting the driver's copy of this package to a cluster's workers.

It goes as one of Ray's `py_modules`, which come before any copy that a worker has installed. Not as
its working folder: each node deletes and unpacks that again, under other nodes on the same machine.
"""

import os
import shutil
import tempfile
import time
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import ray

from rayagents.common import sources
from rayagents.runtime import ray_private

OWN_JOB = {"started_by": "rayagents"}
"""The metadata of a Ray job that we started, and whose workers so have our code already."""
SECONDS_BETWEEN_UPLOADS = 60
"""Ray keeps an upload that no job owns for minutes only, unless it is asked for again."""


def job_options() -> dict[str, Any]:
    """For `ray.init`. A job from `ray job submit` has its environment already, as a caller's
    has."""
    if "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ:
        return {}
    job = ray_private.JobWithoutDriversPath(metadata=OWN_JOB)
    return {"runtime_env": {"py_modules": [_package()]}, "job_config": job}


def runtime_env_for_callers_ray() -> dict[str, Any]:
    """A Ray that our caller joined has fixed its job's environment: each actor brings its own."""
    if ray_private.started_the_head() or ray_private.job_metadata() == OWN_JOB:
        return {}
    context = ray.get_runtime_context()
    ours = _upload(context.get_node_id(), time.monotonic() // SECONDS_BETWEEN_UPLOADS)
    return {"py_modules": [ours, *context.runtime_env.py_modules()]}


@lru_cache(maxsize=1)
def _upload(_cluster: str, _minute: float) -> str:
    return ray_private.uploaded(_package(), _copy().name)


def _package() -> str:
    return str(Path(_copy().name) / sources.PACKAGE.name)


@cache
def _copy() -> tempfile.TemporaryDirectory[str]:
    folder = tempfile.TemporaryDirectory(prefix="rayagents-")
    ignored = shutil.ignore_patterns("__pycache__", ".*")
    shutil.copytree(sources.PACKAGE, Path(folder.name) / sources.PACKAGE.name, ignore=ignored)
    return folder
