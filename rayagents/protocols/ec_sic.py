"""EC-SIC: SIC-MMAB without collision sensing. A bit is held until a run of zeros can be trusted."""

import math
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from rayagents.plan import Ints, Moves, Plan, Stage, dwell, hold
from rayagents.toolkit.coding import encode
from rayagents.toolkit.definition import Steps, protocol
from rayagents.toolkit.elimination import ACCEPT, REJECT, decide, highest_ranks_leave
from rayagents.toolkit.initialisation import musical_chairs
from rayagents.toolkit.messages import in_my_turn
from rayagents.toolkit.story import note
from rayagents.toolkit.team import Team, commit, explore, give_up

FIRST_PHASE = 5


def _check(min_mean: float, gap: float, count: str) -> None:
    if not (1e-6 <= min_mean <= 1 and 1e-9 <= gap <= 1):
        raise ValueError("min_mean must be from 1e-6 to 1, and gap from 1e-9 to 1")


@protocol(
    source="Shi, Xiong, Shen and Yang, AISTATS 2020",
    bounded_rewards=True,
    spare_arm=True,
    senses_collisions=False,
    also_assumes="is told bounds on the least mean and the gap",
    check_options=_check,
    pool_rounds=lambda players, arms, width, **options: 500 * players * arms * width,
)
def ec_sic(
    arms: int,
    horizon: int,
    rng: np.random.Generator,
    min_mean: float = 0.1,
    gap: float = 0.1,
    count: Literal["pooled", "own"] = "pooled",
) -> Steps[None]:
    """Followers report to a leader in repeated bits, where a block with no reward is a 1.

    It follows Trinh's version, whose radius counts one agent's pulls (count=own), and plays on
    after a misread word. min_mean and gap are lower bounds on every mean and on the gap below the
    M-th.
    """
    log_horizon = math.log(max(horizon, 2))
    sure_pulls = math.ceil(log_horizon / min_mean)  # alone, so many bring a reward
    chair = yield from musical_chairs(arms, arms * sure_pulls, rng, sensing=False)
    team = yield from _count(chair, arms, sure_pulls)
    width = math.ceil(max(math.log2(8 / gap), math.log2(arms + 1)))
    channel = Channel(width, math.ceil((math.log(width) + log_horizon) / min_mean))
    sums, pulls = np.zeros(arms), 0

    while team.is_possible:
        more = 2**team.phase * math.ceil(log_horizon)
        sums[team.arms] += yield from explore(team, more)
        pulls += more
        means = sums[team.arms] / pulls
        if team.rank == 0:
            words = yield from channel.hear(team, (team.players - 1) * len(means))
            theirs = (words.reshape(-1, len(means)) + 1) / (2**width + 1)
            counted = pulls * (team.players if count == "pooled" else 1)
            radius = math.sqrt(2 * log_horizon / counted) + gap / 8
            verdict = decide((means + theirs.sum(axis=0)) / team.players, radius, team.players)
            is_rejected, is_accepted = verdict == REJECT, verdict == ACCEPT
            rejected, accepted = team.arms[is_rejected], team.arms[is_accepted]
            yield from channel.tell_all(team, np.array([len(rejected), len(accepted)]))
            yield from channel.tell_all(team, np.concatenate((rejected, accepted)))
        else:
            words = np.rint(means * (2**width + 1) - 1).clip(0, 2**width - 1).astype(np.int64)
            yield from channel.report(team, words)
            counts = (yield from channel.hear_in_turn(team, 2)).clip(0, len(means))
            named = yield from channel.hear_in_turn(team, int(counts.sum()))
            is_rejected = _are_named(team.arms, named[: counts[0]])
            is_accepted = _are_named(team.arms, named[counts[0] :])
            rejected, accepted = team.arms[is_rejected], team.arms[is_accepted]

        if len(accepted) or len(rejected):
            note("accepts arms {} and rejects {}", accepted, rejected)
        place, rank = highest_ranks_leave(team, len(accepted))
        if place is not None:
            yield commit(accepted[place])
        undecided = team.arms[~(is_accepted | is_rejected)]
        team = Team(rank, team.players - len(accepted), undecided, team.phase + 1)

    yield give_up(team, chair)


def _are_named(arms: Ints, named: Ints) -> NDArray[np.bool_]:
    """A misread word may name an arm that is not among them."""
    names = set(named.tolist())
    return np.array([arm in names for arm in arms.tolist()])


def _count(chair: int, arms: int, block: int) -> Steps[Team]:
    """Estimate_M in blocks, where one with no reward is a meeting."""
    wait = 2 * chair
    route = (chair + np.maximum(np.arange(2 * arms) - wait + 1, 0)) % arms
    met = (yield Plan(Stage.INIT, dwell(route, block), rewards=True, block=block)).rewards <= 0
    rank, players = int(met[:wait].sum()), 1 + int(met.sum())
    note("counts {} agents, and has rank {}", players, rank)
    return Team(rank, players, np.arange(arms), FIRST_PHASE)


class Channel:
    """Words of `width` bits between the leader and its followers, each bit held for `block`
    rounds."""

    def __init__(self, width: int, block: int):
        self._width, self._block = width, block

    def report(self, team: Team, words: Ints) -> Steps[None]:
        note("sends {}", words)
        speech = self._speech(team.home, team.arms[:1], words)
        yield team.plan(Stage.COMM, in_my_turn(team, speech))

    def tell_all(self, team: Team, words: Ints) -> Steps[None]:
        if len(words) and team.players > 1:
            note("sends {}", words)
            yield team.plan(Stage.COMM, self._speech(team.home, team.arms[1 : team.players], words))

    def hear_in_turn(self, team: Team, count: int) -> Steps[Ints]:
        yield from self._wait(team, (team.rank - 1) * count)
        words = yield from self.hear(team, count)
        yield from self._wait(team, (team.players - 1 - team.rank) * count)
        return words

    def hear(self, team: Team, count: int) -> Steps[Ints]:
        if not count:
            return np.zeros(0, np.int64)
        listening = hold(team.home, count * self._width * self._block)
        plan = replace(team.plan(Stage.COMM, listening, rewards=True), block=self._block)
        bits = (yield plan).rewards <= 0
        words = bits.reshape(count, self._width) @ (1 << np.arange(self._width))
        note("hears {}", words)
        return words

    def _wait(self, team: Team, words: int) -> Steps[None]:
        if words:
            yield team.plan(Stage.COMM, hold(team.home, words * self._width * self._block))

    def _speech(self, home: int, receivers: Ints, words: Ints) -> Moves:
        route = np.where(encode(words, self._width), receivers[:, None], home)
        return dwell(route.ravel(), self._block, sends=True)
