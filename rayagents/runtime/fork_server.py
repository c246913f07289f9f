"""Starting an embedded Ray's workers as forks of one process that has done their imports.

Importing is nearly all that a new worker does, and a table starts one for each agent. Ray runs
`fork_client.py` in place of its own worker's script. The server is told nothing of any game.
"""

import gc
import json
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

from rayagents.runtime import fork_client, ray_private

PRELOADED = ("rayagents.agents.batch", "rayagents.catalogue.protocol", "numpy.random")
"""Nothing that declares an actor: Ray would seed its random ids, and all forks then share them."""


@contextmanager
def forked_workers(folder: Path) -> Iterator[None]:
    """For a Ray that is started inside this."""
    address = str(Path(folder) / "fork")
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address)
        listener.listen()
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=listener.fileno(),
            env={"OMP_NUM_THREADS": "1", **os.environ},  # as Ray sets it, but before any import
        )
    try:
        with (
            patch.dict(os.environ, {fork_client.ADDRESS: address}),
            ray_private.worker_script(fork_client.__file__),
        ):
            yield
    finally:
        server.kill()
        server.wait()


def _fork_for_each_client(listener: socket.socket) -> socket.socket:
    """Returns only in a fork, with its client."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # leave no zombies
    while True:
        client, _ = listener.accept()
        if os.fork() == 0:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            return client
        client.close()


def main() -> None:
    gc.disable()
    for module in PRELOADED:
        import_module(module)
    gc.freeze()  # or each fork's collector would visit, and so copy, all of it
    gc.enable()
    with socket.socket(fileno=os.dup(0)) as listener:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        client = _fork_for_each_client(listener)
    with client:
        sys.argv, environment = json.loads(client.makefile().readline())
        os.environ.update(environment)
        os.setpgid(0, 0)  # Ray may end a worker's whole group
        ray_private.run_worker()


if __name__ == "__main__":
    main()
