"""How a protocol declares itself.

A protocol is a generator function. By the names of its parameters it asks for `arms`, `rng`,
`horizon` and, if it assumes that M is known, `players`. Any other parameter is an option.
"""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any

from rayagents.plan import Feedback, Plan

type Steps[Result] = Generator[Plan, Feedback, Result]
"""Part of a protocol: it yields plans, hears their feedback, and returns what it learnt."""


@dataclass(frozen=True)
class Traits:
    """What a protocol assumes, beyond what its parameters say."""

    name: str | None = None
    source: str = ""
    """Where it was published."""
    bounded_rewards: bool = False
    """It needs rewards in [0, 1]."""
    single_agent: bool = False
    spare_arm: bool = False
    """It needs M < K."""
    senses_collisions: bool | None = None
    """It needs to, or says that it does not. Unsaid, it is at fault if it asks for what it
    lacks."""
    shared_clock: bool | Callable[..., bool] = False
    """Its agents are told the round of their `entry`. It may depend on the options, as keywords."""
    equal_means: bool = True
    """It takes every agent to have the same means. As with the next two, it may be played where
    that is false, and its rows then say so."""
    common_start: bool = True
    nobody_leaves: bool = True
    also_assumes: str = ""
    """Anything else that its rows should say."""
    senses_draws: bool = False
    """Its agents see an arm's draw even when they collide."""
    centralised: bool = False
    """One step chooses for the whole team: `step(team, arms, rng)` sets each `team[i].arm`."""
    commits: bool = True
    """It means to settle on an arm for good."""
    patience: float = 60
    """Seconds that an agent may take over one plan or step, before it is held to be stuck."""
    check_options: Callable[..., object] | None = None
    """Called with the options as keywords; raises `ValueError` to refuse them."""
    theory: Any = None
    """For an elimination protocol, its `Rules`: the report predicts costs from them."""
    pool_rounds: Callable[..., int] | None = None
    """For any other, its longest exchange by players, arms, width and the options as keywords, to
    foresee its memory."""
    plans: Callable[[int, int, int], float] | None = None
    """If its agents do not plan in step, about how many plans a game has, by M, K and T."""
    busy_rounds: Callable[..., tuple[int, int]] | None = None
    """If it chooses many pulls one by one: by the horizon and the options as keywords, the round
    up to which it does, and how many they are."""


def protocol[Function: Callable[..., Any]](**traits: Any) -> Callable[[Function], Function]:
    """Attach `Traits` to a protocol. One that is content with the defaults needs none."""

    def declare(function: Function) -> Function:
        function.traits = Traits(**traits)  # type: ignore[attr-defined]
        return function

    return declare
