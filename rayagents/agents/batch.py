"""One seat at a table: an agent from each game of a batch, and never two from one game."""

from functools import partial
from typing import NamedTuple

import numpy as np

from rayagents.agents.checks import Fault, checked
from rayagents.agents.lockstep import one_round_at_a_time
from rayagents.catalogue.protocol import Protocol
from rayagents.plan import Feedback
from rayagents.toolkit.definition import Steps
from rayagents.toolkit.doubling import restarting

Messages = dict[int, bytes]
"""A plan or a feedback for each of some games of the batch, by their number in it."""


class AgentConfig(NamedTuple):
    """All that a seat's agents are told before they play."""

    protocol: Protocol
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
    def __init__(self, briefing: AgentConfig):
        self._scripts = [_script(briefing, seed) for seed in briefing.stream_seeds]

    def answer(self, feedback: Messages) -> Messages | FaultReport:
        """The next plan of each agent that has feedback. Empty feedback starts an agent."""
        plans = {}
        try:
            for game, heard in feedback.items():
                script = self._scripts[game]
                plans[game] = (script.send(Feedback(heard)) if heard else next(script)).data
        except Fault as fault:
            return FaultReport(game, *fault.args)
        return plans


def _script(briefing: AgentConfig, seed: int) -> Steps[None]:
    protocol, told, rng = briefing.protocol, briefing.told, np.random.default_rng(seed)
    if protocol.layout:
        from rayagents.agents.steps import as_plans  # only these agents pay for loading Numba

        return as_plans(protocol, rng=rng, **told)

    def start(horizon: int | None) -> Steps[None]:
        given = {**told, "rng": rng, "horizon": horizon}
        options = {key: value for key, value in protocol.options.items() if key != "anytime"}
        call = partial(protocol.function, **{key: given[key] for key in protocol.asks_for})
        return checked(partial(call, **options), protocol.function, told["arms"])

    script = restarting(start, protocol.anytime) if protocol.anytime else start(told.get("horizon"))
    return one_round_at_a_time(script) if briefing.lockstep else script
