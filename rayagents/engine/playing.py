"""What playing games yields and returns, whichever way they are played.

Games are played by generators: they yield their `Progress`, and return what the ledgers say.
"""

import typing
from collections.abc import Generator
from typing import Any, NamedTuple

from rayagents.engine.cell import Cell
from rayagents.errors import ProtocolError
from rayagents.game.outcome import Outcome
from rayagents.plan import Plan
from rayagents.toolkit.story import Message

type Replies = list[tuple[int, Any]]
"""Of one game: some agents, each with its feedback or, if it is new, its `Entry`."""


class Observer(typing.Protocol):
    """One who listens in on a game."""

    window: range
    """The rounds of which it must see every plan. A policy makes none for the others."""

    def hear(self, now: int, agent: int, remark: str | Message) -> None: ...

    def see(self, now: int, plans: dict[int, Plan]) -> None: ...


class Progress(NamedTuple):
    games: float
    """Those finished, and the share done of those whose cost follows their rounds."""
    round: int
    """Of a game that is being played."""
    calls: int = 0
    """To actors. Each may carry plans for many games."""
    plans: int = 0


class Played(NamedTuple):
    outcomes: list[Outcome]
    game_bytes: int
    """The most memory that the server held for one game."""


type Playing = Generator[Progress, None, Played]


def breach(cell: Cell, run: int, agent: int, now: int, place: str, problem: str) -> ProtocolError:
    return ProtocolError(
        f"{place}: agent {agent} {problem}, at round {now} of run {run} of {cell}."
    )
