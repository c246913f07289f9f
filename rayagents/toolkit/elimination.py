"""The loop of SIC-MMAB: explore, pool, accept and reject arms, commit.

Every protocol of the family is this loop under its own `Rules`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from rayagents.plan import Floats, Ints
from rayagents.toolkit.coding import column_sums
from rayagents.toolkit.definition import Steps
from rayagents.toolkit.initialisation import chair_rounds, initialise
from rayagents.toolkit.pools import Judge, Pool, all_reduce, through_leader
from rayagents.toolkit.schedules import Schedule, doubling_phases
from rayagents.toolkit.story import note
from rayagents.toolkit.tallies import (
    DIFFERENCES_NEED_ROWS,
    NEEDS_ROWS,
    Changes,
    Differences,
    RunningSums,
    Tally,
)
from rayagents.toolkit.team import Team, commit, explore, explore_and_share, give_up, rotate
from rayagents.toolkit.varying import agree_on_width, unsigned

UNDECIDED, ACCEPT, REJECT = 0, 1, 2
MIN_RADIUS = 1e-15
"""So that an arm never beats its equal."""
GOLDEN = 0.618
"""Steps of this share of a circle spread out evenly, however many there are."""
JUDGE_LEFT = (
    "with this pool only some agents hold the pooled sums, so they must be the last to leave: "
    "use leave=highest_ranks_leave, or a pool in which everyone judges"
)


type Leave = Callable[[Team, int], tuple[int | None, int]]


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
    schedule: Schedule = doubling_phases
    share: bool = False
    """Nobody leaves: all take turns on the accepted arms, and so have the same regret."""

    @property
    def is_predictable(self) -> bool:
        """Whether its phases and their messages have the lengths that our theory takes."""
        usual = self.schedule is doubling_phases and self.tally is not Differences
        return usual and not self.share

    def __post_init__(self) -> None:
        totals_only = self.pool in (through_leader, all_reduce)
        if self.tally is RunningSums and totals_only:
            raise ValueError(NEEDS_ROWS)
        if self.pool is through_leader and self.leave is lowest_ranks_leave and not self.share:
            raise ValueError(JUDGE_LEFT)
        if self.tally is Differences and totals_only and not self.share:
            raise ValueError(DIFFERENCES_NEED_ROWS)


def eliminate(arms: int, horizon: int, rng: np.random.Generator, rules: Rules) -> Steps[None]:
    chair, team = yield from initialise(arms, rules.chair_rounds(arms, horizon), rng)
    team.phase = rules.first_phase(team.players)
    evidence = _Evidence(rules, arms, horizon)
    pool = partial(_pool_signed, rules.pool) if evidence.tally.is_signed else rules.pool
    shared = team.arms[:0]  # the accepted arms that nobody has left with

    while (talkers := _talkers(team, shared) if rules.share else team).is_possible:
        if rules.share and len(talkers.arms) == team.players:  # there is nothing left to learn
            yield rotate(talkers.arms, team.rank)
        pulls = rules.schedule(team, evidence.pulls, evidence.radius)
        if not isinstance(pulls, int) or pulls < 1:
            raise ValueError(f"a phase needs a whole number of pulls, at least 1, not {pulls}")
        places = team.players - len(shared)
        if len(shared):
            laps = -(-pulls // places)
            pulls, rewards = laps * places, (yield from explore_and_share(team, shared, laps))
        else:
            rewards = yield from explore(team, pulls)

        numbers = evidence.report(rewards, pulls, team.players, rng)
        judge = partial(evidence.judge, team.players, places)
        if team.players == 1:
            verdict = judge(numbers)
        else:
            verdict = yield from pool(talkers, numbers, evidence.tally.width, judge)

        if np.count_nonzero(verdict):
            accepted, undecided = team.arms[verdict == ACCEPT], verdict == UNDECIDED
            note("accepts arms {} and rejects {}", accepted, team.arms[verdict == REJECT])
            rank, players = team.rank, team.players
            if rules.share:
                shared = np.concatenate((shared, accepted))
                if len(shared) >= players:
                    yield rotate(shared[:players], rank)
            elif len(accepted):
                place, rank = rules.leave(team, len(accepted))
                view = players, team.arms.tobytes(), team.phase
                evidence.tally.part_with(*_fates(rules.leave, len(accepted), *view))
                if place is not None:
                    evidence.tally.end_phase()
                    yield commit(accepted[place])
                players -= len(accepted)
            team = Team(rank, players, team.arms[undecided], team.phase)
            evidence.tally.narrow(undecided, players)
        evidence.tally.end_phase()
        team.phase += 1

    yield give_up(team, chair)


class _Evidence:
    """What an agent has of the team's pulls, and the verdict that it gives."""

    def __init__(self, rules: Rules, arms: int, horizon: int):
        self.tally, self.pulls = rules.tally(arms), 0
        self.radius: Callable[[int], float] = lambda pulls: rules.radius(pulls, horizon)
        self._unjudged_phases, self._nobody_leaves = 0, rules.share

    def report(self, rewards: Floats, pulls: int, players: int, rng: np.random.Generator) -> Ints:
        self.pulls += players * pulls
        self._radius, self._unjudged_phases = self.radius(self.pulls), self._unjudged_phases + 1
        self.tally.expect(pulls, self._radius)
        return self.tally.report(rewards, rng)

    def judge(self, players: int, places: int, reports: Ints) -> Ints:
        if self._unjudged_phases > 1:
            raise ValueError(JUDGE_LEFT)
        self._unjudged_phases = 0
        if self._nobody_leaves and reports.ndim > 1 and self.tally.is_signed:
            reports = column_sums(reports)  # or each agent would keep a row for every other
        means = self.tally.absorb(reports, players) / float(self.pulls)
        return decide(means, self._radius + self.tally.slack / self.pulls, places)


def _talkers(team: Team, shared: Ints) -> Team:
    """Agents who share rest on the accepted arms too, and take turns at the best of their homes."""
    arms = np.concatenate((shared, team.arms))
    homes, others = arms[: team.players], arms[team.players :]
    first = -round(GOLDEN * team.phase * team.players) % max(len(homes), 1)
    arms = np.concatenate((homes[first:], homes[:first], others))
    return Team(team.rank, team.players, arms, team.phase)


def _pool_signed(pool: Pool, team: Team, numbers: Ints, widest: int, judge: Judge) -> Steps[Ints]:
    width = yield from agree_on_width(team, unsigned(numbers), widest)
    width = max(width, 1)
    offset = 1 << (width - 1)  # pools add numbers up, which an offset survives

    def judge_signed(reports: Ints) -> Ints:
        return judge(reports - offset * (team.players if reports.ndim == 1 else 1))

    return (yield from pool(team, numbers + offset, width, judge_signed))


@lru_cache(maxsize=64)
def _fates(
    leave: Leave, accepted: int, players: int, arms: bytes, phase: int
) -> tuple[list[int], list[int]]:
    """The ranks that leave, and the others in their new order. Every agent works out the same."""
    active, leavers, stayers = np.frombuffer(arms, np.int64), [], []
    for rank in range(players):
        place, new_rank = leave(Team(rank, players, active, phase), accepted)
        if place is None:
            stayers.append((new_rank, rank))
        else:
            leavers.append((place, rank))
    for fates, count in ((leavers, accepted), (stayers, players - accepted)):
        fates.sort()
        if [number for number, _ in fates] != list(range(count)) and accepted <= players:
            raise ValueError("leave must give each accepted arm to one agent, and rank the rest")
    return [rank for _, rank in leavers], [rank for _, rank in stayers]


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
