"""Ctrl-C, and the SIGTERM with which `timeout`, Slurm and Kubernetes stop a job."""

import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import takewhile
from types import FrameType

Handler = Callable[[int, FrameType | None], None]

GRACE_SECONDS = 5
"""For fragile code to end, and then for saving and tidying. A job is often sent its signal twice,
alone and with its group."""
SECONDS_BETWEEN_REPEATS = 0.05
FRAGILE_PACKAGES = {"importlib", "numba"}
"""An import or a compilation that is cut short can stay broken for the rest of the process."""


class Interruptible:
    """In this block either signal raises `KeyboardInterrupt`, whatever code it lands in.

    Libraries turn that into other errors, finalisers drop it, and fragile code cannot take it. So
    a signal is repeated until the block is on its way out.
    """

    def __enter__(self) -> None:
        self._caller, self._handled_outside = sys._getframe(1), sys.exception()
        self._came_at: float | None = None
        self._raised_at = 0.0
        self._restore = ExitStack()
        _handle_stops(self._restore, self._interrupt)

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        self._restore.close()
        if self._came_at is not None and isinstance(error, Exception | None):
            raise KeyboardInterrupt from None

    def _interrupt(self, number: int, innermost: FrameType | None) -> None:
        stack = (frame for frame, _ in traceback.walk_stack(innermost))
        frames = list(takewhile(lambda frame: frame is not self._caller, stack))
        packages = {str(frame.f_globals.get("__name__")).split(".")[0] for frame in frames}
        functions = {frame.f_code for frame in frames}
        if number == signal.SIGINT and "bdb" in packages:
            raise KeyboardInterrupt  # at a debugger's prompt, which only clears its line

        now, is_closing = time.monotonic(), self.__exit__.__code__ in functions
        if self._came_at is None:
            self._came_at = now
            if not is_closing:
                self._start_repeating(number)
        if is_closing or self.__enter__.__code__ in functions:
            return
        if packages & FRAGILE_PACKAGES and now < self._came_at + GRACE_SECONDS:
            return
        if self._is_leaving() and now < self._raised_at + GRACE_SECONDS:
            return
        self._raised_at = now
        raise KeyboardInterrupt

    def _is_leaving(self) -> bool:
        """As far as can be told: we have raised, and some exception is being handled."""
        return self._raised_at > 0 and sys.exception() is not self._handled_outside

    def _start_repeating(self, number: int) -> None:
        """By a timer, as a signal's handler cannot safely start a thread."""

        def repeat(_alarm: int, _frame: FrameType | None) -> None:
            if not self._is_leaving():
                signal.raise_signal(number)

        self._restore.callback(setattr, sys, "unraisablehook", sys.unraisablehook)
        sys.unraisablehook = lambda _dropped: None  # or a finaliser would print its traceback
        _handle(self._restore, signal.SIGALRM, repeat)
        timer = signal.ITIMER_REAL
        self._restore.callback(signal.setitimer, timer, *signal.getitimer(timer))
        signal.setitimer(timer, SECONDS_BETWEEN_REPEATS, SECONDS_BETWEEN_REPEATS)


@contextmanager
def uninterrupted() -> Iterator[list[int]]:
    """Put either signal off until a short step is over. Yields those that have come so far."""
    caught: list[int] = []
    try:
        with ExitStack() as restore:
            _handle_stops(restore, lambda number, _frame: caught.append(number))
            yield caught
    finally:
        if caught:
            signal.raise_signal(caught[0])


def _handle_stops(restore: ExitStack, handler: Handler) -> None:
    if threading.current_thread() is threading.main_thread():  # the only one that gets signals
        for number in (signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(number) != signal.SIG_IGN:
                _handle(restore, number, handler)


def _handle(restore: ExitStack, number: int, handler: Handler) -> None:
    restore.callback(signal.signal, number, signal.getsignal(number) or signal.SIG_DFL)
    signal.signal(number, handler)
