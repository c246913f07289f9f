"""Dispatch: each arm is sampled by one agent at a time, so that nothing needs pooling.

Followers sit on an arm until the leader knocks, and every round that they wait is a sample. The
leader hears a follower's mean, and tells it to stay or where to go. It explores doubtful arms
itself, which costs no talk at all.

Means are handled as angles, arcsin √mean, whose standard error is 1 / 2√n at any mean.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rayagents.plan import Floats, Plan, Stage, hold, hop, signal
from rayagents.toolkit.definition import Steps, protocol
from rayagents.toolkit.indices import kl_upper_bound
from rayagents.toolkit.initialisation import take_chair
from rayagents.toolkit.metrics import record
from rayagents.toolkit.story import note
from rayagents.toolkit.varying import hear_number, hear_varying, number_bits, varying_bits

# These were tuned on other games than those that the docs report.
DISCOUNT, MIN_BUDGET = 8, 0.5
"""An arm with n pulls has the budget ln(T / 8n), and at least a half."""
FOLLOWERS_OPTIMISM = 0.5
"""The share of that budget by which a follower is moved. The rest of the doubt is the leader's."""
FOLLOWER_WAIT, LEADER_WAIT = (64, 1.0), (4, 0.15)
"""Between looks at an arm in doubt: so many pulls, and this share of those that it has had."""
MAX_GROWTH = 1024
REPORT_STEP = 1.5
"""In standard errors."""


@protocol(
    source="This project",
    bounded_rewards=True,
    senses_collisions=True,
    commits=False,
    plans=lambda players, arms, horizon: (2 * players + arms / 2) * math.log(horizon + 1),
)
def dispatch(arms: int, horizon: int, rng: np.random.Generator) -> Steps[None]:
    """A leader runs kl-UCB for the whole team, and knocks on a follower's arm to hear from it."""
    chair = yield from take_chair(arms, rng)

    # The lowest chair is the first to have waited its number of rounds with no knock. Its agent
    # leads, and sweeps the arms above its own, reaching each in the last round of that one's wait.
    if chair:
        wait = yield Plan(Stage.INIT, hold(chair, chair), rewards=True, until_collision=True)
        if wait.stopped:
            yield from _follow(Stay(chair, chair - 1, wait.rewards.item(chair)), arms)
    followers, now = {}, chair
    if above := list(range(chair + 1, arms)):
        sweep = yield Plan(Stage.INIT, hop(above, len(above), listen=True))
        found = [arm for arm, hit in zip(above, sweep.collisions, strict=True) if hit]
        followers, now = {arm: Stay(arm) for arm in found}, arms - 1
    note("leads, with followers on arms {}", list(followers))
    if len(followers) + 1 == arms:
        yield Plan(Stage.EXPLOIT, hold(chair))
    yield from _lead(Leader(arms, horizon, followers), followers, now)


@dataclass
class Stay:
    """A follower's time on one arm. It and the leader each keep a copy, and change them alike."""

    arm: int
    pulls: int = 0
    rewards: float = 0.0
    """Their sum: exact for the follower, and as last reported for the leader."""
    angle: float = math.pi / 4
    """As last reported, on this arm or the one before."""
    spare: int = 0
    """The unoccupied arm to which the follower steps aside to send a 0. No follower starts on
    arm 0, as the lowest chair leads."""

    @property
    def mean(self) -> float:
        return self.rewards / max(self.pulls, 1)

    def steps_to_report(self) -> int:
        return round((_angle(self.mean) - self.angle) / self._step)

    def take_report(self, steps: int) -> None:
        self.angle = min(max(self.angle + steps * self._step, 0), math.pi / 2)

    def sent_to(self, arm: int) -> Stay:
        return self if arm == self.arm else Stay(arm, angle=self.angle, spare=self.arm)

    @property
    def _step(self) -> float:
        return REPORT_STEP / (2 * math.sqrt(max(self.pulls, 1)))


