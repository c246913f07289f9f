"""Playing jobs on Ray, from a process that never has to trust it to stop.

Unless the caller has a Ray of its own, the driver is a child process in a session of its own. Ray
can then neither hang the caller nor abort it, nor touch its signals or its environment, and ending
that session ends every process that was started, at whatever stage.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Generator
from contextlib import ExitStack, suppress
from multiprocessing import Pipe
from pathlib import Path

import psutil

from rayagents.common.signals import uninterrupted
from rayagents.common.terminal import notify
from rayagents.errors import Failure
from rayagents.runtime.discovery import running_cluster
from rayagents.runtime.events import Event, Heartbeat
from rayagents.runtime.jobs import Request

MAX_TEMPORARY_FOLDER = 30
"""Ray puts sockets two levels below it, and their paths may have only 107 bytes."""
SECONDS_TO_END = 10


def play_on_ray(request: Request) -> Generator[Event]:
    if (ray := sys.modules.get("ray")) and ray.is_initialized():
        from rayagents.runtime.driver import drive_callers_ray

        return drive_callers_ray(request)
    address = running_cluster(notify) if request.address == "auto" else request.address
    return _from_a_child(request._replace(address=None if address == "local" else address))


def ray_folder() -> tempfile.TemporaryDirectory[str]:
    parent = os.environ.get("RAY_TMPDIR") or tempfile.gettempdir()
    usable = len(parent) + 10 <= MAX_TEMPORARY_FOLDER and os.access(parent, os.W_OK)
    return tempfile.TemporaryDirectory("", "r", parent if usable else "/tmp", True)


def _from_a_child(request: Request) -> Generator[Event]:
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    stack = ExitStack()
    try:
        with uninterrupted():
            folder = stack.enter_context(ray_folder())
            ours, theirs = Pipe()
            stack.enter_context(ours)
            with theirs, (log := Path(folder) / "driver.log").open("wb") as output:
                module = ["-P", "-m", "rayagents.runtime.driver", str(theirs.fileno()), folder]
                driver = subprocess.Popen(
                    [sys.executable, *module],
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    pass_fds=[theirs.fileno()],
                    start_new_session=True,
                )
            stack.callback(driver.wait)
            stack.callback(end_session, driver.pid)
        try:
            ours.send(request)
            yield Heartbeat([])  # Ray takes seconds to start, which the caller can use
            while (event := ours.recv()) is not None:
                if isinstance(event, Failure):
                    raise event
                yield event
        except EOFError, OSError:
            raise Failure(_last_words(log)) from None
    finally:
        with uninterrupted():
            stack.close()


def _last_words(log: Path) -> str:
    lines = log.read_text(errors="replace").strip().splitlines() or ["its driver was killed"]
    return f"Ray has stopped: {lines[-1][:300].rstrip('.')}. Repeat the command to resume."


def end_session(session: int) -> None:
    """Kill its processes, all but this one, and any that they start meanwhile."""
    deadline = time.monotonic() + SECONDS_TO_END
    while time.monotonic() < deadline:
        killed = False
        for pid in set(psutil.pids()) - {os.getpid()}:
            with suppress(OSError, psutil.Error):
                if (
                    os.getsid(pid) == session
                    and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
                ):
                    psutil.Process(pid).kill()
                    killed = True
        if not killed:
            return
        time.sleep(0.02)
