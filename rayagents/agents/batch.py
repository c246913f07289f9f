"""One agent from each game of a batch, and never two from one game."""

from typing import TYPE_CHECKING, NamedTuple

from rayagents.agents.lockstep import one_round_at_a_time
from rayagents.agents.runner import Entry, Fault
from rayagents.plan import Feedback
from rayagents.toolkit.definition import Steps
from rayagents.toolkit.metrics import recorded

if TYPE_CHECKING:
    from rayagents.catalogue.protocol import Protocol


class FaultReport(NamedTuple):
    """Sent in place of a plan when an agent's protocol is at fault."""

    place: str
    problem: str


class AgentBatch:
    def __init__(self, protocol: Protocol, games: int, lockstep: bool = False):
        protocol.imports.provide()
        self._protocol, self._lockstep = protocol, lockstep
        self._scripts: dict[int, Steps[None]] = {}
        self.metrics: list[dict[str, float]] = [{} for _ in range(games)]
        """What each game's agent has recorded."""

    def next_plan(self, game: int, heard: bytes | Entry) -> bytes | FaultReport:
        recorded.set(self.metrics[game])
        try:
            if type(heard) is bytes:
                return self._scripts[game].send(Feedback(heard)).data
            return next(self._start(game, heard)).data  # type: ignore[arg-type]
        except Fault as fault:
            return FaultReport(*fault.args)

    def _start(self, game: int, entry: Entry) -> Steps[None]:
        protocol = self._protocol
        script = protocol.runner.script(protocol.version, protocol.options, entry)
        self._scripts[game] = one_round_at_a_time(script) if self._lockstep else script
        return self._scripts[game]
