"""One agent from each game of a batch, and never two from one game."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rayagents.agents.lockstep import one_round_at_a_time
from rayagents.agents.runner import Fault
from rayagents.plan import Feedback
from rayagents.toolkit.metrics import recorded

if TYPE_CHECKING:
    from rayagents.catalogue.protocol import Protocol

ByGame = dict[int, bytes]
"""A plan or a feedback for each of some games of the batch, by their number in it."""


class AgentConfig(NamedTuple):
    """All that the agents are told before they play."""

    told: dict[str, int]
    """The number of arms and, where the protocol may know them, the horizon and the players."""
    stream_seeds: list[int]
    """The seed of its own random stream, for each game's agent."""
    lockstep: bool = False


class FaultReport(NamedTuple):
    """Sent in place of plans when an agent's protocol is at fault."""

    game: int
    place: str
    problem: str


class AgentBatch:
    def __init__(self, protocol: "Protocol", config: AgentConfig):
        protocol.imports.provide()
        runner, version, options = protocol.runner, protocol.version, protocol.options
        streams = map(np.random.default_rng, config.stream_seeds)
        self._scripts = [runner.script(version, options, config.told, rng) for rng in streams]
        if config.lockstep:
            self._scripts = list(map(one_round_at_a_time, self._scripts))
        self.metrics: list[dict[str, float]] = [{} for _ in self._scripts]
        """What each game's agent has recorded."""

    def answer(self, feedback: ByGame) -> ByGame | FaultReport:
        """The next plan of each agent that has feedback. Empty feedback starts an agent."""
        plans = {}
        try:
            for game, heard in feedback.items():
                script = self._scripts[game]
                recorded.set(self.metrics[game])
                plans[game] = (script.send(Feedback(heard)) if heard else next(script)).data
        except Fault as fault:
            return FaultReport(game, *fault.args)
        return plans
