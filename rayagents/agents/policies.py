"""Running a policy that reacts every round."""

import math
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from rayagents.agents.runner import Entry, Option, Runner
from rayagents.plan import Plan, Stage, hold
from rayagents.toolkit.definition import Steps
from rayagents.toolkit.metrics import record
from rayagents.toolkit.policies import PolicyState

if TYPE_CHECKING:
    from rayagents.agents.compiler import CompiledStep


class PolicyRunner(Runner):
    plans_ahead = False

    @property
    def state(self) -> PolicyState:
        return self.function.state  # type: ignore[attr-defined]

    @property
    def asks_for(self) -> tuple[str, ...]:
        return tuple(name for name in self.given if name != "players" or self.state.knows_players)

    @property
    def options(self) -> dict[str, Option]:
        return {
            name: Option(value[0], value)
            if isinstance(value, tuple)
            else Option(value, type(value))
            for name, value in self.state.options.items()
        }

    def compiled(self, version: str, traced: bool = False) -> CompiledStep:
        from rayagents.agents.compiler import compile_step  # only these agents pay to load Numba

        return compile_step(self, version, traced)

    def script(self, version: str, options: Mapping[str, Any], entry: Entry) -> Steps[None]:
        """The compiled step, driven through one-round plans."""
        step = self.compiled(version)
        told, rng = entry.told, np.random.default_rng(entry.seed)
        (me,), (per_arm,) = self.state.fresh(options, **told)
        listen = "senses_collisions" not in entry.refused

        def choose() -> int:
            arm = step.function(me, per_arm, rng)
            for place, name in enumerate(step.metric_names):
                record(name, step.just_recorded[place])
                step.just_recorded[place] = math.nan
            return arm

        for played in range(1, told["horizon"] + 1):
            arm = step.run(choose, partial(int, played))
            step.check(arm, told["arms"], me["stage"])
            if me["for_good"]:
                yield Plan(
                    Stage.EXPLOIT, hold(arm), rank=int(me["rank"]), players=int(me["counted"])
                )
            feedback = yield one_round_plan(me, arm, listen)
            me["round"], me["arm"], me["reward"] = played, arm, feedback.rewards[arm]
            me["collided"] = listen and feedback.collisions[0]


def one_round_plan(me: Any, arm: int, listen: bool = False) -> Plan:
    pull = hold(arm, 1, listen=listen, sends=bool(me["sending"]))
    rank, counted = int(me["rank"]), int(me["counted"])
    return Plan(Stage(me["stage"]), pull, rewards=True, rank=rank, players=counted)