def _follow(stay: Stay, arms: int) -> Steps[None]:
    """Arms are taken modulo K, for games in which others come and go and garble the orders."""
    arm_bits = (arms - 1).bit_length()
    while True:
        arm = stay.arm
        sleep = yield Plan(Stage.EXPLOIT, hold(arm), rewards=True, until_collision=True)
        stay.pulls += sleep.rounds - 1
        stay.rewards += sleep.rewards.item(arm)

        if (yield from hear_number(arm, 1)):
            stay.spare = (yield from hear_number(arm, arm_bits)) % arms
        steps = stay.steps_to_report()
        stay.take_report(steps)
        note(
            "has a mean of {:.4f} in {:,} pulls, and reports {:+} steps",
            stay.mean,
            stay.pulls,
            steps,
        )
        yield Plan(Stage.COMM, signal(stay.spare, [arm], varying_bits(steps)))
        stay = stay.sent_to((arm ^ (yield from hear_number(arm, arm_bits))) % arms)
        if stay.arm != arm:
            note("moves to arm {}", stay.arm)


def _lead(leader: Leader, followers: dict[int, Stay], now: int) -> Steps[None]:
    """`now` counts rounds from the start of the election."""
    visits = 0
    while True:
        leader.take_stock()
        arm, due = leader.next_visit()
        if due <= now:
            stay = followers.pop(arm)
            stay, rounds = yield from _visit(leader, stay, now - leader.since.item(arm))
            followers[stay.arm], now, visits = stay, now + rounds, visits + 1
            leader.seat(stay.arm, now, leaving=arm)
            record("visits", visits)
        else:
            arm, wait = leader.own_choice()
            rounds = math.ceil(min(wait, due - now))
            stage = Stage.EXPLORE if leader.in_doubt else Stage.EXPLOIT
            feedback = yield Plan(
                stage, hold(arm, rounds), rewards=True, rank=0, players=leader.players
            )
            leader.learn(arm, rounds, feedback.rewards.item(arm))
            now += rounds


def _visit(leader: Leader, stay: Stay, slept: int) -> Steps[tuple[Stay, int]]:
    """Returns the follower's stay from now on, and the rounds that the visit took."""
    arm, home, arm_bits = stay.arm, leader.best_free, (len(leader.pulls) - 1).bit_length()

    # The knock, and then a 0 if the spare arm is still unoccupied, or else a 1 and a new one.
    opening = number_bits(0b01, 2)
    note("knocks on arm {}", arm)
    if not leader.free[stay.spare]:
        stay.spare, opening = home, number_bits(0b11 | home << 2, 2 + arm_bits)
        note("names the spare arm {}", home)
    yield Plan(Stage.COMM, signal(home, [arm], opening))

    steps = yield from hear_varying(arm)
    stay.pulls += slept
    stay.take_report(steps)
    before, stay.rewards = stay.rewards, stay.pulls * math.sin(stay.angle) ** 2
    leader.learn(arm, slept, stay.rewards - before)

    # The order is the difference between two arms' numbers, so that "stay" costs no collision.
    to = leader.order_for(arm)
    note(
        "hears {:+} steps: a mean of {:.4f} in {:,} pulls",
        steps,
        stay.mean,
        stay.pulls,
    )
    note("says: stay" if to == arm else "says: move to arm {}", to)
    yield Plan(Stage.COMM, signal(home, [arm], number_bits(arm ^ to, arm_bits)))
    return stay.sent_to(to), len(opening) + len(varying_bits(steps)) + arm_bits


