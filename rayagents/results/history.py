"""The commands that filled a folder, with the versions that ran them: `OUT/sweeps.json`."""

import json
import platform
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

from rayagents import __version__
from rayagents.settings.table import Settings
from rayagents.results.store import replacing

FILE = "sweeps.json"


def past_sweeps(folder: Path) -> list[dict[str, Any]]:
    """Oldest first. Games stand without this record, so a missing or broken one is no error."""
    try:
        return list(json.loads((folder / FILE).read_text(encoding="utf-8")))
    except (OSError, ValueError):
        return []


def record_sweep(settings: Settings) -> None:
    libraries = {name: version(name) for name in ("ray", "numpy", "numba", "pyarrow")}
    sweep = {
        "command": settings.command(),
        "date": time.strftime("%Y-%m-%d %H:%M %Z"),
        "versions": {"rayagents": __version__, "Python": platform.python_version(), **libraries},
        "protocols": {
            f"{protocol} {protocol.version}": protocol.spelled(protocol.locator)
            for protocol in settings.protocol
            if protocol.locator
        },
    }
    earlier = [
        past
        for past in past_sweeps(settings.out)
        if any(past.get(key) != sweep[key] for key in ("command", "versions", "protocols"))
    ]
    with replacing(settings.out / FILE, settings.out / ".part") as file:
        file.write(json.dumps([*earlier, sweep], indent=1).encode())


def locate_protocol(folder: Path, name: str, protocol_version: str) -> str:
    """The spec that loads a stored game's protocol, which for a user's file holds its path."""
    for sweep in reversed(past_sweeps(folder)):
        if spec := sweep["protocols"].get(f"{name} {protocol_version}"):
            return spec
    return name
