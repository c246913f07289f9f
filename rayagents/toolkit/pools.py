"""Ways for a team to pool its numbers, and how many rounds each takes."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from rayagents.plan import Ints
from rayagents.toolkit.coding import column_sums
from rayagents.toolkit.definition import Steps
from rayagents.toolkit.messages import all_to_all, announce, gather, swap
from rayagents.toolkit.team import Team

VERDICT_BITS = 2

type Judge = Callable[[Ints], Ints]
"""Given the team's reports (their total, or a row for each rank), the verdict on each arm."""

type Pool = Callable[[Team, Ints, int, Judge], Steps[Ints]]
"""`pool(team, numbers, width, judge)` brings every agent to the verdict on all their numbers."""


def all_pairs(team: Team, numbers: Ints, width: int, judge: Judge) -> Steps[Ints]:
    """Every agent tells every other its numbers, and each judges for itself."""
    return judge((yield from all_to_all(team, numbers, width)))


def all_pairs_rounds(players: int, arms: int, width: int) -> int:
    return players * (players - 1) * arms * width


def through_leader(team: Team, numbers: Ints, width: int, judge: Judge) -> Steps[Ints]:
    """Only rank 0 ever holds the pooled sums, so it must be the last to leave."""
    others = yield from gather(team, numbers, width)
    verdict = None if others is None else judge(numbers + column_sums(others))
    return (yield from announce(team, verdict, len(numbers), VERDICT_BITS))


def leader_rounds(players: int, arms: int, width: int) -> int:
    return (players - 1) * arms * (width + VERDICT_BITS)


def all_reduce(team: Team, numbers: Ints, width: int, judge: Judge) -> Steps[Ints]:
    """Each agent adds up the team's numbers for its own share of the arms, then hands them out."""
    if team.players == 1:
        return judge(numbers)
    partners = tournament(team.rank, team.players)
    shares = np.zeros((team.players, _share(team.players, len(numbers))), np.int64)
    flat = shares.reshape(-1)[: len(numbers)]
    flat[:] = numbers

    parts = yield from swap(team, partners, shares.take(partners, 0), width)
    # With an odd team, the turn sat out has already handed the agent its own part.
    total = column_sums(parts) + (0 if team.players % 2 else shares[team.rank])

    shares[team.rank] = total
    shares[partners] = yield from swap(team, partners, total, _total_width(team.players, width))
    return judge(flat)


@lru_cache(maxsize=4096)
def tournament(rank: int, players: int) -> Ints:
    """An agent's partner in each turn of a round robin.

    With n agents, n odd, i meets t − i (mod n) in turn t, and one of them meets itself. With one
    agent more, the last takes that one.
    """
    circle = players - 1 + players % 2
    turns = np.arange(circle)
    partners = turns * ((circle + 1) // 2) % circle if rank == circle else (turns - rank) % circle
    if players % 2 == 0:
        partners[partners == rank] = circle
    partners.flags.writeable = False  # every caller gets this very array
    return partners


def _share(players: int, arms: int) -> int:
    return -(-arms // players)


def _total_width(players: int, width: int) -> int:
    return width + (players - 1).bit_length()


def all_reduce_rounds(players: int, arms: int, width: int) -> int:
    turns = len(tournament(0, players))
    return turns * _share(players, arms) * (width + _total_width(players, width))
