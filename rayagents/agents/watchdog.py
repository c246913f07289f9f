"""Stopping an agent that never comes back with its next pull."""

import ctypes
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from functools import cache
from queue import Empty, SimpleQueue
from types import FrameType
from typing import Any

from rayagents.common.threads import IDLE_THREAD

SECONDS_BETWEEN_LOOKS = 0.5
WAKE = signal.SIGURG
"""Rouses an agent that sleeps, or waits for a lock, to be stopped. By default it does nothing."""


class Stuck(BaseException):
    """Not an `Exception`, which the loop at fault might catch."""


def stuck_for(patience: float) -> str:
    return (
        f"chose no pull in {patience:g} s, and seems to loop for ever "
        "(if it needs longer, declare patience=SECONDS)"
    )


def resume(send: Callable[[Any], Any], feedback: Any, patience: float) -> Any:
    """Run an agent to its next plan. The watchdog looks for this call on each thread's stack, and
    reads `patience` from it, so that being watched costs an agent nothing more."""
    return send(feedback)


def start_watchdog() -> None:
    _start_thread()
    if threading.current_thread() is threading.main_thread():
        _allow_waking()


@cache
def _start_thread() -> None:
    threading.Thread(target=_watch, name=IDLE_THREAD, daemon=True).start()


@cache
def _allow_waking() -> None:
    if signal.getsignal(WAKE) == signal.SIG_DFL:
        signal.signal(WAKE, lambda _number, _frame: None)


os.register_at_fork(after_in_child=_start_thread.cache_clear)  # a fork has none of our threads


def _watch() -> None:
    ages: dict[FrameType, float] = {}
    while True:
        time.sleep(SECONDS_BETWEEN_LOOKS)
        calls = _calls_to_resume()
        ages = {call: ages[call] + SECONDS_BETWEEN_LOOKS if call in ages else 0 for call in calls}
        for call, age in ages.items():
            if age and age >= call.f_locals["patience"]:
                thread = ctypes.c_ulong(calls[call])
                ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(Stuck))
                if calls[call] == threading.main_thread().ident:
                    signal.pthread_kill(calls[call], WAKE)


def _calls_to_resume() -> dict[FrameType, int]:
    """With their threads. An agent that is halted in a debugger is not stuck."""
    return {
        frame: thread
        for thread, innermost in sys._current_frames().items()
        for frame, _ in traceback.walk_stack(innermost)
        if frame.f_code is resume.__code__ and not frame.f_trace
    }


class WatchedThread:
    """Compiled code cannot be interrupted. So it gets a thread, which is left behind if stuck."""

    def __init__(self) -> None:
        self._calls: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name=IDLE_THREAD, daemon=True)
        self._thread.start()

    def is_alive(self) -> bool:
        """Not in a fork."""
        return self._thread.is_alive()

    def _serve(self) -> None:
        while True:
            self._calls.get()()

    def run(self, call: Callable[[], Any], progress: Callable[[], object], patience: float) -> Any:
        """Raises `Stuck` if `progress` has stood still for `patience` seconds."""
        answer: SimpleQueue[tuple[Any, BaseException | None]] = SimpleQueue()
        context = copy_context()

        def serve() -> None:
            try:
                answer.put((context.run(call), None))
            except BaseException as error:
                answer.put((None, error))

        self._calls.put(serve)
        seen, age = progress(), 0.0
        while age < patience:
            with suppress(Empty):
                result, error = answer.get(timeout=SECONDS_BETWEEN_LOOKS)
                if error:
                    raise error
                return result
            age = age + SECONDS_BETWEEN_LOOKS if progress() == seen else 0
            seen = progress()
        raise Stuck
