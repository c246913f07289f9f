"""The loop of SIC-MMAB: explore, pool, accept and reject arms, commit.

Every protocol of the family is this loop under its own `Rules`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from rayagents.plan import Floats, Ints
from rayagents.toolkit.definition import Steps
from rayagents.toolkit.initialisation import chair_rounds, initialise
from rayagents.toolkit.pools import Pool
from rayagents.toolkit.story import note
from rayagents.toolkit.tallies import Changes, Tally
from rayagents.toolkit.team import Team, commit, explore, give_up

UNDECIDED, ACCEPT, REJECT = 0, 1, 2


def paper_radius(pulls: int, horizon: int) -> float:
    """B = 3 √(ln T / 2s)."""
    return 3 * math.sqrt(math.log(horizon) / (2 * pulls))


def highest_ranks_leave(team: Team, accepted: int) -> tuple[int | None, int]:
    """Which accepted arm this agent takes, if any, and its rank if it stays."""
    place = team.players - 1 - team.rank
    return (place if place < accepted else None), team.rank


def lowest_ranks_leave(team: Team, accepted: int) -> tuple[int | None, int]:
    return (team.rank if team.rank < accepted else None), team.rank - accepted


@dataclass(frozen=True)
class Rules:
    """The choices that tell one elimination protocol from another. The defaults are the paper's."""

    pool: Pool
    pool_rounds: Callable[[int, int, int], int] | None = None
    """How long `pool` takes, by players, arms and width. Only predictions use it."""
    tally: Callable[[int], Tally] = Changes
    radius: Callable[[int, int], float] = paper_radius
    """Of the confidence interval, by pooled pulls and horizon."""
    chair_rounds: Callable[[int, int], int] = chair_rounds
    first_phase: Callable[[int], int] = lambda players: 1
    leave: Callable[[Team, int], tuple[int | None, int]] = highest_ranks_leave


def eliminate(arms: int, horizon: int, rng: np.random.Generator, rules: Rules) -> Steps[None]:
    chair, team = yield from initialise(arms, rules.chair_rounds(arms, horizon), rng)
    team.phase = rules.first_phase(team.players)
    tally, pulls = rules.tally(arms), 0

    while team.is_possible:
        rewards = yield from explore(team, 2**team.phase)
        numbers = tally.report(rewards, rng)

        pulls += team.players * 2**team.phase
        judge = partial(_judge, tally, team.players, pulls, rules.radius(pulls, horizon))
        if team.players == 1:
            verdict = judge(numbers)
        else:
            verdict = yield from rules.pool(team, numbers, team.phase + 1, judge)

        if np.count_nonzero(verdict):
            accepted, undecided = team.arms[verdict == ACCEPT], verdict == UNDECIDED
            note("accepts arms {} and rejects {}", accepted, team.arms[verdict == REJECT])
            place, rank = rules.leave(team, len(accepted))
            if place is not None:
                yield commit(accepted[place])
            team = Team(rank, team.players - len(accepted), team.arms[undecided], team.phase)
            tally.narrow(undecided, team.players)
        tally.end_phase()
        team.phase += 1

    yield give_up(team, chair)


def _judge(tally: Tally, players: int, pulls: int, radius: float, reports: Ints) -> Ints:
    return decide(tally.absorb(reports, players) / float(pulls), radius, players)


def decide(means: Floats, radius: float, players: int) -> Ints:
    """Arm a beats arm b if mean_a − B ≥ mean_b + B.

    Reject an arm that M_p arms beat, which is to say that the M_p-th best beats it. Accept one
    that beats K_p − M_p arms, which is to say that it beats the next best.
    """
    if len(means) == players:
        return np.full(players, ACCEPT)
    ordered = means.copy()
    ordered.sort()
    last_in, first_out = ordered.item(-players), ordered.item(-players - 1)
    verdict = np.zeros(len(means), np.int64)
    if last_in - radius >= ordered.item(0) + radius:
        verdict[last_in - radius >= means + radius] = REJECT
    if ordered.item(-1) - radius >= first_out + radius:
        verdict[means - radius >= first_out + radius] = ACCEPT
    return verdict
