"""The loop of SIC-MMAB: explore, pool, accept and reject arms, commit.

Every protocol of the family is this loop under its own `Rules`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import TypeAlias

import numpy as np

from rayagents.plan import Floats, Ints
from rayagents.toolkit.definition import Steps
from rayagents.toolkit.initialisation import chair_rounds, initialise
from rayagents.toolkit.pools import Pool, all_reduce, through_leader
from rayagents.toolkit.story import note
from rayagents.toolkit.tallies import NEEDS_ROWS, Changes, RunningSums, Tally
from rayagents.toolkit.team import Team, commit, explore, give_up

UNDECIDED, ACCEPT, REJECT = 0, 1, 2
MIN_RADIUS = 1e-15
"""So that an arm never beats its equal."""
JUDGE_LEFT = (
    "with this pool only some agents hold the pooled sums, so they must be the last to leave: "
    "use leave=highest_ranks_leave, or a pool in which everyone judges"
)


Leave: TypeAlias = Callable[[Team, int], tuple[int | None, int]]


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
    leave: Leave = highest_ranks_leave

    def __post_init__(self) -> None:
        if self.tally is RunningSums and self.pool in (through_leader, all_reduce):
            raise ValueError(NEEDS_ROWS)
        if self.pool is through_leader and self.leave is lowest_ranks_leave:
            raise ValueError(JUDGE_LEFT)


def eliminate(arms: int, horizon: int, rng: np.random.Generator, rules: Rules) -> Steps[None]:
    chair, team = yield from initialise(arms, rules.chair_rounds(arms, horizon), rng)
    team.phase = rules.first_phase(team.players)
    if team.phase < 1:
        raise ValueError(f"first_phase must give at least 1, not {team.phase}")
    tally, pulls, judged = rules.tally(arms), 0, 0

    def judge(pulls_before: int, reports: Ints) -> Ints:
        nonlocal judged
        if judged != pulls_before:  # it was not shown the reports of some phase
            raise ValueError(JUDGE_LEFT)
        judged = pulls
        means = tally.absorb(reports, team.players) / float(pulls)
        return decide(means, rules.radius(pulls, horizon), team.players)

    while team.is_possible:
        rewards = yield from explore(team, 2**team.phase)
        numbers = tally.report(rewards, rng)

        judge_phase = partial(judge, pulls)
        pulls += team.players * 2**team.phase
        if team.players == 1:
            verdict = judge_phase(numbers)
        else:
            verdict = yield from rules.pool(team, numbers, team.phase + 1, judge_phase)

        if np.count_nonzero(verdict):
            accepted, undecided = team.arms[verdict == ACCEPT], verdict == UNDECIDED
            note("accepts arms {} and rejects {}", accepted, team.arms[verdict == REJECT])
            place, rank = rules.leave(team, len(accepted))
            if len(accepted):
                view = team.players, team.arms.tobytes(), team.phase
                tally.part_with(_leavers(rules.leave, len(accepted), *view))
            if place is not None:
                yield commit(accepted[place])
            team = Team(rank, team.players - len(accepted), team.arms[undecided], team.phase)
            tally.narrow(undecided, team.players)
        tally.end_phase()
        team.phase += 1

    yield give_up(team, chair)


@lru_cache(maxsize=64)
def _leavers(leave: Leave, accepted: int, players: int, arms: bytes, phase: int) -> list[int]:
    """The ranks that leave. Every agent works out the same list, so it is remembered."""
    active = np.frombuffer(arms, np.int64)
    fates = [leave(Team(rank, players, active, phase), accepted) for rank in range(players)]
    places = sorted(place for place, _ in fates if place is not None)
    ranks = sorted(rank for place, rank in fates if place is None)
    if places != list(range(accepted)) or ranks != list(range(players - accepted)):
        raise ValueError("leave must give each accepted arm to one agent, and rank the rest from 0")
    return [rank for rank, (place, _) in enumerate(fates) if place is not None]


def decide(means: Floats, radius: float, players: int) -> Ints:
    """Arm a beats arm b if mean_a − B ≥ mean_b + B.

    Reject an arm that M_p arms beat, which is to say that the M_p-th best beats it. Accept one
    that beats K_p − M_p arms, which is to say that it beats the next best.
    """
    if len(means) == players:
        return np.full(players, ACCEPT)
    radius, ordered = max(radius, MIN_RADIUS), means.copy()
    ordered.sort()
    last_in, first_out = ordered.item(-players), ordered.item(-players - 1)
    verdict = np.zeros(len(means), np.int64)
    if last_in - radius >= ordered.item(0) + radius:
        verdict[last_in - radius >= means + radius] = REJECT
    if ordered.item(-1) - radius >= first_out + radius:
        verdict[means - radius >= first_out + radius] = ACCEPT
    return verdict
