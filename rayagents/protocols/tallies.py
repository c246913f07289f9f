"""What an agent reports after exploring, and how it adds up what the team reported.

A tally keeps one entry for each active arm. Whichever is used, the pooled sums still hold what
the agents who have left contributed.
"""

import numpy as np
from numpy.typing import NDArray

from rayagents.plan import Floats, Ints


def quantize(sums: Floats, rng: np.random.Generator) -> Ints:
    """Round each sum up with probability equal to its fractional part, so it stays unbiased."""
    whole = np.floor(sums)
    return (whole + (rng.random(len(sums)) < sums - whole)).astype(np.int64)


class Tally:
    """Reports each phase's own sums, rounded, and adds up the team's totals."""

    def __init__(self, arms: int):
        self.pooled = np.zeros(arms, np.int64)

    def report(self, rewards: Floats, rng: np.random.Generator) -> Ints:
        """The numbers to pool, given this phase's reward sums. They fit p + 1 bits."""
        return quantize(rewards, rng)

    def absorb(self, reports: Ints, players: int) -> Ints:
        """The pooled sums, given the team's reports: their total, or a row for each rank."""
        self.pooled = self.pooled + (reports if reports.ndim == 1 else reports.sum(axis=0))
        return self.pooled

    def narrow(self, arms: NDArray[np.bool_], players: int) -> None:
        """End a phase: keep only the arms of the mask, and only the first `players` ranks."""
        self.pooled = self.pooled[arms]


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
        self.latest = reports.reshape(players, -1)
        return self.pooled + np.add.reduce(self.latest)

    def narrow(self, arms: NDArray[np.bool_], players: int) -> None:
        if players < len(self.latest):
            self.pooled += self.latest[players:].sum(axis=0)
        del self.latest  # M rows for each of M agents would outweigh the rest of the game
        super().narrow(arms, players)
        self.sums = self.sums[arms]
