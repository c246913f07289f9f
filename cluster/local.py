"""Start several Ray nodes on this machine, on loopback only, and stop only those.

python cluster/local.py --nodes 3                    # until Ctrl-C
python cluster/local.py --nodes 3 -- python scripts/sweep.py --address auto
"""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from unittest.mock import patch

import click
import psutil
from ray.cluster_utils import Cluster

from rayagents.common.resources import available_memory
from rayagents.runtime.discovery import address_file
from rayagents.runtime.embedded import SAME_PRIORITY
from rayagents.runtime.ray_private import (
    loopback_only,
    no_dashboard_process,
    require_token,
    use_token,
)


class LocalCluster:
    def __init__(self) -> None:
        self._cluster = Cluster()
        self.nodes: list[Any] = []

    @property
    def address(self) -> str:
        return self._cluster.address

    def add_node(self, cpus: int, memory: int, env: dict[str, str] | None = None) -> Any:
        """The first is the head. `env` is added to the environment of the node's processes."""
        env = SAME_PRIORITY | (env or {})
        with loopback_only(), no_dashboard_process(), patch.dict(os.environ, env):
            node = self._cluster.add_node(num_cpus=cpus, memory=memory, include_dashboard=False)
        self.nodes.append(node)
        return node

    def processes(self, node: Any) -> list[psutil.Process]:
        found = []
        for infos in node.all_processes.values():
            with suppress(psutil.NoSuchProcess):
                parent = psutil.Process(infos[0].process.pid)
                found += [parent, *parent.children(recursive=True)]
        return found

    def kill_node(self, node: Any) -> None:
        for process in self.processes(node):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.nodes.remove(node)
        self._cluster.remove_node(node, allow_graceful=False)

    def stop(self) -> None:
        self._cluster.global_state.disconnect()
        for node in reversed(self.nodes[:]):
            self.kill_node(node)
        self._cluster.shutdown()


@contextmanager
def local_cluster() -> Iterator[LocalCluster]:
    """While it runs, `--address auto` finds it. Afterwards that finds what it found before."""
    record = address_file()
    earlier = record.read_text() if record.exists() else None
    use_token(True)
    require_token(create=True)
    cluster = LocalCluster()
    try:
        yield cluster
    finally:
        cluster.stop()
        if earlier:
            record.write_text(earlier)


@click.command()
@click.option("--nodes", type=click.IntRange(1, 64), default=3, show_default=True)
@click.option("--cpus", type=click.IntRange(1), default=1, show_default=True, help="On each node.")
@click.argument("command", nargs=-1)
def main(nodes: int, cpus: int, command: tuple[str, ...]) -> None:
    """Run a cluster until Ctrl-C or, given a COMMAND after --, until that ends."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    status = 130
    with suppress(KeyboardInterrupt), local_cluster() as cluster:
        for _ in range(nodes):
            cluster.add_node(cpus, int(0.8 * available_memory() / nodes))
        click.echo(
            f"{nodes} Ray nodes are up at {cluster.address}; --address auto finds them.", err=True
        )
        while not command:
            time.sleep(3600)
        with subprocess.Popen(command, env=os.environ | {"RAY_ADDRESS": cluster.address}) as child:
            try:
                status = child.wait()
            finally:
                child.terminate()  # leaving the block waits, so a sweep can save what it has
    sys.exit(status)


if __name__ == "__main__":
    main()
