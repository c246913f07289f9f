"""One agent from each game of a batch, and never two from one game."""

from typing import TYPE_CHECKING, Any, NamedTuple

from rayagents.agents.lockstep import one_round_at_a_time
from rayagents.agents.runner import Entry, Fault
from rayagents.plan import Feedback
from rayagents.toolkit.definition import Steps
from rayagents.toolkit.metrics import recorded

if TYPE_CHECKING:
    from rayagents.catalogue.protocol import Protocol

ByGame = dict[int, Any]
"""For each of some games of the batch, by their number in it: the bytes of a plan or a feedback, or
the `Entry` of a new agent."""


class FaultReport(NamedTuple):
    """Sent in place of plans when an agent's protocol is at fault."""

    game: int
    place: str
    problem: str


class AgentBatch:
    def __init__(self, protocol: "Protocol", games: int, lockstep: bool = False):
        protocol.imports.provide()
        self._protocol, self._lockstep = protocol, lockstep
        self._scripts: dict[int, Steps[None]] = {}
        self.metrics: list[dict[str, float]] = [{} for _ in range(games)]
        """What each game's agent has recorded."""

    def answer(self, feedback: ByGame) -> ByGame | FaultReport:
        """The next plan of each agent that has feedback, or enters."""
        plans = {}
        try:
            for game, heard in feedback.items():
                recorded.set(self.metrics[game])
                if type(heard) is bytes:
                    plans[game] = self._scripts[game].send(Feedback(heard)).data
                else:
                    plans[game] = next(self._start(game, heard)).data
        except Fault as fault:
            return FaultReport(game, *fault.args)
        return plans

    def _start(self, game: int, entry: Entry) -> Steps[None]:
        protocol = self._protocol
        script = protocol.runner.script(protocol.version, protocol.options, entry)
        self._scripts[game] = one_round_at_a_time(script) if self._lockstep else script
        return self._scripts[game]
