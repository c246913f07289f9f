"""Using this machine's other cores for a moment."""

import multiprocessing
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from rayagents.common.resources import available_cpus
from rayagents.common.signals import uninterrupted
from rayagents.common.threads import can_fork

MAX_PROCESSES = 6

_work: tuple[Callable[[Any], Any], Sequence[Any]]


def forked_map(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    """The processes are forks, so they start at once and nothing but results is copied.

    A caller with threads of its own, as a notebook or Ray has, cannot safely fork, and works alone.
    """
    processes = min(available_cpus(), MAX_PROCESSES, len(items))
    if processes < 2 or sys.platform != "linux" or not can_fork():
        return list(map(function, items))
    context = multiprocessing.get_context("fork")
    results = []
    # A pool that is interrupted as it starts or stops never ends its processes.
    with uninterrupted() as signals:
        pool = ProcessPoolExecutor(processes, context, _start, (function, items, signals))
        try:
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                coming = pool.map(_call, range(len(items)))  # of Arrow's threads, which are safe
            for result in coming:
                if signals:
                    raise KeyboardInterrupt
                results.append(result)
        finally:
            pool.shutdown(cancel_futures=True)
    return results


def _start(function: Callable[[Any], Any], items: Sequence[Any], signals: list[int]) -> None:
    global _work
    _work = function, items
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers for them
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if signals:  # one came before this
        os._exit(1)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    parent = os.getppid()
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def _call(number: int) -> Any:
    function, items = _work
    return function(items[number])
