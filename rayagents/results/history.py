"""The commands that filled a folder, with the versions that ran them: `OUT/sweeps.json`."""

import json
import platform
import time
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from rayagents import __version__
from rayagents.catalogue.built_in import built_in
from rayagents.catalogue.lookup import find_protocol
from rayagents.catalogue.protocol import Protocol
from rayagents.errors import BadInput
from rayagents.results.store import writing
from rayagents.settings.labels import code_name

FILE = "sweeps.json"


def past_sweeps(folder: Path) -> list[dict[str, Any]]:
    """Oldest first. Games stand without this record, so a missing or broken one is no error."""
    try:
        return list(json.loads((folder / FILE).read_text(encoding="utf-8")))
    except OSError, ValueError:
        return []


def record_sweep(folder: Path, command: str, protocols: Sequence[Protocol]) -> None:
    libraries = {name: version(name) for name in ("ray", "numpy", "numba", "pyarrow")}
    sweep = {
        "command": command,
        "date": time.strftime("%Y-%m-%d %H:%M %Z"),
        "time": time.time(),
        "versions": {"rayagents": __version__, "Python": platform.python_version(), **libraries},
        "protocols": {f"{protocol} {protocol.version}": protocol.spec for protocol in protocols},
    }
    _write(folder, [*past_sweeps(folder), sweep])


def merge_sweeps(folder: Path, sources: Iterable[Path]) -> None:
    """In the order in which they were run, which decides the current versions."""
    sweeps = [sweep for source in (*sources, folder) for sweep in past_sweeps(source)]
    _write(folder, sorted(sweeps, key=lambda sweep: sweep.get("time", 0)))  # 0.1.0 kept none


def _write(folder: Path, sweeps: Sequence[dict[str, Any]]) -> None:
    """One that is repeated keeps only its last place."""
    kept: dict[str, dict[str, Any]] = {}
    for sweep in sweeps:
        kept.pop(key := json.dumps(sweep | {"date": None, "time": None}), None)
        kept[key] = sweep
    with writing(folder, folder / FILE) as file:
        file.write(json.dumps(list(kept.values()), indent=1).encode())


def locate_protocol(folder: Path, name: str, protocol_version: str) -> str:
    """The spec that loads a stored game's protocol, which for a user's file holds its path."""
    for sweep in reversed(past_sweeps(folder)):
        if spec := sweep["protocols"].get(f"{name} {protocol_version}"):
            return spec
    return name


def last_swept(folder: Path, specs: Collection[str]) -> dict[str, str]:
    """The version with which each protocol last was, whatever its options were then."""
    versions = {}
    for sweep in past_sweeps(folder):
        swept = dict(name.rsplit(" ", 1) for name in sweep.get("protocols", ()))
        by_code = {code_name(spec): version for spec, version in swept.items()}
        for spec in specs:
            if found := swept.get(spec) or by_code.get(code_name(spec)):
                versions[spec] = found
    return versions


def current_versions(folder: Path, specs: Collection[str]) -> dict[str, str]:
    """A built-in's is that of the code here; another's, the one that the folder was last swept
    with."""
    current = last_swept(folder, specs)
    for spec in specs:
        if spec.partition(":")[0] in built_in():
            with suppress(BadInput):  # an option of another release
                current[spec] = find_protocol(spec).version
    return current
