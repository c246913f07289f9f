"""One Ray node of a Slurm job, as cluster/slurm.sh starts it on each host.

    python -m rayagents.runtime.slurm_node FOLDER PEER [OPTIONS OF ray start]

It lasts until its input ends, and then leaves no process and no file. To be stopped by a signal
instead would end the log of a job that succeeded with errors.
"""

import os
import select
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

from rayagents.runtime.launch import end_session


def address_towards(peer: str) -> str:
    """A host's own name is no guide: on Debian it resolves to 127.0.1.1. This sends nothing."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as route:
        route.connect((peer, 9))
        return route.getsockname()[0]


def main(folder: Path, peer: str, options: list[str]) -> int:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    environment = os.environ | {"RAY_TMPDIR": str(folder)}
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.lstat().st_uid != os.getuid():
        sys.exit(f"{folder} belongs to another user.")
    if "--head" in options:
        # A head probes cloud metadata addresses unless its home holds this file.
        (folder / "ray_bootstrap_config.yaml").write_text("{}")
        environment.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))
        environment.setdefault("PYTHONUSERBASE", str(Path.home() / ".local"))
        environment["HOME"] = str(folder)
    command = ["ray", "start", "--block", f"--node-ip-address={address_towards(peer)}", *options]
    node = subprocess.Popen(command, env=environment, start_new_session=True)
    try:
        while not select.select([sys.stdin], [], [], 0.5)[0]:
            if node.poll() is not None:
                return 1
        return 0
    finally:
        end_session(node.pid)
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:]))
