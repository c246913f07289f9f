"""SIC-MMAB with every agent talking at once."""

from functools import lru_cache

import numpy as np

from rayagents.plan import Ints
from rayagents.protocols.definition import Steps, protocol
from rayagents.protocols.elimination import Judge, Rules, eliminate
from rayagents.protocols.messages import swap
from rayagents.protocols.tallies import column_sums
from rayagents.protocols.team import Team


def all_reduce(team: Team, numbers: Ints, width: int, judge: Judge) -> Steps[Ints]:
    """Each agent adds up the team's numbers for its own share of the arms, then hands them out."""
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


RULES = Rules(all_reduce, all_reduce_rounds)


@protocol(source="This project, after SIC-MMAB", bounded_rewards=True, theory=RULES)
def sic_allreduce(arms: int, horizon: int, rng: np.random.Generator) -> Steps[None]:
    """Disjoint pairs swap numbers both ways at once, in an all-reduce: cost barely grows with M.

    With one seed it takes the same decisions as sic-mmab.
    """
    return eliminate(arms, horizon, rng, RULES)
