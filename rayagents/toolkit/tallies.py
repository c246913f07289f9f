"""What an agent reports after exploring, and how it adds up what the team reported.

A tally keeps one entry for each active arm. Whichever is used, the pooled sums still hold what
the agents who have left contributed.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from rayagents.plan import Floats, Ints

NEEDS_ROWS = (
    "RunningSums needs each agent's own sums, and this pool gives only their total: "
    "use the pool all_pairs, or the tally Changes"
)


def quantize(sums: Floats, rng: np.random.Generator) -> Ints:
    """Round each sum up with probability equal to its fractional part, so it stays unbiased."""
    whole = np.floor(sums)
    if whole.tobytes() != sums.tobytes():  # whole sums, the usual case, need no draws
        whole += rng.random(len(sums)) < sums - whole
    return whole.astype(np.int64)


def column_sums(rows: Ints) -> Ints:
    """`rows.sum(axis=0)`, which on a small table spends most of its time getting ready."""
    return _ones(len(rows)).dot(rows) if rows.size < 500 else np.add.reduce(rows)


@cache
def _ones(count: int) -> Ints:
    return np.ones(count, np.int64)


class Tally:
    """Reports each phase's own sums, rounded, and adds up the team's totals."""

    def __init__(self, arms: int):
        self.pooled = np.zeros(arms, np.int64)

    def report(self, rewards: Floats, rng: np.random.Generator) -> Ints:
        """The numbers to pool, given this phase's reward sums. They fit p + 1 bits."""
        return quantize(rewards, rng)

    def absorb(self, reports: Ints, players: int) -> Ints:
        """The pooled sums, given the team's reports: their total, or a row for each rank."""
        self.pooled = self.pooled + (reports if reports.ndim == 1 else column_sums(reports))
        return self.pooled

    def part_with(self, ranks: Sequence[int]) -> None:
        """Called before `narrow` when agents have left, with the ranks that they had."""

    def narrow(self, arms: NDArray[np.bool_], players: int) -> None:
        """Keep only the arms of the mask, now that `players` agents remain."""
        self.pooled = self.pooled[arms]

    def end_phase(self) -> None:
        """Let go of whatever only this phase needed."""


class Changes(Tally):
    """Reports the change in the rounded running sums, plus 1 so that it is never negative.

    For schemes that pool a total, which hides who contributed what.
    """

    def __init__(self, arms: int):
        super().__init__(arms)
        self.sums = np.zeros(arms)
        self.rounded = np.zeros(arms, np.int64)

    def report(self, rewards: Floats, rng: np.random.Generator) -> Ints:
        self.sums += rewards
        before, self.rounded = self.rounded, quantize(self.sums, rng)
        return self.rounded - before + 1

    def absorb(self, reports: Ints, players: int) -> Ints:
        self.pooled -= players
        return super().absorb(reports, players)

    def narrow(self, arms: NDArray[np.bool_], players: int) -> None:
        super().narrow(arms, players)
        self.sums, self.rounded = self.sums[arms], self.rounded[arms]


class RunningSums(Tally):
    """Reports the rounded sums over all phases, as the paper does. Needs a row for each rank."""

    def __init__(self, arms: int):
        super().__init__(arms)  # `pooled` holds the last sums of the agents who have left
        self.sums = np.zeros(arms)

    def report(self, rewards: Floats, rng: np.random.Generator) -> Ints:
        self.sums += rewards
        return quantize(self.sums, rng)

    def absorb(self, reports: Ints, players: int) -> Ints:
        if reports.ndim == 1 and players > 1:
            raise ValueError(NEEDS_ROWS)
        self.latest = reports.reshape(players, -1)
        return self.pooled + column_sums(self.latest)

    def part_with(self, ranks: Sequence[int]) -> None:
        self.pooled += column_sums(self.latest.take(ranks, 0))

    def narrow(self, arms: NDArray[np.bool_], players: int) -> None:
        super().narrow(arms, players)
        self.sums = self.sums[arms]

    def end_phase(self) -> None:
        del self.latest  # M rows for each of M agents would outweigh the rest of the game
