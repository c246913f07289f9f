"""BEACON: a leader runs combinatorial UCB in batches, and followers send it only differences.

The paper gives no framing of the messages. Ours has the leader knock, with one collision, to end a
batch, to ask for a report and to give an order, so that a follower sleeps until it is wanted.
"""

import math

import numpy as np

from rayagents.plan import Ints, Plan, Stage, hold, signal
from rayagents.toolkit.definition import Steps, protocol
from rayagents.toolkit.matching import form_team, heaviest_matching
from rayagents.toolkit.story import note
from rayagents.toolkit.team import Team, explore, give_up
from rayagents.toolkit.varying import hear_number, number_bits

KNOCK = number_bits(1, 1)
MAX_DIGITS = 40
"""More, in a difference, only if agents are out of step."""


def _check(warm_up: int) -> None:
    if warm_up < 1:
        raise ValueError("warm_up must be at least 1")


@protocol(
    source="Shi, Xiong, Shen and Yang, NeurIPS 2021",
    bounded_rewards=True,
    senses_collisions=True,
    equal_means=False,
    commits=False,
    check_options=_check,
    plans=lambda players, arms, horizon: players**2 * arms * math.log(horizon + 1),
)
def beacon(arms: int, rng: np.random.Generator, warm_up: int = 256) -> Steps[None]:
    """Play the heaviest matching of the indices until one of its pairs has doubled its pulls."""
    chair, team = yield from form_team(arms, rng)
    if not team.is_possible:
        yield give_up(team, chair)
    team.phase = 0  # it has no phases
    own = Samples(arms, warm_up)
    first = 1 << (warm_up.bit_length() - 1)
    own.at_level = yield from explore(team, first)
    own.sums = own.at_level + (
        (yield from explore(team, warm_up - first)) if warm_up > first else 0
    )
    yield from (_follow if team.rank else _lead)(team, own)


class Samples:
    """An agent's own pulls. An arm with n has the level p = ⌊log₂ n⌋, and its first 2^p count."""

    def __init__(self, arms: int, pulls: int):
        self.pulls, self.sums, self.at_level = [pulls] * arms, np.zeros(arms), np.zeros(arms)

    def estimate(self, arm: int) -> float:
        return self.at_level.item(arm) / 2 ** _level(self.pulls[arm])

    def sample(self, arm: int, rounds: int | None) -> Steps[bool]:
        """For so many rounds, or else until a knock. Returns whether the arm's level rose."""
        rose, left = False, rounds or math.inf
        while left:
            to_next_level = 2 ** (_level(self.pulls[arm]) + 1) - self.pulls[arm]
            moves = hold(arm, min(to_next_level, left))  # type: ignore[arg-type]
            feedback = yield Plan(Stage.EXPLORE, moves, rewards=True, until_collision=not rounds)
            self.pulls[arm] += (won := feedback.rounds - feedback.stopped)
            self.sums[arm] += feedback.rewards.item(arm)
            if won == to_next_level:
                rose, self.at_level[arm] = True, self.sums[arm]
            left = 0 if feedback.stopped else left - won
        return rose


def _follow(team: Team, own: Samples) -> Steps[None]:
    arms, rank = len(team.arms), team.rank
    arm_bits, sent = (arms - 1).bit_length(), [0.0] * arms
    home, leader, risen = rank, 0, list(range(arms))
    while True:
        if risen:
            yield Plan(Stage.COMM, hold(home), until_collision=True)
            report: list[int] = []
            for arm in risen:
                step = _step(own.pulls[arm])
                steps = math.ceil((own.estimate(arm) - sent[arm]) / step)
                sent[arm] += steps * step
                report += _framed(steps)
                note("reports {:g} for arm {}", sent[arm], arm)
            yield Plan(Stage.COMM, signal(home, [leader], np.array(report, np.uint8)))

        yield Plan(Stage.COMM, hold(home), until_collision=True)
        order = yield from hear_number(home, 2 * arm_bits)
        waiting = hold(home, (team.players - 1 - rank) * (1 + 2 * arm_bits))
        leader, home = ((number % arms) for number in divmod(order, 1 << arm_bits))
        note("is sent to arm {}", home)
        # The knock that ends the batch comes rank − 1 pulls late, so as many are dropped first.
        if (moves := waiting + hold(home, rank - 1)).rounds:
            yield Plan(Stage.EXPLORE, moves)
        rose = yield from own.sample(home, None)
        risen = [home] if rose else []


def _lead(team: Team, own: Samples) -> Steps[None]:
    players, arms = team.players, len(team.arms)
    arm_bits, agents = (arms - 1).bit_length(), np.arange(players)
    pulls, estimates = np.full((players, arms), own.pulls[0]), np.zeros((players, arms))
    levels = np.full((players, arms), _level(own.pulls[0]))
    homes: Ints = agents
    risen, now = {rank: list(range(arms)) for rank in range(players)}, arms * own.pulls[0]
    while True:
        home = homes.item(0)
        for rank, risen_arms in risen.items():
            if rank:
                yield Plan(Stage.COMM, signal(home, [homes[rank]], KNOCK))
                now += 1
            for arm in risen_arms:
                levels[rank, arm] = _level(pulls.item(rank, arm))
                if rank:
                    steps, rounds = yield from _hear_framed(home)
                    estimates[rank, arm] += steps * _step(pulls.item(rank, arm))
                    now += rounds
                    note("hears {:g} from rank {} for arm {}", estimates[rank, arm], rank, arm)
                else:
                    estimates[0, arm] = own.estimate(arm)

        matching = heaviest_matching(estimates + np.sqrt(3 * math.log(now) / 2.0 ** (levels + 1)))
        note("chooses the matching {}", matching)
        leaders_arm, *others = matching.tolist()
        if others:
            orders = [
                number_bits(1 | arm << 1 | leaders_arm << (1 + arm_bits), 1 + 2 * arm_bits)
                for arm in others
            ]
            yield Plan(Stage.COMM, signal(home, homes[1:], np.array(orders)))

        homes, batch = matching, 2 ** int(levels[agents, matching].min())
        yield from own.sample(leaders_arm, batch)
        if others:
            yield Plan(Stage.COMM, signal(leaders_arm, others, KNOCK))
        pulls[agents, homes] += batch
        now += batch + len(others) * (2 + 2 * arm_bits)
        rose = (pulls[agents, homes] >> levels[agents, homes]) > 1
        risen = {rank: [homes.item(rank)] for rank in rose.nonzero()[0].tolist()}


def _level(pulls: int) -> int:
    return pulls.bit_length() - 1


def _step(pulls: int) -> float:
    """Estimates are rounded up to multiples of 2^−⌈1 + p/2⌉."""
    return 2.0 ** -math.ceil(1 + _level(pulls) / 2)


def _framed(number: int) -> list[int]:
    """A sign, then a 0 and a digit for each binary digit, and a closing 1."""
    digits = [abs(number) >> place & 1 for place in range(number.bit_length())]
    return [int(number < 0), *(bit for digit in digits for bit in (0, digit)), 1]


def _hear_framed(home: int) -> Steps[tuple[int, int]]:
    """The number, and the rounds that it took. Each bit is heard with the mark that follows it."""
    closed, negative = divmod((yield from hear_number(home, 2)), 2)
    size = digits = 0
    while not closed and digits < MAX_DIGITS:
        closed, digit = divmod((yield from hear_number(home, 2)), 2)
        size, digits = size | digit << digits, digits + 1
    return -size if negative else size, 2 + 2 * digits
