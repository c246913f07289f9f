"""A protocol with its options chosen."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rayagents.settings.instance import Family, Instance, spell
from rayagents.toolkit.definition import Traits
from rayagents.toolkit.policies import Layout

GIVEN = ("arms", "horizon", "rng", "players")
"""The parameters that the engine fills in."""


@dataclass(frozen=True, eq=False)
class Protocol:
    function: Callable[..., Any]
    name: str
    version: str
    options: dict[str, Any]
    """Every option's value."""
    changed: tuple[str, ...] = ()
    """The options that differ from their defaults."""
    locator: str | None = None
    """How to name it from any folder; None for a function that was handed over directly."""

    def __str__(self) -> str:
        return self.spelled(self.name)

    def spelled(self, name: str) -> str:
        chosen = (f"{key}={_spell(self.options[key])}" for key in sorted(self.changed))
        return f"{name}:{','.join(chosen)}" if self.changed else name

    @cached_property
    def traits(self) -> Traits:
        return traits_of(self.function)

    @property
    def layout(self) -> Layout | None:
        """The state of a policy that reacts every round; None for a protocol that plans ahead."""
        return getattr(self.function, "layout", None)

    @cached_property
    def asks_for(self) -> tuple[str, ...]:
        if self.layout:
            return GIVEN if self.layout.knows_players else GIVEN[:-1]
        parameters = inspect.signature(self.function).parameters
        return tuple(name for name in GIVEN if name in parameters)

    @property
    def anytime(self) -> str | None:
        """The schedule of restarts, if it is played under the doubling trick."""
        return None if self.layout else self.options.get("anytime")

    @property
    def assumptions(self) -> str:
        """What it is told or can sense beyond SIC-MMAB."""
        held = {"knows M": "players" in self.asks_for, "senses draws": self.traits.senses_draws}
        return ", ".join(assumption for assumption, holds in held.items() if holds)

    def objection(self, instance: Instance) -> str | None:
        """Why this protocol cannot play these games, if it cannot."""
        if self.traits.single_agent and instance.players > 1:
            return f"{self.name} is for a single agent"
        if self.traits.spare_arm and instance.players == instance.arms:
            return f"{self.name} needs more arms than players"
        if self.traits.bounded_rewards and instance.rewards.family == Family.GAUSSIAN:
            return f"{self.name} needs rewards in [0, 1], which Gaussian rewards are not"
        if self.traits.bounded_rewards and not instance.means.bounded:
            return f"{self.name} needs rewards in [0, 1], and the means are not all in that range"
        return None


def traits_of(function: Callable[..., Any]) -> Traits:
    return getattr(function, "traits", None) or Traits()


def _spell(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return spell(value) if isinstance(value, float) else str(value)
