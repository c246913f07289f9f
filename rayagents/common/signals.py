"""Ctrl-C, and the SIGTERM with which `timeout`, Slurm and Kubernetes stop a job."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

GRACE_SECONDS = 5
"""For saving and tidying. A job is often sent its signal twice, alone and with its group."""


@contextmanager
def interruptible() -> Iterator[None]:
    """Either signal raises `KeyboardInterrupt`, whatever the code that it lands in makes of it."""
    raised_at = -math.inf

    def interrupt(_number: int) -> None:
        nonlocal raised_at
        if time.monotonic() > raised_at + GRACE_SECONDS:
            raised_at = time.monotonic()
            raise KeyboardInterrupt

    try:
        with _handling(interrupt):
            yield
    except Exception:
        if raised_at == -math.inf:
            raise
        raise KeyboardInterrupt from None


@contextmanager
def uninterrupted() -> Iterator[list[int]]:
    """Put either signal off until a short step is over. Yields those that have come so far."""
    caught: list[int] = []
    try:
        with _handling(caught.append):
            yield caught
    finally:
        if caught:
            signal.raise_signal(caught[0])


@contextmanager
def _handling(handler: Callable[[int], None]) -> Iterator[None]:
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():  # the only one that gets signals
            for number in (signal.SIGINT, signal.SIGTERM):
                if (before := signal.getsignal(number)) != signal.SIG_IGN:
                    stack.callback(signal.signal, number, before or signal.SIG_DFL)
                    signal.signal(number, lambda number, _frame: handler(number))
        yield
