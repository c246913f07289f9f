"""A plan: moves, what to report of them, and labels for the ledger."""

import struct
from dataclasses import dataclass, field
from enum import IntEnum

from rayagents.plan.moves import Moves, patterns, round_count
from rayagents.plan.words import FOREVER, HEADER, HEADER_WORDS, Until

MAX_LISTENED = 1 << 32
NO_COMMITMENT = (-1, 0)
_NOTHING, _ALONE, _COLLISION = Until


class Stage(IntEnum):
    """What an agent is doing. A round is booked to the highest stage that any agent is in."""

    EXPLOIT = 0
    EXPLORE = 1
    INIT = 2
    COMM = 3


@dataclass(frozen=True, eq=False)
class Plan:
    """What an agent will pull until it next needs to look, and what it wants to hear.

    It is checked and packed when it is made.
    """

    stage: Stage
    moves: Moves
    rewards: bool = False
    """Ask for the sum of the rewards won on each arm."""
    until_alone: bool = False
    """End the plan after its first round without a collision."""
    until_collision: bool = field(default=False, kw_only=True)
    """End the plan after its first collision: sleep until someone knocks."""

    # The agent's own view of the game. Only the ledger reads it.
    phase: int = 0
    rank: int = -1
    players: int = 0
    arms: int = 0
    restart: int = 0

    limit: int = FOREVER
    """Cut the moves to this many rounds."""
    deferred: bool = False
    """Leave the rewards to be drawn with those of the next plan that asks, unless it is stopped."""

    part_of: tuple[int, int] | None = None
    """The `commitment` of a longer plan that the engine cut this one from."""

    rounds: int = field(init=False)
    data: bytes = field(init=False, repr=False)

    def __post_init__(self) -> None:
        moves = self.moves
        if type(self.stage) is not Stage or type(moves) is not Moves:
            raise TypeError("a Plan starts with a Stage and then its moves")
        rounds = min(moves.rounds, round_count(self.limit))
        if not rounds:
            raise ValueError("the plan is empty")
        if (listened := min(moves.listened, rounds)) > MAX_LISTENED:
            raise ValueError(f"a plan may ask for at most {MAX_LISTENED:,} collision bits")
        if self.until_alone and self.until_collision:
            raise ValueError("a plan may run until it is alone or until a collision, not both")
        until = _ALONE if self.until_alone else _COLLISION if self.until_collision else _NOTHING
        try:
            header = HEADER.pack(
                HEADER_WORDS + len(moves.data) // 8, rounds, listened, self.stage, self.rewards,
                until, self.phase, self.rank, self.players, self.arms, self.restart,
                self.deferred, *self.commitment,
            )  # fmt: skip
        except struct.error:
            raise TypeError("a Plan's labels must be whole numbers") from None
        vars(self).update(rounds=rounds, data=header + moves.data)

    @property
    def commitment(self) -> tuple[int, int]:
        """The arm that the plan ends by holding for ever, or -1, and after how many rounds."""
        if self.part_of:
            return self.part_of
        endless = self.moves.rounds >= FOREVER and self.limit >= FOREVER
        if endless and not (self.until_alone or self.until_collision):
            after = 0
            for pattern in patterns(self.moves):
                if pattern.rounds == FOREVER and len(pattern.arms) == 1 and after < FOREVER:
                    return pattern.arms.item(), after
                after += pattern.rounds
        return NO_COMMITMENT

    @classmethod
    def from_bytes(cls, data: bytes) -> "Plan":
        """Enough of a plan to say what it pulls and how it is labelled."""
        _, rounds, listened, stage, _, _, *labels, _, _, _ = HEADER.unpack_from(data)
        moves = Moves(data[HEADER.size :], rounds, listened)
        return cls(Stage(stage), moves, False, False, *labels)
