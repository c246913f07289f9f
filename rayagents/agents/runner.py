"""The one interface through which agents are run, whether they plan ahead or react every round."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rayagents.toolkit.definition import Steps, Traits

if TYPE_CHECKING:
    from rayagents.agents.compiler import CompiledStep

GIVEN = ("arms", "horizon", "rng", "players")
"""The parameters that the engine fills in."""


class Entry(NamedTuple):
    """All that an agent is given as it enters a game."""

    told: dict[str, int]
    """The number of arms and, where the protocol may know them, the horizon, M and this round."""
    seed: int
    """Of its own random stream."""
    refused: dict[str, str]
    """The attributes that a plan may not have in this game, and why."""


class Option(NamedTuple):
    default: Any
    kind: type | tuple[Any, ...] | None
    """A type, or the choices; None if the protocol does not say."""

    def is_default(self, value: Any) -> bool:
        """A default may be anything, an array too."""
        return value is self.default or np.array_equal(value, self.default)


def own_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Those that the protocol itself takes: `anytime` is the engine's."""
    return {key: value for key, value in options.items() if key != "anytime"}


class Fault(Exception):
    """What a protocol did wrong, and where. Whoever runs the game adds who and when."""

    def __init__(self, file: str, line: int | None, problem: str):
        super().__init__(f"{file}, line {line}", problem)


class Runner(ABC):
    plans_ahead: bool
    """If not, every round of a game costs something."""

    def __init__(self, function: Callable[..., Any]):
        self.function = function
        self.traits: Traits = getattr(function, "traits", None) or Traits()
        self.given = (*GIVEN, "entry") if self.traits.shared_clock else GIVEN

    @property
    @abstractmethod
    def asks_for(self) -> tuple[str, ...]:
        """Which of `given` it takes."""

    @property
    @abstractmethod
    def options(self) -> dict[str, Option]: ...

    @abstractmethod
    def script(self, version: str, options: Mapping[str, Any], entry: Entry) -> Steps[None]:
        """One agent, as plans that are fit to play. It raises `Fault` for any that is not."""

    def compiled(self, version: str, traced: bool = False) -> CompiledStep | None:
        """A step that whole games can be played with in compiled code, if it has one."""
        return None
