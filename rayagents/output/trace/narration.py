"""A replayed game in words."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from rayagents.common.formatting import number, plural
from rayagents.output.trace.replay import Timeline, Turn
from rayagents.plan import Bits, Floats, Plan, Stage
from rayagents.results.schema import STAGES
from rayagents.toolkit.coding import encode
from rayagents.toolkit.story import Message

MAX_NUMBERS = 10


def opening(means: Floats) -> Iterator[str]:
    for agent, row in enumerate(np.atleast_2d(means).tolist()):
        whose = f"Means of agent {agent}" if means.ndim > 1 else "Arm means"
        yield f"{whose}: " + "  ".join(f"{arm}: {mean:.6g}" for arm, mean in enumerate(row))
    yield "Agents, arms, ranks and rounds count from 0. Bits go least significant first."


class Narrator:
    """Tells each turn, and each change of stage or phase."""

    def __init__(self, players: int, in_full: bool, tell_plans: bool):
        self._tell_plans = tell_plans
        self._players, self._max_numbers = players, None if in_full else MAX_NUMBERS
        self._labels: dict[int, tuple[int, int, int]] = {}

    def tell(self, turn: Turn) -> Iterator[str]:
        for receiver, sender, message in turn.messages:
            yield from self._message(receiver, sender, message)
        if turn.unlisted:
            yield f"    and {plural(turn.unlisted, 'more message')}, which --all lists"
        remarks: dict[str, list[int]] = {}
        for agent, text in turn.notes:
            remarks.setdefault(text, []).append(agent)
        for agent, plan in turn.plans.items() if self._tell_plans else ():
            label = (plan.stage, plan.restart, plan.phase)
            if label != self._labels.get(agent) and plan.stage in (Stage.EXPLORE, Stage.COMM):
                remarks.setdefault(_activity(plan), []).append(agent)
            self._labels[agent] = label
        for text, agents in remarks.items():
            yield f"round {turn.round:,}: {self._who(agents)} {text}"

    def _who(self, agents: Sequence[int]) -> str:
        if len(agents) == 1:
            return f"agent {agents[0]}"
        everyone = len(agents) == self._players
        return "every agent" if everyone else f"each of agents {', '.join(map(str, agents))}"

    def _message(self, receiver: int, sender: int | None, message: Message) -> Iterator[str]:
        shown = message.numbers[: self._max_numbers].tolist()
        width = len(message.collisions) // len(message.numbers)
        more = " …" if len(shown) < len(message.numbers) else ""

        def spell(bits: Bits) -> str:
            words = bits.reshape(-1, width)[: len(shown)].tolist()
            return " ".join("".join(map(str, word)) for word in words) + more

        heard = spell(message.collisions)
        if message.own_numbers is not None:
            own = encode(message.own_numbers, width)
            heard = f"collisions {heard} xor own {spell(own)} = {spell(message.collisions ^ own)}"
        origin = f"rank {message.sender}" if sender is None else f"agent {sender}"
        yield f"    {origin} → agent {receiver}: {heard} = {' '.join(map(str, shown))}{more}"


def _activity(plan: Plan) -> str:
    phase = f" in phase {plan.phase}" if plan.phase else ""
    if plan.stage == Stage.COMM:
        return f"communicates{phase}"
    return f"explores {plural(plan.arms, 'arm')}{phase}" if plan.arms else f"explores{phase}"


def stages(timeline: Timeline) -> Iterator[str]:
    yield "This policy reacts every round, and sends no plans to tell of. In the rounds drawn:"
    for stage, start, end in timeline.stretches():
        first, last = timeline.first + start, timeline.first + end - 1
        yield f"rounds {first:,} to {last:,}: {stage.name.lower()}"


def ending(row: dict[str, Any]) -> Iterator[str]:
    when = "" if row["commit_round"] is None else f" after {plural(row['commit_round'], 'round')}"
    arms = [agent["arm"] for agent in row["agents"]]
    yield f"Status: {row['status']}{when}" + (f"; the agents hold arms {arms}" if when else "")
    for stage in STAGES:
        rounds, regret = row[f"{stage}_rounds"], number(row[f"{stage}_regret"])
        yield f"  {stage:8}{rounds:>22,} rounds{regret:>18} regret"
    yield f"  {'in all':8}{row['horizon']:>22,} rounds{number(row['regret']):>18} regret"
    yield (
        f"  {row['comm_bits']:,} bits sent; {row['collisions']:,} pulls lost to collisions, "
        f"{row['comm_collisions']:,} of them while communicating"
    )
    for metric in row["metrics"]:
        yield f"  agent {metric['agent']} recorded {metric['name']} = {metric['value']:g}"
