"""Ray's driver: it connects, and schedules. `launch.py` runs this module as a child process."""

import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Generator
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

import psutil
import ray

from rayagents.errors import BadInput, Failure
from rayagents.runtime import costs, ray_private
from rayagents.runtime.connection import QUIET, joined
from rayagents.runtime.embedded import embedded_ray
from rayagents.runtime.events import Event
from rayagents.runtime.jobs import Request
from rayagents.runtime.launch import end_session
from rayagents.runtime.scheduler import Scheduler
from rayagents.settings.specs import FROM_AFAR

SECONDS_BETWEEN_LOOKS = 0.5


def drive_callers_ray(request: Request) -> Generator[Event]:
    """Leaves it running."""
    if ray_private.is_client():
        raise BadInput(f"Ray Client (ray://) cannot stream games back. {FROM_AFAR}")
    current = ray.get_runtime_context().gcs_address
    if request.address not in (None, "auto", "local", current):
        raise BadInput(f"Ray is already connected to {current}; call ray.shutdown() first.")
    return Scheduler(request, costs.CONNECTED).run()


def main(parent: Connection, folder: Path) -> None:
    """It ends by being killed, with all that it has started."""
    os.set_inheritable(parent.fileno(), False)
    tempfile.tempdir = str(folder)
    vital: list[psutil.Process] = []
    try:
        request: Request = parent.recv()
        threading.Thread(target=_watch, args=(parent, folder, vital), daemon=True).start()
        embed = request.address is None
        with embedded_ray(folder, **QUIET) if embed else joined(str(request.address)):
            vital += psutil.Process().children() if embed else []
            start_up = costs.EMBEDDED if embed else costs.JOINED
            try:
                for event in Scheduler(request, start_up).run():
                    parent.send(event)
                parent.send(None)
            except Failure as failure:
                parent.send(failure)
            threading.Event().wait()
    except Failure as failure:
        parent.send(failure)
    except EOFError, BrokenPipeError:
        _tidy_up(folder)


def _watch(parent: Connection, folder: Path, vital: list[psutil.Process]) -> None:
    """In a thread, as a call to a Ray that has died can block the main one for minutes."""
    while not parent.poll(SECONDS_BETWEEN_LOOKS):  # nothing more comes but the end of the pipe
        for process in vital:
            with suppress(psutil.NoSuchProcess):
                if process.status() != psutil.STATUS_ZOMBIE:
                    continue
            with suppress(OSError):
                print("a process of the embedded Ray has died", file=sys.stderr, flush=True)
            os._exit(1)
    _tidy_up(folder)


def _tidy_up(folder: Path) -> None:
    """For a parent that was killed before it could."""
    end_session(os.getpid())
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


if __name__ == "__main__":
    main(Connection(int(sys.argv[1])), Path(sys.argv[2]))
