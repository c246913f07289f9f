"""This package's source as it was when it was imported: the code that this process runs."""

import hashlib
import os
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from rayagents.common.patches import require_unpatched
from rayagents.errors import Failure

PACKAGE = Path(__file__).parent.parent

GAME_CODE = (
    "plan/*",
    "game/*",
    "agents/*",
    "jit/*",
    "settings/values.py",
    "results/rows.py",
    "engine/planned.py",
    "engine/compiled.py",
    "catalogue/protocol.py",
)
"""What decides a row, besides its protocol. It is part of every protocol's version."""
PLAYING_CODE = (*GAME_CODE, "toolkit/*", "protocols/*")
WORKER_CODE = (*PLAYING_CODE, "runtime/*", "settings/*", "catalogue/*", "engine/*", "results/*")

_PATHS = sorted(path for path in PACKAGE.glob("*/*.py") if path.stem.isidentifier())
_EDITED_AT = {path: path.stat().st_mtime_ns for path in _PATHS}
_SOURCES = {path: path.read_bytes() for path in _PATHS}


@cache
def matching(*patterns: str) -> dict[Path, bytes]:
    """The source of each file whose path within the package matches a pattern."""
    return {
        path: source
        for path, source in _SOURCES.items()
        if any(fnmatchcase(f"{path.parent.name}/{path.name}", pattern) for pattern in patterns)
    }


@cache
def digest(*patterns: str) -> str:
    return hashlib.sha256(b"\0".join(matching(*patterns).values())).hexdigest()[:16]


def require_unchanged(*patterns: str) -> None:
    """In memory and on disk, or the change would be played under the old code's version."""
    require_unpatched()
    for path, source in matching(*patterns).items():
        if not os.access(path, os.R_OK) or (
            path.stat().st_mtime_ns != _EDITED_AT[path] and path.read_bytes() != source
        ):
            raise Failure(
                f"{path} has changed since rayagents was imported. "
                "Restart Python to play the new code."
            )
