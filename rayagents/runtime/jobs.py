"""The work that the runtime is given. The driver never loads the protocols in it."""

from dataclasses import dataclass
from typing import NamedTuple

from rayagents.plan import Ints
from rayagents.settings.labels import cell_name
from rayagents.settings.table import Instance


class Forecast(NamedTuple):
    """Of one game."""

    seconds: float
    """Of CPU, in one process."""
    game_bytes: int
    plans: int
    exchanges: int
    """Rounds at which some agent is asked for a plan."""
    reacts: bool
    """Its agents are compiled steps, which are asked in every round."""
    reliable: bool
    """The protocol says enough of itself for more than a guess."""


@dataclass(frozen=True, eq=False)
class Job:
    """The unplayed games of one cell."""

    protocol_name: str
    protocol: bytes
    """Pickled by us, which carries a user's protocol to nodes that cannot see its file."""
    instance: Instance
    runs: Ints
    forecast: Forecast
    centralised: bool
    """One mind plays the whole team, so there are no agents to give actors to."""

    @property
    def name(self) -> str:
        return cell_name(self.protocol_name, self.instance)


class Request(NamedTuple):
    jobs: list[Job]
    engine: str
    address: str | None
    report_seconds: float
    """What the sweep will take after its games, on any engine."""
    is_default_sweep: bool = False
    """`auto` plays that on actors whatever they cost, as it is there to show them."""
