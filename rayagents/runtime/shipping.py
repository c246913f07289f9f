"""Getting the driver's copy of this package to a cluster's workers.

It goes as Ray's working folder, which comes before any other copy that a worker could import.
"""

import shutil
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import ray
from ray._private.runtime_env.working_dir import upload_working_dir_if_needed

from rayagents.common.sources import PACKAGE

OWN_JOB = {"started_by": "rayagents"}
"""The metadata of a Ray job that we started, and whose workers so have our code already."""


def runtime_env() -> dict[str, Any]:
    return {"working_dir": _copy().name}


def runtime_env_for_callers_ray() -> dict[str, Any]:
    """A Ray that our caller joined has fixed its job's environment, so each actor brings its own.

    Ray keeps such an upload for minutes only, unless it is asked for again, as each slot does.
    """
    worker: Any = ray._private.worker.global_worker
    if worker.node.is_head() or dict(worker.core_worker.get_job_config().metadata) == OWN_JOB:
        return {}
    return upload_working_dir_if_needed(runtime_env(), False, _copy().name)


@cache
def _copy() -> tempfile.TemporaryDirectory[str]:
    folder = tempfile.TemporaryDirectory(prefix="rayagents-")
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(PACKAGE, Path(folder.name) / PACKAGE.name, ignore=ignored)
    return folder
