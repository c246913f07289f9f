"""Ctrl-C, and the SIGTERM with which `timeout`, Slurm and Kubernetes stop a job."""

import math
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

GRACE_SECONDS = 5
"""For saving and tidying. A job is often sent its signal twice, alone and with its group."""
SECONDS_BETWEEN_REPEATS = 0.05


@contextmanager
def interruptible() -> Iterator[None]:
    """Either signal raises `KeyboardInterrupt`, whatever the code that it lands in makes of it.

    Libraries turn it into other errors, and finalisers drop it, as Arrow does while it looks for
    pandas. So the signal is repeated whenever the block is found to be going on as before.
    """
    raised_at, is_repeated = -math.inf, False
    handled_outside = sys.exception()

    def is_stopping() -> bool:
        return sys.exception() is not handled_outside

    def interrupt(number: int) -> None:
        nonlocal raised_at, is_repeated
        if is_stopping() and time.monotonic() < raised_at + GRACE_SECONDS:
            return
        if not is_repeated and not sys.gettrace():  # at a debugger's prompt it clears the line
            _repeat(stack, number, unless=is_stopping)
            is_repeated = True
        raised_at = time.monotonic()
        raise KeyboardInterrupt

    try:
        with ExitStack() as stack:
            _handle_stops(stack, interrupt)
            yield
            if is_repeated:
                raise KeyboardInterrupt
    except Exception:
        if raised_at == -math.inf:
            raise
        raise KeyboardInterrupt from None


@contextmanager
def uninterrupted() -> Iterator[list[int]]:
    """Put either signal off until a short step is over. Yields those that have come so far."""
    caught: list[int] = []
    try:
        with ExitStack() as stack:
            _handle_stops(stack, caught.append)
            yield caught
    finally:
        if caught:
            signal.raise_signal(caught[0])


def _repeat(stack: ExitStack, number: int, unless: Callable[[], bool]) -> None:
    """Until the stack closes. By a timer, as a signal's handler cannot safely start a thread."""

    def repeat(_alarm: int) -> None:
        if not unless():
            signal.raise_signal(number)

    stack.callback(setattr, sys, "unraisablehook", sys.unraisablehook)
    sys.unraisablehook = lambda _dropped: None  # or a finaliser would print its traceback
    _handle(stack, signal.SIGALRM, repeat)
    stack.callback(signal.setitimer, signal.ITIMER_REAL, *signal.getitimer(signal.ITIMER_REAL))
    signal.setitimer(signal.ITIMER_REAL, SECONDS_BETWEEN_REPEATS, SECONDS_BETWEEN_REPEATS)


def _handle_stops(stack: ExitStack, handler: Callable[[int], None]) -> None:
    if threading.current_thread() is threading.main_thread():  # the only one that gets signals
        for number in (signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(number) != signal.SIG_IGN:
                _handle(stack, number, handler)


def _handle(stack: ExitStack, number: int, handler: Callable[[int], None]) -> None:
    stack.callback(signal.signal, number, signal.getsignal(number) or signal.SIG_DFL)
    signal.signal(number, lambda number, _frame: handler(number))
