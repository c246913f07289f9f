"""Drawing our files the same way whatever the user has told Matplotlib."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_STYLE = ["default", {"font.size": 10, "pdf.fonttype": 42}]  # journals refuse Type 3 fonts
_one_at_a_time = threading.Lock()
"""Matplotlib's settings are global, and its text layout is not safe for threads."""


@contextmanager
def our_settings() -> Iterator[None]:
    """Import what draws inside this."""
    with _one_at_a_time:
        if "matplotlib" not in sys.modules:
            _import_matplotlib()
        import matplotlib.style

        with matplotlib.style.context(_STYLE):  # type: ignore[arg-type]
            yield


def _import_matplotlib() -> None:
    """It refuses to load if MPLBACKEND names a backend that is not here, though we need none."""
    backend = os.environ.pop("MPLBACKEND", None)
    try:
        import matplotlib
    finally:
        if backend is not None:
            os.environ["MPLBACKEND"] = backend
    if backend:
        with suppress(ValueError):  # the caller's own plots may still want it
            matplotlib.rcParams["backend"] = backend
