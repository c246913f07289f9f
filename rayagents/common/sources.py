"""Digests of this package's source, to tell one copy of it from another."""

import hashlib
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parent.parent


@cache
def digest(*patterns: str) -> str:
    """A hash of the package's files that match the glob patterns."""
    paths = sorted(path for pattern in patterns for path in PACKAGE.glob(pattern))
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in paths)).hexdigest()[:16]
