"""Compiling with Numba, and keeping the result."""

import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar
from unittest.mock import patch

import numba
import platformdirs
from filelock import FileLock
from numba.core.caching import UserWideCacheLocator

from rayagents.common import sources

Function = TypeVar("Function", bound=Callable[..., Any])

STREAM = numba.types.NumPyRandomGeneratorType("NumPyRandomGeneratorType")
KERNEL_OPTIONS = {"_nrt": False, "error_model": "numpy", "forceinline": True}


def kernel(function: Function) -> Function:
    """Compile an inner loop. It may not allocate, and so needs no reference counting."""
    return numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **KERNEL_OPTIONS)(function)


def entry(function: Function, **options: Any) -> Function:
    """Compile a function that Python calls, on first use, and cache it on disk."""
    dispatcher = numba.njit(**{"_nrt": True, "error_model": "numpy", **options})(function)
    with patch.object(numba.config, "CACHE_LOCATOR_CLASSES", f"{__name__}.ByContent"):
        dispatcher.enable_caching()
    return dispatcher


def monomorphic(function: Function) -> Function:
    """An `entry` that is always given the same types, so Numba need not look at them."""
    dispatcher, compiled = entry(function), None

    def call(*arguments: Any) -> Any:
        nonlocal compiled
        compiled = compiled or compiled_for(dispatcher, tuple(map(numba.typeof, arguments)))
        return compiled(*arguments)

    return call  # type: ignore[return-value]


@cache
def compiled_for(dispatcher: Any, signature: Any) -> Callable[..., Any]:
    """Numba's cache is not safe from concurrent writers, and one that waits need not compile."""
    with FileLock(cache_folder() / "lock"):
        return dispatcher.compile(signature)


@cache
def cache_folder() -> Path:
    """The user's cache folder or, for a user without one, a private temporary one."""
    folder = platformdirs.user_cache_path("rayagents")
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder if os.access(folder, os.W_OK) else Path(_scratch().name)


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="rayagents-")


class ByContent(UserWideCacheLocator):  # type: ignore[misc]
    """Files compiled code under a digest of the source that it could have been built from.

    Numba's own choice misses edits to a callee in another file, and starts afresh for every
    path, so a package shipped to a cluster would be compiled again for each sweep.
    """

    def get_cache_path(self) -> str:
        neighbours = f"{Path(self._py_file).parent.name}/*.py"
        return str(
            cache_folder()
            / sources.digest(
                "jit/*.py", "plan/*.py", "settings/instance.py", "toolkit/*.py", neighbours
            )
        )
