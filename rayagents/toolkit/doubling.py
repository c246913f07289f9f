"""The doubling trick: play a protocol that needs the horizon, without knowing it."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from rayagents.toolkit.definition import Steps
from rayagents.toolkit.story import note

SCHEDULES: dict[str, Callable[[int], int]] = {
    "geometric": lambda restart: 2**restart,
    "exponential": lambda restart: 200 * 2 ** (2**restart - 1),
}


def restarting(
    start: Callable[[int], Steps[None]], horizons: Iterable[int], first: int = 0
) -> Steps[None]:
    """Play `start(horizon)` for `horizon` rounds, from nothing, for each horizon in turn.

    `first` is the number by which the ledger knows the first of them.
    """
    for restart, left in enumerate(horizons, first):
        note("starts afresh, for a horizon of {}", left)
        script = start(left)
        plan = next(script)
        while True:
            feedback = yield replace(
                plan, restart=restart, limit=min(plan.limit, left), part_of=plan.commitment
            )
            if not (left := left - feedback.rounds):
                break
            plan = script.send(feedback)
