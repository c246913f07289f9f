"""A protocol's own measurements."""

import math
from contextvars import ContextVar
from typing import SupportsFloat

MAX_METRICS = 256

recorded: ContextVar[dict[str, float]] = ContextVar("recorded")
"""The metrics of the agent that is running."""


def record(name: str, value: SupportsFloat) -> None:
    """Keep a number for the game's row. An agent's last value of a name stands; NaN is ignored."""
    if not isinstance(name, str) or not name:
        raise TypeError(f"a metric's name must be some text, not {name!r}")
    metrics = recorded.get({})
    if not math.isnan(value):
        metrics[name] = float(value)
    if len(metrics) > MAX_METRICS:
        raise ValueError(f"an agent may record at most {MAX_METRICS} names")
