"""How plans and feedback travel: as little-endian 64-bit words, which the server reads in place.

plan      `Header`, then its segments
segment   `Segment`, then its arms, then its bits, packed
feedback  `Reply`, then the sums, then the bits, packed
"""

import struct
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

type Ints = NDArray[np.int64]
type Floats = NDArray[np.float64]
type Bits = NDArray[np.uint8]

FOREVER = 1 << 62
"""More rounds than any game has. Longer spans are cut to this, so they fit in a word."""


class Header(IntEnum):
    """The words that open a plan."""

    WORDS = 0
    ROUNDS = 1
    LISTENED = 2
    STAGE = 3
    REWARDS = 4
    UNTIL = 5
    PHASE = 6
    RANK = 7
    PLAYERS = 8
    ARMS = 9
    RESTART = 10
    DEFERRED = 11
    FINAL_ARM = 12
    FINAL_AFTER = 13
    BLOCK = 14


class Until(IntEnum):
    """What ends a plan before its moves run out."""

    NOTHING = 0
    ALONE = 1
    COLLISION = 2
    REWARD = 3


class Segment(IntEnum):
    """The words that open a segment."""

    ROUNDS = 0
    LISTENS = 1
    SENDS = 2
    ARMS = 3
    HOME = 4
    LENGTH = 5
    BITS = 6


class Reply(IntEnum):
    """The words that open a feedback."""

    ROUNDS = 0
    SUMS = 1
    BITS = 2
    STOPPED = 3


HEADER_WORDS, SEGMENT_WORDS, FEEDBACK_WORDS = len(Header), len(Segment), len(Reply)
HEADER = struct.Struct("<4q ?7x 6q ?7x 3q")
SEGMENT = struct.Struct("<q ?7x ?7x 4q")
FEEDBACK = struct.Struct(f"<{FEEDBACK_WORDS}q")

NO_HOME = -1
"""The home of a segment that is not a signal."""
NOT_LISTENING = -1
"""The count of bits in the feedback of a plan that asked for none."""
