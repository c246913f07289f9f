"""Compiling with Numba, and keeping the result."""

import gc
from collections.abc import Callable
from typing import Any

import numba

from rayagents.common import sources
from rayagents.jit.numba_private import (
    KERNEL_OPTIONS,
    REFERENCE_COUNTING,
    ignore_literals,
    use_our_cache,
)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile an inner loop. It may not allocate, and so needs no reference counting."""
    dispatcher = numba.njit(**KERNEL_OPTIONS)(function)
    ignore_literals(dispatcher)
    return dispatcher


def entry(function: Callable[..., Any], version: str | None = None, **options: Any) -> Any:
    """Compile a function that Python calls, on first use, and cache it on disk.

    `version` names the source that it is built from, if that is not the game's.
    """
    dispatcher = numba.njit(**{**REFERENCE_COUNTING, "error_model": "numpy", **options})(function)
    use_our_cache(dispatcher, version or sources.digest(*sources.GAME_CODE))
    return dispatcher


def compile_for(dispatcher: Any, signature: Any) -> Any:
    """Numba makes millions of objects, and a tenth of its time would go on looking for garbage."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        return dispatcher.compile(signature)
    finally:
        if collecting:
            gc.enable()


def monomorphic[Function: Callable[..., Any]](function: Function) -> Function:
    """An `entry` that is always given the same types, so Numba need not look at them."""
    dispatcher, compiled = entry(function), None

    def call(*arguments: Any) -> Any:
        nonlocal compiled
        compiled = compiled or compile_for(dispatcher, tuple(map(numba.typeof, arguments)))
        return compiled(*arguments)

    return call  # type: ignore[return-value]
