"""Machine code on disk. A cache that is damaged, full or read-only only costs a compilation.

Each file is named by all that it was built from, carries a checksum and is moved into place whole,
so any number of processes may share the folder with no lock.
"""

import hashlib
import os
import secrets
from contextlib import suppress
from pathlib import Path

import platformdirs

from rayagents.common.files import replacing

CHECKSUM_BYTES = hashlib.sha256().digest_size


def load(key: str) -> bytes | None:
    with suppress(OSError, RuntimeError):  # the latter for a user with no home
        stored = _path(key).read_bytes()
        checksum, data = stored[:CHECKSUM_BYTES], stored[CHECKSUM_BYTES:]
        if hashlib.sha256(data).digest() == checksum:
            return data
    return None


def save(key: str, data: bytes) -> None:
    with suppress(OSError, RuntimeError):
        path = _path(key)
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path, path.with_suffix(f".{secrets.token_hex(8)}")) as file:
            file.write(hashlib.sha256(data).digest() + data)


def _path(key: str) -> Path:
    name = hashlib.sha256(os.fsencode(key)).hexdigest()[:32]
    return platformdirs.user_cache_path("rayagents") / f"{name}.compiled"
