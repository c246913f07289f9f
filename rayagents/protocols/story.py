"""Remarks for `rayagents trace`. In any other play they cost one look-up and go nowhere."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np

from rayagents.plan import Bits, Ints


class Message(NamedTuple):
    """Numbers that an agent decoded, and the bits that it decoded them from."""

    sender: int
    bits: Bits
    numbers: Ints
    own_bits: Bits | None = None
    """In a swap, what the agent itself sent; `bits` are then its collisions XOR these."""


listener: ContextVar[Callable[[str | Message], None] | None] = ContextVar("listener", default=None)


def note(text: str, *values: Any) -> None:
    """Add a line to the agent's story. `values` fill the `{}` of `text`, only when traced."""
    if tell := listener.get():
        tell(text.format(*(v.tolist() if isinstance(v, np.ndarray) else v for v in values)))


def note_messages(senders: Ints, bits: Bits, numbers: Ints, own_bits: Bits | None = None) -> None:
    """Add to the story a message from each rank in `senders`: a row of `bits` and of `numbers`."""
    if tell := listener.get():
        for row, sender in enumerate(senders.tolist()):
            own = None if own_bits is None else own_bits[row]
            tell(Message(sender, bits[row], numbers[row], own))
