"""A protocol with its options chosen."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rayagents.agents.imports import Imports
from rayagents.agents.planning import PlanningRunner
from rayagents.agents.policies import PolicyRunner
from rayagents.agents.runner import Runner
from rayagents.settings.values import Family, spell
from rayagents.toolkit.definition import Traits
from rayagents.toolkit.policies import PolicyState

if TYPE_CHECKING:
    from rayagents.settings.table import Instance


@dataclass(frozen=True, eq=False)
class Protocol:
    runner: Runner
    name: str
    version: str
    imports: Imports
    options: dict[str, Any]
    """Every option's value."""
    changed: tuple[str, ...]
    """The options that differ from their defaults."""
    locator: str | None
    """How to name it from any folder; None for a function that was handed over directly."""

    def __str__(self) -> str:
        return self._spelled(self.name)

    @property
    def spec(self) -> str:
        """What `--protocol` takes to find it again."""
        return self._spelled(self.locator or self.name)

    def _spelled(self, name: str) -> str:
        chosen = (f"{key}={_spell(self.options[key])}" for key in sorted(self.changed))
        return f"{name}:{','.join(chosen)}" if self.changed else name

    @property
    def traits(self) -> Traits:
        return self.runner.traits

    @property
    def anytime(self) -> str | None:
        """The schedule of restarts, if it is played under the doubling trick."""
        return self.options.get("anytime")

    @property
    def assumptions(self) -> str:
        """What it is told or can sense beyond SIC-MMAB."""
        held = {
            "knows M": "players" in self.runner.asks_for,
            "senses draws": self.traits.senses_draws,
            "centralised": self.traits.centralised,
        }
        return ", ".join(assumption for assumption, holds in held.items() if holds)

    def told(self, instance: "Instance") -> dict[str, int]:
        """All that its agents may know of the game."""
        told = {"arms": instance.arms}
        if "horizon" in self.runner.asks_for and not self.anytime:
            told["horizon"] = instance.horizon
        if "players" in self.runner.asks_for:
            told["players"] = instance.players
        return told

    def busy_rounds(self, horizon: int) -> int:
        """How many of a game's first rounds cost something each."""
        if not self.runner.plans_ahead:
            return horizon
        declared = self.traits.busy_rounds
        options = {key: value for key, value in self.options.items() if key != "anytime"}
        return min(horizon, declared(**options)) if declared else 0

    def objection(self, instance: "Instance") -> str | None:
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


def runner_for(function: Callable[..., Any]) -> Runner:
    is_policy = isinstance(getattr(function, "state", None), PolicyState)
    return PolicyRunner(function) if is_policy else PlanningRunner(function)


def _spell(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return spell(value) if isinstance(value, float) else str(value)
