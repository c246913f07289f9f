"""The failures that reach users as a sentence rather than a traceback."""

import difflib
from collections.abc import Iterable
from typing import Any


class Failure(Exception):
    """Something went wrong, and the message says what."""

    exit_status = 1

    def __reduce__(self) -> tuple[Any, ...]:
        """Without calling `__init__` again, whose arguments are not always the message."""
        return type(self).__new__, (type(self), *self.args), vars(self)


class BadInput(Failure, ValueError):
    """The request itself is at fault, and nothing was touched."""

    exit_status = 2


class ProtocolError(Failure):
    """A protocol broke the rules of the game. Playing again would break them again."""


def unknown(kind: str, name: object, known: Iterable[str]) -> BadInput:
    """Refuse a name, and point to the nearest one that exists."""
    choices = sorted(known)
    if nearest := difflib.get_close_matches(str(name).lower(), choices, n=1):
        return BadInput(f"Unknown {kind} {name!r}. Did you mean {nearest[0]!r}?")
    return BadInput(f"Unknown {kind} {name!r}. Choose from: {', '.join(choices) or 'none'}.")
