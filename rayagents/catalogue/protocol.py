"""A protocol with its options chosen."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rayagents.agents.imports import Imports
from rayagents.agents.planning import PlanningRunner
from rayagents.agents.policies import PolicyRunner
from rayagents.agents.runner import Runner, own_options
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
    def on_shared_clock(self) -> bool:
        declared = self.traits.shared_clock
        return declared(**own_options(self.options)) if callable(declared) else declared

    def assumptions(self, instance: Instance | None = None) -> str:
        """What it is told or can sense beyond SIC-MMAB, and what it takes wrongly of this game."""
        traits = self.traits
        held = {
            "knows M": "players" in self.runner.asks_for,
            "senses draws": traits.senses_draws,
            "centralised": traits.centralised,
            "shared clock": self.on_shared_clock,
            traits.also_assumes: bool(traits.also_assumes),
        }
        if instance and instance.players > 1:
            means, arrivals = instance.means, instance.arrivals
            held["wrongly assumes equal means"] = traits.equal_means and means.differ_by_agent
            held["wrongly assumes a common start"] = (
                traits.common_start and not arrivals.start_together
            )
            leave = arrivals.some_leave(instance.horizon)
            held["wrongly assumes nobody leaves"] = traits.nobody_leaves and leave
        return ", ".join(assumption for assumption, holds in held.items() if holds)

    def told(self, instance: Instance, entry: int = 0) -> dict[str, int]:
        """All that an agent may know of the game, if it enters at that round."""
        told = {"arms": instance.arms}
        if "horizon" in self.runner.asks_for and not self.anytime:
            told["horizon"] = instance.horizon - entry
        if "players" in self.runner.asks_for:
            told["players"] = instance.players
        if "entry" in self.runner.asks_for:
            told["entry"] = entry if self.on_shared_clock else 0
        return told

    def busy_rounds(self, horizon: int) -> tuple[int, int]:
        """The round up to which an agent chooses pulls one by one, and how many it so chooses."""
        if not self.runner.plans_ahead:
            return horizon, horizon
        declared = self.traits.busy_rounds
        return declared(horizon, **own_options(self.options)) if declared else (0, 0)

    def objection(self, instance: Instance) -> str | None:
        """Why this protocol cannot play these games, if it cannot."""
        if self.traits.single_agent and instance.players > 1:
            return f"{self.name} is for a single agent"
        senses = self.traits.senses_collisions or self.traits.senses_draws
        if senses and instance.sensing == "none":
            return f"{self.name} needs to sense more than its rewards"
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
