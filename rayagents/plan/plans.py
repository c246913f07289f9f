"""A plan: moves, what to report of them, and labels for the ledger."""

import struct
from dataclasses import dataclass, field
from enum import IntEnum

from rayagents.plan.moves import Moves, patterns, round_count
from rayagents.plan.words import FOREVER, HEADER, HEADER_WORDS, Until

MAX_LISTENED, MAX_BLOCKS = 1 << 32, 1 << 26
NO_COMMITMENT = (-1, 0)
_NOTHING, _ALONE, _COLLISION, _REWARD = Until


class Stage(IntEnum):
    """What an agent is doing. A round is booked to the highest stage that any agent is in."""

    EXPLOIT = 0
    EXPLORE = 1
    INIT = 2
    COMM = 3


@dataclass(slots=True, eq=False)
class Plan:
    """What an agent will pull until it next needs to look, and what it wants to hear.

    It is checked and packed when it is made, so a changed plan is made anew, by `replace`.
    """

    stage: Stage
    moves: Moves
    rewards: bool = False
    """Ask for the sum of the rewards won on each arm."""
    until_alone: bool = False
    """End the plan after its first round without a collision."""
    until_collision: bool = field(default=False, kw_only=True)
    """End the plan after its first collision: sleep until someone knocks."""
    until_reward: bool = field(default=False, kw_only=True)
    """End the plan after its first positive reward."""
    block: int = field(default=0, kw_only=True)
    """Have the rewards summed over each block of so many rounds, rather than for each arm."""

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
        rounds, listened = moves.rounds, moves.listened
        if rounds >= FOREVER or self.limit is not FOREVER:
            rounds = min(rounds, round_count(self.limit))
            listened = min(listened, rounds)
        if not rounds:
            raise ValueError("the plan is empty")
        if listened > MAX_LISTENED:
            raise ValueError(f"a plan may ask for at most {MAX_LISTENED:,} collision bits")
        commitment = self.commitment if self.part_of or rounds == FOREVER else NO_COMMITMENT
        until = _NOTHING
        if self.until_alone or self.until_collision or self.until_reward or self.block:
            until = self._check_ending(rounds)
        try:
            header = HEADER.pack(
                HEADER_WORDS + len(moves.data) // 8, rounds, listened, self.stage, self.rewards,
                until, self.phase, self.rank, self.players, self.arms, self.restart,
                self.deferred, commitment[0], commitment[1], self.block,
            )  # fmt: skip
        except struct.error:
            raise TypeError("a Plan's labels must be whole numbers") from None
        self.rounds, self.data = rounds, header + moves.data

    def _check_ending(self, rounds: int) -> Until:
        if self.block and (not self.rewards or self.until_reward or self.deferred):
            raise ValueError("block needs rewards=True, and cannot go with until_reward")
        if self.block and rounds > MAX_BLOCKS * round_count(self.block):
            raise ValueError(f"a plan may ask for the rewards of at most {MAX_BLOCKS:,} blocks")
        if bool(self.until_alone) + bool(self.until_collision) + bool(self.until_reward) > 1:
            raise ValueError("a plan may have only one of until_alone, _collision and _reward")
        if self.until_alone or self.until_collision:
            return _ALONE if self.until_alone else _COLLISION
        return _REWARD if self.until_reward else _NOTHING

    @property
    def senses_collisions(self) -> bool:
        """Whether its feedback would tell of them, by their bits or by how long it ran."""
        return bool(self.moves.listened or self.until_alone or self.until_collision)

    @property
    def commitment(self) -> tuple[int, int]:
        """The arm that the plan ends by holding for ever, or -1, and after how many rounds."""
        if self.part_of:
            return self.part_of
        endless = self.moves.rounds >= FOREVER and self.limit >= FOREVER
        if endless and not (self.until_alone or self.until_collision or self.until_reward):
            after = 0
            for pattern in patterns(self.moves):
                if pattern.rounds == FOREVER and len(pattern.arms) == 1 and after < FOREVER:
                    return pattern.arms.item(), after
                after += pattern.rounds
        return NO_COMMITMENT

    @classmethod
    def from_bytes(cls, data: bytes) -> Plan:
        """Enough of a plan to say what it pulls and how it is labelled."""
        _, rounds, listened, stage, _, _, *labels, _, _, _, _ = HEADER.unpack_from(data)
        moves = Moves(data[HEADER.size :], rounds, listened)
        return cls(Stage(stage), moves, False, False, *labels)
