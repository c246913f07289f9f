"""An exact, fast simulator of decentralised multi-player bandits, on Ray."""

import importlib
from typing import TYPE_CHECKING, Any

from rayagents.common import sources as _sources  # noqa: F401 (reads them before any edit)
from rayagents.errors import BadInput, Failure, ProtocolError

if TYPE_CHECKING:
    from rayagents.api import merge, play, report, summary, sweep, trace
    from rayagents.engine.contract import check
    from rayagents.results.loading import load
    from rayagents.settings.means import matrix

__version__ = "0.2.0"
__all__ = [
    "BadInput", "Failure", "ProtocolError", "check", "load", "matrix", "merge", "play", "report",
    "summary", "sweep", "trace",
]  # fmt: skip

# Imported on first use, since every agent actor imports this package and needs none of them.
_HOMES = dict.fromkeys(["merge", "play", "report", "summary", "sweep", "trace"], "api")
_HOMES |= {"check": "engine.contract", "load": "results.loading", "matrix": "settings.means"}


def __getattr__(name: str) -> Any:
    if name in ("figures", "toolkit"):
        return importlib.import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "figures", "toolkit"]
