"""Where each agent is in its plan.

Plans lie in one array of words, each followed by room for the bits that it will hear. A plan is
read a piece at a time: a piece is a whole `hold` or `hop`, or one turn of a `signal`.
"""

from typing import Any

import numpy as np

from rayagents.game.bits import words_for
from rayagents.jit import kernel
from rayagents.plan.words import FOREVER, HEADER_WORDS, SEGMENT_WORDS, Header, Ints, Segment

_FIELDS = [
    "base",  # the word at which the plan starts; the other places count from here
    "size",  # words of the plan and its room
    "room",  # the word at which the room starts
    "heard",  # bits heard so far
    "plan_start",  # in rounds, as are all starts and ends
    "plan_end",
    "seeks",  # the plan ends when the agent is alone
    "earns",  # its rewards will be asked for
    "segment",  # the word at which the current segment starts
    "segment_end",
    "listens",
    "piece_start",
    "piece_end",
    "period",  # 1 for an agent that sits still, FOREVER for one that signals
    "arm",  # where it sits, or which arm it signals to
    "home",
    "bit",  # the first bit of this turn's signal
    "sends",
    "collided",  # the mask of its collisions in the rounds being resolved
]
SEAT = np.dtype([(name, np.int64) for name in _FIELDS], align=True)


@kernel
def plan_size(plan: Ints) -> int:
    return plan[Header.WORDS.value] + words_for(plan[Header.LISTENED.value])


@kernel
def start_plan(seat: Any, words: Ints, base: int, now: int) -> None:
    plan = words[base:]
    seat.base, seat.size, seat.room = base, plan_size(plan), plan[Header.WORDS.value]
    seat.plan_start, seat.plan_end = now, now + plan[Header.ROUNDS.value]
    seat.seeks, seat.earns = plan[Header.UNTIL_ALONE.value], plan[Header.REWARDS.value]
    seat.heard, seat.segment, seat.piece_end = 0, HEADER_WORDS, now
    seat.segment_end = now + plan[HEADER_WORDS + Segment.ROUNDS.value]


@kernel
def next_piece(seat: Any, words: Ints, now: int) -> None:
    segment = words[seat.base + seat.segment :]
    if now == seat.segment_end:
        size = SEGMENT_WORDS + segment[Segment.ARMS.value] + words_for(segment[Segment.BITS.value])
        seat.segment += size
        segment = segment[size:]
        seat.segment_end = now + segment[Segment.ROUNDS.value]
    arms, length = segment[Segment.ARMS.value], segment[Segment.LENGTH.value]
    seat.listens, seat.home = segment[Segment.LISTENS.value], segment[Segment.HOME.value]
    seat.piece_start = now
    if length:
        elapsed = now - (seat.segment_end - segment[Segment.ROUNDS.value])
        seat.arm = segment[SEGMENT_WORDS + elapsed // length]
        seat.period = 1 if seat.arm == seat.home else FOREVER
        seat.bit = 64 * (seat.segment + SEGMENT_WORDS + arms)
        seat.bit += elapsed if segment[Segment.BITS.value] > length else 0
        seat.piece_end = min(now + length, seat.plan_end)
    else:
        seat.arm, seat.period = segment[SEGMENT_WORDS], arms
        seat.piece_end = min(seat.segment_end, seat.plan_end)
    seat.sends = segment[Segment.SENDS.value] if seat.arm != seat.home else 0
