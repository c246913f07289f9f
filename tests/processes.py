"""Running sweeps as processes, and looking at what they start."""

import os
import subprocess
import time
from contextlib import contextmanager, suppress

import psutil
import pytest
from commands import SWEEP, flags

import rayagents

ISOLATE = ["unshare", "--map-root-user", "--net", "--mount", "--pid", "--fork", "--mount-proc"]
ISOLATE += ["--kill-child"]
QUICK_TO_NOTICE = {"RAY_health_check_period_ms": "500", "RAY_health_check_initial_delay_ms": "0"}
"""For a head, which otherwise takes about a minute to miss a node."""


def can_isolate():
    with suppress(OSError):
        probe = [*ISOLATE, "ip", "link", "add", "one", "type", "veth", "peer", "name", "two"]
        return subprocess.run(probe, capture_output=True).returncode == 0
    return False


needs_namespaces = pytest.mark.skipif(not can_isolate(), reason="needs unshare and ip")


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return found


def stored(folder):
    return len(rayagents.load(folder)) if any(folder.glob("games/*.parquet")) else 0


def titled(processes, title):
    found = []
    for process in processes:
        with suppress(psutil.Error):
            if "".join(process.cmdline()).startswith(f"ray::{title}"):
                found.append(process)
    return found


def alive(processes):
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


@contextmanager
def sweeping(env=None, cwd=None, **options):
    """A sweep in the background, which is ended if the test leaves it running."""
    command = [*SWEEP, *flags(no_report=True, **options)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with psutil.Popen(
        command, env=os.environ | (env or {}), cwd=cwd, process_group=0, **pipes
    ) as sweep:
        try:
            yield sweep
        except AssertionError as error:
            if sweep.poll() is not None and not sweep.stderr.closed:
                error.add_note(f"The sweep had ended, saying:\n{sweep.stderr.read()}")
            raise
        finally:
            if sweep.poll() is None:
                sweep.kill()


def finish(sweep, status=0, seconds=240):
    out, err = sweep.communicate(timeout=seconds)
    assert (sweep.returncode, "Traceback" in err) == (status, False), out + err
    return out, err


def of_this_test(tmp_path):
    """Every process started with this test's mark, wherever it now is in the tree of processes."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.cwd() == str(tmp_path):
                found.append(process)
    return alive(found)
