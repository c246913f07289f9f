"""What `rayagents protocols` prints."""

import inspect
import textwrap

from rayagents.agents.runner import Option
from rayagents.catalogue.built_in import built_in
from rayagents.catalogue.lookup import find_protocol


def listing() -> str:
    return "\n\n".join(map(_entry, built_in()))


def _entry(name: str) -> str:
    protocol = find_protocol(name)
    runner = protocol.runner
    traits, idea = protocol.traits, (inspect.getdoc(runner.function) or "").split("\n\n")[0]
    needs = {
        "rewards in [0, 1]": traits.bounded_rewards,
        "one agent": traits.single_agent,
        "M < K": traits.spare_arm,
        "collision sensing": traits.senses_collisions,
    }
    made_for = {
        "a mean for each agent": not traits.equal_means,
        "no sensing": traits.senses_collisions is False,
        "arrivals": not traits.common_start,
        "departures": not traits.nobody_leaves,
    }
    facts = {
        "options": "; ".join(_option(*item) for item in runner.options.items()),
        "needs": ", ".join(need for need, holds in needs.items() if holds),
        "also for": ", ".join(game for game, holds in made_for.items() if holds),
        "assumes": protocol.assumptions() or "nothing beyond SIC-MMAB",
        "cost": "" if runner.plans_ahead else "grows with the horizon, as it reacts every round",
        "source": traits.source,
    }
    lines = [idea, *(f"{what}: {fact}" for what, fact in facts.items() if fact)]
    wrapper = textwrap.TextWrapper(100, initial_indent="    ", subsequent_indent="    ")
    return "\n".join([name, *map(wrapper.fill, lines)])


def _option(name: str, option: Option) -> str:
    values = "|".join(option.kind) if isinstance(option.kind, tuple) else None
    text = f"{name}={values or ('N' if option.kind is int else 'NUMBER')}"
    return text if option.default is None else f"{text} (default {option.default})"
