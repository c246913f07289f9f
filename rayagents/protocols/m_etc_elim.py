"""M-ETC-Elim: explore a list of matchings, and drop the pairs that no heavy matching can hold."""

import math

import numpy as np
from numpy.typing import NDArray

from rayagents.plan import Floats, Ints, Stage, hop
from rayagents.toolkit.definition import Steps, protocol
from rayagents.toolkit.matching import form_team, heaviest_matching
from rayagents.toolkit.messages import gather, scatter
from rayagents.toolkit.story import note
from rayagents.toolkit.team import Team, commit, give_up

FIRST_PHASE = 5
DEAD = -1e6
"""The weight of a pair that no matching may hold."""
FORCED = 5e5
"""So much more weight puts a pair in the heaviest matching, unless that takes a dead one."""


@protocol(
    source="Boursier, Kaufmann, Mehrabian and Perchet, AISTATS 2020",
    bounded_rewards=True,
    senses_collisions=True,
    equal_means=False,
    pool_rounds=lambda players, arms, width: 10 * players**2 * arms * width,
)
def m_etc_elim(arms: int, horizon: int, rng: np.random.Generator) -> Steps[None]:
    """In each phase the followers report to a leader, who deals out the next list of matchings.

    It follows the version in BEACON's code, but is told T, and counts its bits with log₂. With tied
    optima it never commits.
    """
    chair, team = yield from form_team(arms, rng)
    if not team.is_possible:
        yield give_up(team, chair)
    rank, players, leads = team.rank, team.players, team.rank == 0
    arm_bits, count_bits = (arms - 1).bit_length(), (players * arms - 1).bit_length()
    matchings = (np.arange(arms)[:, None] + np.arange(players)) % arms  # only the leader keeps them
    own_arms, sums, pulls = matchings[:, rank], np.zeros(arms), np.zeros(arms)
    estimates, alive = np.zeros((players, arms)), np.ones((players, arms), bool)
    team.phase, laps = FIRST_PHASE, 0

    while True:
        tour = hop(own_arms, len(own_arms) * 2**team.phase)
        sums += (yield team.plan(Stage.EXPLORE, tour, rewards=True)).rewards
        pulls += 2**team.phase * np.bincount(own_arms, minlength=arms)
        laps += 2**team.phase
        precision = math.sqrt(math.log(max(players**2 * arms * horizon, 2)) / (2 * laps))
        width = max(1, math.ceil(math.log2(10 / precision)))

        means = sums[own_arms] / pulls[own_arms]
        numbers = np.minimum((means * 2**width).astype(np.int64), 2**width - 1)
        reports = yield from gather(team, numbers, width)
        if reports is not None:
            estimates[0, own_arms] = means
            estimates[np.arange(1, players)[:, None], matchings[:, 1:].T] = reports / 2**width
            matchings = _next_matchings(estimates, alive, 2.2 * players * precision)
            note("keeps {} matchings, the heaviest being {}", len(matchings), matchings[0])

        # Three passes: the new homes, the length of the list, and each follower's arms in it.
        if leads:
            homes = np.column_stack((np.full(players, matchings[0, 0]), matchings[0]))
            yield from scatter(team, homes[1:], 2, arm_bits)
            team = _with_homes(team, dict(enumerate(matchings[0].tolist())))
            yield from scatter(team, np.full((players - 1, 1), len(matchings)), 1, count_bits)
            yield from scatter(team, matchings[:, 1:].T, len(matchings), arm_bits)
            own_arms = matchings[:, 0]
        else:
            leaders_home, home = (yield from _hear(team, 2, arm_bits)) % arms
            team = _with_homes(team, {0: leaders_home, rank: home})
            (count,) = (yield from _hear(team, 1, count_bits)).tolist()
            own_arms = (yield from _hear(team, max(count, 1), arm_bits)) % arms
        if len(own_arms) == 1:
            yield commit(own_arms[0])
        team.phase += 1


def _hear(team: Team, count: int, width: int) -> Steps[Ints]:
    numbers = yield from scatter(team, None, count, width)
    assert numbers is not None
    return numbers


def _with_homes(team: Team, homes: dict[int, int]) -> Team:
    """A follower knows only its own and the leader's."""
    arms = team.arms.copy()
    arms[list(homes)] = list(homes.values())
    return Team(team.rank, team.players, arms, team.phase)


def _next_matchings(estimates: Floats, alive: NDArray[np.bool_], margin: float) -> Ints:
    """The heaviest first, and enough others to hold every pair that stays `alive`."""
    agents, weights = np.arange(len(alive)), np.where(alive, estimates, DEAD)
    matchings = [best := heaviest_matching(weights)]
    least, held = weights[agents, best].sum() - margin, np.zeros_like(alive)
    held[agents, best] = True
    row_starts = agents * alive.shape[1]  # flat indices are several times as quick
    for agent, arm in np.argwhere(alive).tolist():
        if held[agent, arm]:  # by a matching that is heavy enough
            continue
        weights[agent, arm] += FORCED
        matching = heaviest_matching(weights)
        weights[agent, arm] = estimates[agent, arm]
        if matching[agent] != arm or weights.take(row_starts + matching).sum() < least:
            alive[agent, arm] = False
        else:
            matchings.append(matching)
            held.put(row_starts + matching, True)
    return np.array(matchings)
