"""Remarks for `rayagents trace`. In any other play they cost one look-up and go nowhere."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np

from rayagents.plan import Bits, Feedback, Ints


class Message(NamedTuple):
    """The collision bits that an agent heard from one sender, and the numbers it made of them."""

    sender: int
    collisions: Bits
    numbers: Ints
    own_numbers: Ints | None = None
    """In a swap, what the agent itself sent meanwhile."""


listener: ContextVar[Callable[[str | Message], None] | None] = ContextVar("listener", default=None)


@contextmanager
def listening(hear: Callable[[str | Message], None]) -> Iterator[None]:
    token = listener.set(hear)
    try:
        yield
    finally:
        listener.reset(token)


def note(text: str, *values: Any) -> None:
    """Add a line to the agent's story. `values` fill the `{}` of `text`, only when traced."""
    if tell := listener.get():
        tell(text.format(*(v.tolist() if isinstance(v, np.ndarray) else v for v in values)))


def note_messages(
    senders: Ints, feedback: Feedback, numbers: Ints, own: Ints | None = None, but: int = -1
) -> None:
    """Add to the story a message from each rank in `senders` but one: a row of `numbers`."""
    if tell := listener.get():
        collisions = feedback.collisions.reshape(len(senders), -1)
        for row, sender in enumerate(senders.tolist()):
            if sender != but:
                sent = None if own is None else np.broadcast_to(own, numbers.shape)[row]
                tell(Message(sender, collisions[row], numbers[row], sent))
