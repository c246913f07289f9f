"""What compiled code does, without what the compiler makes of its layout."""

import dis
from bisect import bisect_left
from collections.abc import Iterator
from types import CodeType
from typing import Any

_IDLE = ("EXTENDED_ARG", "NOP", "NOT_TAKEN")
_FUSED = ("LOAD_FAST_LOAD_FAST", "STORE_FAST_LOAD_FAST", "STORE_FAST_STORE_FAST")
"""Two steps become one only if they share a line."""
_CLASS_NOTES = ("__doc__", "__firstlineno__")


def behaviour(code: CodeType) -> Iterator[tuple[Any, ...]]:
    """Its steps and its handlers of exceptions, with places counted in steps."""
    steps = _plain_steps(code)
    offsets = [offset for offset, _, _ in steps]
    for _, name, argument in steps:
        is_jump = dis.opmap[name] in dis.hasjump
        yield name, bisect_left(offsets, argument) if is_jump else argument
    for handler in dis.Bytecode(code).exception_entries:  # type: ignore[attr-defined]
        places = handler.start, handler.end, handler.target
        yield tuple(bisect_left(offsets, place) for place in places)


def _plain_steps(code: CodeType) -> list[tuple[int, str, Any]]:
    steps: list[tuple[int, str, Any]] = []
    for step in dis.get_instructions(code):
        name = step.opname.replace("_BORROW", "")
        if name in _FUSED:
            first, second = (f"{verb}_FAST" for verb in name.split("_")[::2])
            steps += [(step.offset, first, step.argval[0]), (step.offset, second, step.argval[1])]
        elif name == "STORE_NAME" and step.argval in _CLASS_NOTES:
            steps.pop()  # the constant that it stores
        elif name not in _IDLE:
            steps.append((step.offset, name, step.argval))
    return steps
