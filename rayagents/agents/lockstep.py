"""Playing plans one round per exchange. It is slow, and there to check the server's shortcuts."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from rayagents.plan import Feedback, Moves, Plan, hold, patterns
from rayagents.toolkit.definition import Steps

ROUNDS_AT_ONCE = 1024


def one_round_at_a_time(script: Steps[None]) -> Steps[None]:
    plan = next(script)
    while True:
        plan = script.send((yield from _play(plan)))


def _play(plan: Plan) -> Steps[Feedback]:
    heard, blocks, played, (final_arm, after) = bytearray(), [], 0, plan.commitment
    for pull in islice(_pulls(plan), plan.rounds):
        commitment = final_arm, max(0, after - played)
        played += 1
        ends_block = plan.block and played % plan.block == 0
        deferred = plan.deferred or not (played == plan.rounds or ends_block)
        feedback = yield replace(plan, moves=pull, block=0, deferred=deferred, part_of=commitment)
        if pull.listened:
            heard.append(int(feedback.collisions[0]))
        if plan.block and (feedback.stopped or not deferred):
            blocks.append(feedback.rewards.cumsum()[-1])  # in the server's order
        if feedback.stopped:
            break
    collisions = np.frombuffer(heard, np.uint8) if plan.moves.listened else None
    return feedback.spanning(played, collisions, blocks)


def _pulls(plan: Plan) -> Iterator[Moves]:
    for pattern in patterns(plan.moves):
        for first in range(0, pattern.rounds, ROUNDS_AT_ONCE):
            rounds = np.arange(first, min(first + ROUNDS_AT_ONCE, pattern.rounds))
            sending = pattern.sends & (pattern.addressed(rounds) != pattern.home)
            for arm, sends in zip(pattern.pulls(rounds).tolist(), sending.tolist(), strict=True):
                yield hold(arm, 1, listen=pattern.listens, sends=sends)
