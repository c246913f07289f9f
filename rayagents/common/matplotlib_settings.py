"""Drawing our files the same way whatever the user has told Matplotlib."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

FONT = "DejaVu Sans"
"""Matplotlib's default, which comes with it."""
_STYLE = [
    "default",
    {
        "font.size": 8,  # the least that most journals take
        "axes.titlesize": 8,
        "pdf.fonttype": 42,  # they refuse Type 3 fonts
        "lines.linewidth": 1.2,
    },
]
_one_at_a_time = threading.Lock()
"""Matplotlib's settings are global, and its text layout is not safe for threads."""


@contextmanager
def our_settings() -> Iterator[None]:
    """Import what draws inside this."""
    with _one_at_a_time:
        import_matplotlib()
        import matplotlib.style

        with matplotlib.style.context(_STYLE):  # type: ignore[arg-type]
            yield


def import_matplotlib() -> None:
    """It refuses to load if MPLBACKEND names a backend that is not here, though we need none."""
    if "matplotlib" in sys.modules:
        return
    backend = os.environ.pop("MPLBACKEND", None)
    try:
        import matplotlib
    finally:
        if backend is not None:
            os.environ["MPLBACKEND"] = backend
    if backend:
        with suppress(ValueError):  # the caller's own plots may still want it
            matplotlib.rcParams["backend"] = backend
