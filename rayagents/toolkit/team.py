"""An agent's own view of its team, and the plans that need nothing more."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from rayagents.plan import FOREVER, Floats, Ints, Moves, Plan, Stage, hold, hop
from rayagents.toolkit.definition import Steps
from rayagents.toolkit.story import note


@dataclass(slots=True)
class Team:
    """What an agent believes. Nobody tells it, so after a failed initialisation it is wrong."""

    rank: int
    """Its place among the active agents, from 0 (the paper's j − 1)."""
    players: int
    """How many agents are active (M_p)."""
    arms: Ints
    """The active arms, in order (K_p of them)."""
    phase: int = 1

    def __post_init__(self) -> None:
        self.arms = np.asarray(self.arms).astype(np.int64, casting="safe", copy=False)

    @property
    def home(self) -> int:
        """The arm on which this agent rests and listens."""
        return self.arms.item(self.rank)

    @property
    def is_possible(self) -> bool:
        return 0 <= self.rank < self.players <= len(self.arms)

    def plan(self, stage: Stage, moves: Moves, rewards: bool = False) -> Plan:
        """A plan labelled with this view."""
        arms = len(self.arms)
        return Plan(stage, moves, rewards, False, self.phase, self.rank, self.players, arms)


def explore(team: Team, pulls: int) -> Steps[Floats]:
    """Pull every active arm `pulls` times, without collisions. Returns their reward sums."""
    feedback = yield _tour(team.rank, team.players, team.arms.tobytes(), team.phase, pulls)
    return feedback.rewards[team.arms]


@lru_cache(maxsize=512)
def _tour(rank: int, players: int, arms: bytes, phase: int, pulls: int) -> Plan:
    """Games of one cell mostly explore alike, and a plan is quicker to look up than to make."""
    team = Team(rank, players, np.frombuffer(arms, np.int64), phase)
    moves = hop(team.arms, len(team.arms) * pulls, start=rank + 1)
    return team.plan(Stage.EXPLORE, moves, rewards=True)


def explore_and_share(team: Team, accepted: Ints, laps: int) -> Steps[Floats]:
    """Every agent takes each of M places in turn: one on each accepted arm, and the rest exploring.

    So each pulls every active arm `laps` times in each exploring place. Returns their reward sums.
    """
    exploring, block = team.players - len(accepted), laps * len(team.arms)
    moves, turn = Moves(), 0
    while turn < team.players:
        place = (team.rank + turn) % team.players
        if place < exploring:
            # Those who explore together have consecutive places, and so different starts.
            turns = min(exploring - place, team.players - turn)
            moves += hop(team.arms, turns * block, start=place - turn)
        else:
            turns = 1
            moves += hold(accepted.item(place - exploring), block)
        turn += turns
    feedback = yield team.plan(Stage.EXPLORE, moves, rewards=True)
    return feedback.rewards[team.arms]


def commit(arm: int) -> Plan:
    """Take an arm for good."""
    note("commits to arm {}", arm)
    return Plan(Stage.EXPLOIT, hold(arm))


def give_up(team: Team, chair: int) -> Plan:
    """Hold the chair for good, as an agent does whose view cannot be true."""
    note("gives up, as rank {} of {} agents on {} arms", team.rank, team.players, len(team.arms))
    return team.plan(Stage.EXPLOIT, hold(chair))


def rotate(arms: Ints, start: int) -> Plan:
    """Take `arms` in turn for good. The ledger books it as a commitment to the first of them."""
    note("rotates over arms {} for good, from arm {}", arms, arms[start])
    moves = hop(arms, FOREVER, start=start)
    return Plan(Stage.EXPLOIT, moves, part_of=(int(arms[start]), 0))
