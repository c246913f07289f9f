"""Signed numbers, and messages whose length follows their size."""

import numpy as np

from rayagents.plan import Bits, Ints, Plan, Stage, hold
from rayagents.toolkit.definition import Steps
from rayagents.toolkit.messages import swap
from rayagents.toolkit.pools import tournament
from rayagents.toolkit.team import Team

MAX_DIGITS = 64
"""More, only if nobody was sending."""


def unsigned[Numbers: (int, Ints)](numbers: Numbers) -> Numbers:
    """0, −1, 1, −2, 2, … as 0, 1, 2, 3, 4, …, so that small numbers of either sign stay short."""
    return abs(2 * numbers) - (numbers < 0)


def signed[Numbers: (int, Ints)](numbers: Numbers) -> Numbers:
    """The reverse of `unsigned`."""
    return (numbers >> 1) ^ -(numbers & 1)


def number_bits(number: int, width: int) -> Bits:
    """`encode`, for one number."""
    if number >> width:
        raise ValueError(f"{number} does not fit {width} bits")
    return np.array([number >> place & 1 for place in range(width)], np.uint8)


def hear_number(arm: int, width: int) -> Steps[int]:
    """Sit on an arm, and read a number of so many bits from its collisions."""
    if not width:
        return 0
    feedback = yield Plan(Stage.COMM, hold(arm, width, listen=True))
    return int.from_bytes(feedback.packed_collisions()[0], "little")


def varying_bits(number: int) -> Bits:
    """A signed number that says its own length, in Elias's gamma code: d zeros, a one, d digits."""
    code = unsigned(number) + 1
    digits = code.bit_length() - 1
    return number_bits((2 * (code - (1 << digits)) + 1) << digits, 2 * digits + 1)


def hear_varying(arm: int) -> Steps[int]:
    """Sit on an arm, and read the number that someone sends there as `varying_bits`."""
    zeros = (yield Plan(Stage.COMM, hold(arm), until_collision=True)).rounds - 1
    digits = min(zeros, MAX_DIGITS)
    return signed((1 << digits) + (yield from hear_number(arm, digits)) - 1)


def agree_on_width(team: Team, numbers: Ints, widest: int) -> Steps[int]:
    """The fewest bits that fit every agent's numbers, given that `widest` bits always do."""
    needed = int(numbers.max()).bit_length()
    partners = tournament(team.rank, team.players)
    others = yield from swap(team, partners, np.array([needed]), widest.bit_length())
    return min(max(needed, int(others.max())), widest)  # more, only if agents are out of step