class Leader:
    """What the leader knows of every arm, and its rule.

    The *bar* is the M-th best mean or, while some arms are untried, that share of the way down the
    others. An arm is *free* unless a follower is on it. The leader's *place* is the best free arm;
    another is *hopeful* while its kl-UCB index is above the bar.
    """

    def __init__(self, arms: int, horizon: int, followers: dict[int, Stay]):
        self.players, self._log_horizon = len(followers) + 1, math.log(horizon)
        self.pulls, self._rewards, self._angles = np.zeros((3, arms))
        self._indices, self._worth = np.full((2, arms), np.inf)
        self.free = np.ones(arms, bool)
        self.since = np.zeros(arms, np.int64)
        """The round from which the follower on an arm has been asleep."""
        self._bar = self._first_out = 0.0
        self.best_free, self._most_hopeful, self.in_doubt = 0, 0, True
        for arm in followers:
            self.seat(arm, since=1)  # as if the one round of the election that it lost came first

    def seat(self, arm: int, since: int, leaving: int | None = None) -> None:
        if leaving is not None:
            self.free[leaving] = True
        self.free[arm], self.since[arm] = False, since

    def learn(self, arm: int, pulls: int, rewards: float) -> None:
        self.pulls[arm] += pulls
        self._rewards[arm] += rewards
        n = self.pulls.item(arm)
        mean = min(max(self._rewards.item(arm) / n, 0), 1)
        budget = max(self._log_horizon - math.log(DISCOUNT * n), MIN_BUDGET) / n
        self._angles[arm] = angle = _angle(mean)
        self._indices[arm] = _angle(kl_upper_bound(mean, budget))
        self._worth[arm] = angle + math.sqrt(FOLLOWERS_OPTIMISM * budget / 2)

    def take_stock(self) -> None:
        """Find the bar, the leader's place and the most hopeful arm, which the next three use."""
        tried = np.count_nonzero(self.pulls)
        places = max(1, round(self.players * tried / len(self.pulls)))
        self._first_out, self._bar = np.sort(self._angles)[-places - 1 :][:2].tolist()
        self.best_free = _highest(self._angles, self.free)
        hopeful = self.free & (self._indices > self._bar)
        hopeful[self.best_free] = False
        self._most_hopeful = _highest(self._indices, hopeful)
        self.in_doubt = bool(hopeful[self._most_hopeful])

    def next_visit(self) -> tuple[int, float]:
        """The arm whose follower is due first, and when."""
        due = self.since + _wait(self.pulls, self._angles - self._first_out, *FOLLOWER_WAIT)
        due[self.free] = np.inf
        arm = int(due.argmin())
        return arm, due.item(arm)

    def own_choice(self) -> tuple[int, float]:
        """Its own arm, and for how long: the most hopeful, unless its place is as much in doubt."""
        place, hopeful = self.best_free, self._most_hopeful
        if not self.in_doubt:
            margin = self._angles[place] - self._first_out
            return place, float(_wait(self.pulls[place], margin, *LEADER_WAIT))
        at_bar = self._angles[place] <= self._bar
        arm = place if at_bar and self._indices[place] > self._indices[hopeful] else hopeful
        few, share = LEADER_WAIT
        return arm, few + share * self.pulls.item(arm)

    def order_for(self, arm: int) -> int:
        """Where to send the follower on an arm: nowhere, or to the free arm of most worth.

        It goes if it is below the bar and two free arms, one for the leader, are worth more. It
        also goes if the leader, being away exploring, leaves a place that is surely better.
        """
        worth = self._worth[arm]
        outdone = self._angles[arm] < self._bar and worth < np.sort(self._worth[self.free])[-2]
        if outdone or (self.in_doubt and worth < self._angles[self.best_free]):
            return _highest(self._worth, self.free)
        return arm


def _wait(pulls: Floats, margin: Floats, few: int, share: float) -> Floats:
    """Pulls until the next look at an arm. They grow fast with its margin over those left out."""
    evidence = 2 * pulls * np.maximum(margin, 0) ** 2  # about n·kl
    return few + pulls * share * np.exp(np.minimum(evidence / 3, math.log(MAX_GROWTH / share)))


def _highest(values: Floats, among: NDArray[np.bool_]) -> int:
    """Of equals the last, which leaves arm 0 to be everyone's spare for longest."""
    return len(values) - 1 - int(np.where(among, values, -1)[::-1].argmax())


def _angle(mean: float) -> float:
    return math.asin(math.sqrt(min(mean, 1)))
