"""Every use of Ray's private names. tests/test_private_names.py says when one moves."""

import json
import os
import runpy
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import ray
from ray._private import node, ray_constants, services, utils, worker
from ray._private.authentication.authentication_token_setup import ensure_token_if_auth_enabled
from ray._private.runtime_env.py_modules import upload_py_modules_if_needed
from ray._raylet import AuthenticationTokenLoader, Config, GcsClient  # type: ignore[attr-defined]
from ray.job_config import JobConfig


@contextmanager
def loopback_only() -> Iterator[None]:
    """Keep Ray from finding a route to a public address, and from listening on that interface."""
    with (
        patch.dict(os.environ, {ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0"}),
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
    ):
        yield


@contextmanager
def no_dashboard_process() -> Iterator[None]:
    """Even with the dashboard off, a head starts its process, which probes cloud metadata hosts.

    A node's agent is also kept as light as where `ray[default]` is not installed.
    """
    with (
        patch.object(node.Node, "start_api_server"),
        patch.object(utils, "get_dashboard_dependency_error", return_value=ImportError()),
    ):
        yield


def start_head(memory: int, folder: Path, **options: Any) -> None:
    """Without what nobody would look at: the autoscaler, the relay of logs, metrics and events."""
    unwatched = {"enable_metrics_collection": False, "task_events_report_interval_ms": 0}
    with patch.object(node.Node, "start_monitor"), patch.object(node.Node, "start_log_monitor"):
        ray.init(
            "local", _memory=memory, _temp_dir=str(folder), _system_config=unwatched, **options
        )


@contextmanager
def worker_script(path: str) -> Iterator[None]:
    """Have a node that starts meanwhile run this for each worker."""
    start_raylet = node.Node.start_raylet

    def start_with_script(self: Any, *arguments: Any, **options: Any) -> None:
        self._ray_params.worker_path = path
        start_raylet(self, *arguments, **options)

    with patch.object(node.Node, "start_raylet", start_with_script):
        yield


def run_worker() -> None:
    """Ray's own script for one."""
    runpy.run_module("ray._private.workers.default_worker", run_name="__main__")


def use_token(on: bool) -> None:
    """Ray reads its mode of authentication, and its token, once for each process."""
    os.environ["RAY_AUTH_MODE"] = "token" if on else "disabled"
    forget_token()


def forget_token() -> None:
    Config.initialize("")
    AuthenticationTokenLoader.instance().reset_cache()


def require_token(create: bool = False) -> None:
    """Without one, Ray's C++ would abort the process at its first call."""
    ensure_token_if_auth_enabled(create_token_if_missing=create)


def is_client() -> bool:
    """Whether this process reaches its cluster through `ray://`."""
    return ray.util.client.ray.is_connected()


class ClusterFacts(NamedTuple):
    ray_version: str
    python_version: str
    same_versions: bool
    has_this_machine: bool


def cluster_facts(address: str) -> ClusterFacts:
    """Without joining. It has no time limit of its own."""
    client = GcsClient(address=address)
    keys = b"CLUSTER_METADATA", ray_constants.KV_NAMESPACE_CLUSTER
    metadata, nodes = json.loads(client.internal_kv_get(*keys)), client.get_all_node_info()
    try:
        utils.check_version_info(metadata, "this machine")
        same_versions = True
    except RuntimeError:
        same_versions = False
    ours = services._find_address_from_flag("--node_id")
    here = bool({node_id.hex() for node_id in nodes} & set(ours))
    return ClusterFacts(metadata["ray_version"], metadata["python_version"], same_versions, here)


def started_the_head() -> bool:
    return worker.global_worker.node.is_head()  # type: ignore[union-attr]


def job_metadata() -> dict[str, str]:
    return dict(worker.global_worker.core_worker.get_job_config().metadata)  # type: ignore[attr-defined]


class JobWithoutDriversPath(JobConfig):
    """Ray puts the driver's folder first on each worker's path, unless it ships a working one."""

    def _runtime_env_has_working_dir(self) -> bool:
        return True


def uploaded(module: str, scratch: str) -> str:
    """The name by which the cluster now keeps a package's folder."""
    kept = upload_py_modules_if_needed(
        {"py_modules": [module]}, include_gitignore=False, scratch_dir=scratch
    )
    return kept["py_modules"][0]
