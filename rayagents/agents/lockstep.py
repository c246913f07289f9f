"""Playing plans one round per exchange. It is slow, and there to check the server's shortcuts."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from rayagents.plan import FOREVER, Feedback, Moves, Plan, hold, patterns
from rayagents.protocols.definition import Steps

ROUNDS_AT_ONCE = 1024


def one_round_at_a_time(script: Steps[None]) -> Steps[None]:
    plan = next(script)
    while True:
        plan = script.send((yield from _play(plan)))


def _play(plan: Plan) -> Steps[Feedback]:
    heard, played = bytearray(), 0
    for pull, listens in islice(_pulls(plan), plan.rounds):
        played += 1
        deferred = plan.deferred or played < plan.rounds
        feedback = yield replace(plan, moves=pull, limit=1, until_alone=False, deferred=deferred)
        collided = int(feedback.collisions[0])
        if listens:
            heard.append(collided)
        if plan.until_alone and not collided:
            break
    return Feedback.of(played, feedback.rewards, np.frombuffer(heard, np.uint8))


def _pulls(plan: Plan) -> Iterator[tuple[Moves, bool]]:
    for number, pattern in enumerate(patterns(plan.moves)):
        # A commitment stays one: it is still held for ever, though only a round is played.
        commits = number == 0 and pattern.rounds == FOREVER and len(pattern.arms) == 1
        span = FOREVER if commits and not plan.until_alone else 1
        for first in range(0, pattern.rounds, ROUNDS_AT_ONCE):
            rounds = np.arange(first, min(first + ROUNDS_AT_ONCE, pattern.rounds))
            sending = pattern.sends & (pattern.addressed(rounds) != pattern.home)
            for arm, sends in zip(pattern.pulls(rounds).tolist(), sending.tolist(), strict=True):
                yield hold(arm, span, listen=True, sends=sends), pattern.listens
