"""Where each agent is in its plan.

Plans lie in one array of words, each followed by room for the bits that it will hear, and for
its rewards if they are summed by block. A plan is
read a piece at a time: a piece is a whole `hold` or `hop`, or one turn of a `signal`.
"""

from typing import Any

import numpy as np

from rayagents.game.bits import words_for
from rayagents.jit import kernel
from rayagents.plan.words import FOREVER, HEADER_WORDS, SEGMENT_WORDS, Header, Ints, Segment

_FIELDS = [
    "absent",
    "base",  # the word at which the plan starts; the other places count from here
    "size",  # words of the plan and its room
    "room",  # the word at which the room starts
    "heard",  # bits heard so far
    "plan_start",  # in rounds, as are all starts and ends
    "plan_end",
    "until",  # what may end the plan early
    "stopped",  # it has
    "earns",  # its rewards will be asked for
    "block_end",  # FOREVER, unless its rewards are summed by block
    "blocks",  # summed so far
    "lucky_arm",  # whose reward stopped the plan
    "lucky_rounds",  # the mask of the first positive rewards in the rounds being resolved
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
CURSOR = np.dtype([(name, np.int64) for name in _FIELDS], align=True)
NOBODY_THERE = np.zeros(1, CURSOR)
NOBODY_THERE[["absent", "period", "plan_end", "block_end"]] = True, 1, FOREVER, FOREVER


@kernel
def plan_size(plan: Ints) -> int:
    block, rounds = plan[Header.BLOCK.value], plan[Header.ROUNDS.value]
    blocks = (rounds + block - 1) // block if block else 0
    return plan[Header.WORDS.value] + words_for(plan[Header.LISTENED.value]) + blocks


@kernel
def first_block_word(cursor: Any, words: Ints) -> int:
    return cursor.base + cursor.room + words_for(words[cursor.base + Header.LISTENED.value])


@kernel
def start_plan(cursor: Any, words: Ints, base: int, now: int) -> None:
    plan = words[base:]
    cursor.base, cursor.size, cursor.room = base, plan_size(plan), plan[Header.WORDS.value]
    cursor.plan_start, cursor.plan_end = now, now + plan[Header.ROUNDS.value]
    cursor.until, cursor.stopped = plan[Header.UNTIL.value], False
    cursor.earns, block = plan[Header.REWARDS.value], plan[Header.BLOCK.value]
    cursor.blocks, cursor.block_end = 0, now + block if block else FOREVER
    cursor.heard, cursor.segment, cursor.piece_end = 0, HEADER_WORDS, now
    cursor.segment_end = now + plan[HEADER_WORDS + Segment.ROUNDS.value]


@kernel
def next_piece(cursor: Any, words: Ints, now: int) -> None:
    segment = words[cursor.base + cursor.segment :]
    if now == cursor.segment_end:
        size = SEGMENT_WORDS + segment[Segment.ARMS.value] + words_for(segment[Segment.BITS.value])
        cursor.segment += size
        segment = segment[size:]
        cursor.segment_end = now + segment[Segment.ROUNDS.value]
    arms, length = segment[Segment.ARMS.value], segment[Segment.LENGTH.value]
    cursor.listens, cursor.home = segment[Segment.LISTENS.value], segment[Segment.HOME.value]
    cursor.piece_start = now
    if length:
        elapsed = now - (cursor.segment_end - segment[Segment.ROUNDS.value])
        cursor.arm = segment[SEGMENT_WORDS + elapsed // length]
        cursor.period = 1 if cursor.arm == cursor.home else FOREVER
        cursor.bit = 64 * (cursor.segment + SEGMENT_WORDS + arms)
        cursor.bit += elapsed if segment[Segment.BITS.value] > length else 0
        cursor.piece_end = min(now + length, cursor.plan_end)
    else:
        cursor.arm, cursor.period = segment[SEGMENT_WORDS], arms
        cursor.piece_end = min(cursor.segment_end, cursor.plan_end)
    cursor.sends = segment[Segment.SENDS.value] if cursor.arm != cursor.home else 0
