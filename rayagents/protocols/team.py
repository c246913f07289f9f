"""An agent's own view of its team, and the plans that need nothing more."""

from dataclasses import dataclass

from rayagents.plan import Floats, Ints, Moves, Plan, Stage, hold, hop
from rayagents.protocols.definition import Steps
from rayagents.protocols.story import note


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
    tour = hop(team.arms, len(team.arms) * pulls, start=team.rank + 1)
    feedback = yield team.plan(Stage.EXPLORE, tour, rewards=True)
    return feedback.rewards[team.arms]


def commit(arm: int) -> Plan:
    """Take an arm for good."""
    note("commits to arm {}", arm)
    return Plan(Stage.EXPLOIT, hold(arm))


def give_up(team: Team, chair: int) -> Plan:
    """Hold the chair for good, as an agent does whose view cannot be true."""
    note("gives up, as rank {} of {} agents on {} arms", team.rank, team.players, len(team.arms))
    return team.plan(Stage.EXPLOIT, hold(chair))
