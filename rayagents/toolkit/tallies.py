"""What an agent reports after exploring, and how it adds up what the team reported.

A tally keeps one entry for each active arm. Whichever is used, the pooled sums still hold what
the agents who have left contributed.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rayagents.plan import Floats, Ints
from rayagents.toolkit.coding import column_sums, whole_numbers

NEEDS_ROWS = (
    "RunningSums needs each agent's own sums, and this pool gives only their total: "
    "use the pool all_pairs, or the tally Changes"
)
DIFFERENCES_NEED_ROWS = (
    "when an agent leaves, Differences needs its own means, and this pool gives only a total: "
    "use the pool all_pairs, or share=True"
)
STEPS_PER_RADIUS = 4


def quantize(sums: Floats, rng: np.random.Generator) -> Ints:
    """Round each sum up with probability equal to its fractional part, so it stays unbiased."""
    if (whole := whole_numbers(sums)) is not None:  # the usual case, which needs no draws
        return whole
    below = np.floor(sums)
    return (below + (rng.random(len(sums)) < sums - below)).astype(np.int64)


class Tally:
    """Reports each phase's own sums, rounded, and adds up the team's totals."""

    width = 0
    """The bits that each number of this phase fits: p + 1, after 2^p pulls."""
    is_signed = False
    """The numbers have either sign, and are mostly far narrower than `width`."""
    slack = 0.0
    """How far rounding may have moved a pooled sum, beyond what chance explains."""

    def __init__(self, arms: int):
        self.pooled: NDArray[Any] = np.zeros(arms, np.int64)
        self.pulls = 0

    def expect(self, pulls: int, radius: float) -> None:
        """Called before `report`, with the agent's pulls of each arm in this phase, and the
        radius that the team will judge by."""
        self.pulls += pulls
        self.width = pulls.bit_length()

    def report(self, rewards: Floats, rng: np.random.Generator) -> Ints:
        """The numbers to pool, given this phase's reward sums."""
        return quantize(rewards, rng)

    def absorb(self, reports: Ints, players: int) -> NDArray[Any]:
        """The pooled sums, given the team's reports: their total, or a row for each rank."""
        self.pooled = self.pooled + (reports if reports.ndim == 1 else column_sums(reports))
        return self.pooled

    def part_with(self, ranks: Sequence[int], stayers: Sequence[int]) -> None:
        """Called before `narrow`, with the ranks that leave, and the others in their new order."""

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

    def expect(self, pulls: int, radius: float) -> None:
        rounded_down_before = 1 if self.pulls else 0
        super().expect(pulls, radius)
        self.width = (pulls + rounded_down_before + 1).bit_length()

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

    def expect(self, pulls: int, radius: float) -> None:
        self.pulls += pulls
        self.width = self.pulls.bit_length()

    def report(self, rewards: Floats, rng: np.random.Generator) -> Ints:
        self.sums += rewards
        return quantize(self.sums, rng)

    def absorb(self, reports: Ints, players: int) -> Ints:
        if reports.ndim == 1 and players > 1:
            raise ValueError(NEEDS_ROWS)
        self.latest = reports.reshape(players, -1)
        return self.pooled + column_sums(self.latest)

    def part_with(self, ranks: Sequence[int], stayers: Sequence[int]) -> None:
        self.pooled += column_sums(self.latest.take(ranks, 0))

    def narrow(self, arms: NDArray[np.bool_], players: int) -> None:
        super().narrow(arms, players)
        self.sums = self.sums[arms]

    def end_phase(self) -> None:
        del self.latest  # M rows for each of M agents would outweigh the rest of the game


class Differences(Tally):
    """Reports how far each mean has moved from the one last sent, in steps that follow the radius.

    The numbers are signed and small, and the team agrees on a width that just fits them. Unless
    nobody leaves, it needs a row for each rank.
    """

    is_signed = True

    def __init__(self, arms: int):
        super().__init__(arms)
        self.pooled = np.zeros(arms)  # the last sums of the agents who have left
        self.sums, self.own = np.zeros(arms), np.full(arms, 0.5)
        self.moved = np.zeros((1, arms))
        """How far the means sent are from a half: a row for each rank, or their total."""
        self._step, self._slack_of_leavers = 1.0, 0.0

    def expect(self, pulls: int, radius: float) -> None:
        super().expect(pulls, radius)
        self._step = min(max(radius / STEPS_PER_RADIUS, 1 / self.pulls), 1)
        self.width = math.ceil(2 / self._step).bit_length() + 1

    def report(self, rewards: Floats, rng: np.random.Generator) -> Ints:
        self.sums += rewards
        steps = np.rint((self.sums / self.pulls - self.own) / self._step).astype(np.int64)
        self.own += self._step * steps
        return steps

    def absorb(self, reports: Ints, players: int) -> Floats:
        self.moved = self.moved + self._step * np.atleast_2d(reports)
        self.slack = self._slack_of_leavers + players * self.pulls * self._step / 2
        return self.pooled + self.pulls * (players / 2 + self.moved.sum(axis=0))

    def part_with(self, ranks: Sequence[int], stayers: Sequence[int]) -> None:
        if len(self.moved) != len(ranks) + len(stayers):
            raise ValueError(DIFFERENCES_NEED_ROWS)
        self.pooled += self.pulls * (0.5 + self.moved.take(ranks, 0)).sum(axis=0)
        self._slack_of_leavers += len(ranks) * self.pulls * self._step / 2
        self.moved = self.moved.take(stayers, 0)

    def narrow(self, arms: NDArray[np.bool_], players: int) -> None:
        super().narrow(arms, players)
        self.sums, self.own, self.moved = self.sums[arms], self.own[arms], self.moved[:, arms]
