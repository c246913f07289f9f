"""What an agent may ask and what it hears: all that protocols and the game share.

An agent yields a `Plan` and is sent its `Feedback`. A plan's `Moves` are made by `hold`, `hop`
and `signal`, joined with `+` and repeated with `*`. Arms and ranks count from 0.

Both travel as little-endian 64-bit words, which the arm server reads in place:

    plan      `Header`, then its segments
    segment   `Segment`, then its arms, then its bits, packed
    feedback  rounds played, count of sums, count of bits, then the sums, then the bits, packed
"""

import struct
from dataclasses import dataclass, field
from enum import IntEnum
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ints: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]
Bits: TypeAlias = NDArray[np.uint8]

FOREVER = 1 << 62
"""More rounds than any game has. Longer spans are cut to this, so they fit in a word."""


class Stage(IntEnum):
    """What an agent is doing. A round is booked to the highest stage that any agent is in."""

    EXPLOIT = 0
    EXPLORE = 1
    INIT = 2
    COMM = 3


class Header(IntEnum):
    """The words that open a plan."""

    WORDS = 0
    ROUNDS = 1
    LISTENED = 2
    STAGE = 3
    REWARDS = 4
    UNTIL_ALONE = 5
    PHASE = 6
    RANK = 7
    PLAYERS = 8
    ARMS = 9
    RESTART = 10
    DEFERRED = 11
    FINAL_ARM = 12
    FINAL_AFTER = 13


class Segment(IntEnum):
    """The words that open a segment."""

    ROUNDS = 0
    LISTENS = 1
    SENDS = 2
    ARMS = 3
    HOME = 4
    LENGTH = 5
    BITS = 6


HEADER_WORDS, SEGMENT_WORDS, FEEDBACK_WORDS = len(Header), len(Segment), 3
NO_HOME, NOT_LISTENING, NO_COMMITMENT = -1, -1, (-1, 0)
MOST_LISTENED = 1 << 32

_HEADER = struct.Struct("<4q ?7x ?7x 5q ?7x 2q")
_pack_header = _HEADER.pack
_SEGMENT = struct.Struct("<q ?7x ?7x 4q")
_pack_hold = struct.Struct(f"{_SEGMENT.format} q").pack
_unpack_feedback = struct.Struct(f"<{FEEDBACK_WORDS}q").unpack_from
_WHOLE = (int, np.integer)
_INT64, _FLOAT64 = np.dtype(np.int64), np.dtype(np.float64)


class Moves:
    """A run of segments, each a pattern of arms repeated for some rounds."""

    __slots__ = ("data", "highest_arm", "listened", "rounds")

    def __init__(self, data: bytes = b"", rounds: int = 0, listened: int = 0, arm: int = 0):
        self.data = data
        self.rounds = rounds
        self.listened = listened
        self.highest_arm = arm

    def __add__(self, then: "Moves") -> "Moves":
        if not isinstance(then, Moves):
            return NotImplemented
        return Moves(
            self.data + then.data,
            self.rounds + then.rounds,
            self.listened + then.listened,
            self.highest_arm if self.highest_arm > then.highest_arm else then.highest_arm,
        )

    def __mul__(self, times: int) -> "Moves":
        times = _span(times)
        arm = self.highest_arm if times else 0
        return Moves(self.data * times, self.rounds * times, self.listened * times, arm)


def hold(arm: int, rounds: int = FOREVER, *, listen: bool = False, sends: bool = False) -> Moves:
    """Stay on one arm. To hold for ever is to commit to it.

    With `listen`, each round's collision bit comes back. With `sends`, each round counts as a
    bit sent, for signals that are carried by where an agent sits.
    """
    if not (rounds := _span(rounds)):
        return Moves()
    data = _pack_hold(rounds, listen, sends, 1, NO_HOME, 0, 0, arm := _arm(arm))
    return Moves(data, rounds, rounds if listen else 0, arm)


def hop(arms: ArrayLike, rounds: int, *, start: int = 0, listen: bool = False) -> Moves:
    """Pull `arms` in turn, round and round, beginning with `arms[start]`."""
    if not (rounds := _span(rounds)):
        return Moves()
    pattern = _pattern(arms)
    turn = 8 * start % len(pattern)
    head = _SEGMENT.pack(rounds, listen, False, len(pattern) // 8, NO_HOME, 0, 0)
    data = b"".join((head, pattern[turn:], pattern[:turn]))
    return Moves(data, rounds, rounds if listen else 0, _highest(pattern))


def signal(home: int, to: ArrayLike, bits: Bits, *, listen: bool = False) -> Moves:
    """Send `bits` to each arm of `to` in turn: a 1 is a visit there, a 0 is a round at `home`.

    `bits` is one row for all, or a row for each. A turn that is addressed to `home` is spent
    waiting there, and sends nothing.
    """
    pattern = _pattern(to)
    turns = len(pattern) // 8
    if not isinstance(bits, np.ndarray):
        bits = np.array(bits)
    if bits.ndim != 1 and bits.shape[:-1] != (turns,):
        raise ValueError(f"bits must be one row or {turns} rows, not of shape {bits.shape}")
    if not (length := bits.shape[-1]):
        return Moves()
    rounds = turns * length
    packed = np.packbits(bits, bitorder="little").tobytes()
    head = _SEGMENT.pack(rounds, listen, True, turns, home := _arm(home), length, bits.size)
    data = head + pattern + packed + bytes(-len(packed) % 8)
    return Moves(data, rounds, rounds if listen else 0, max(home, _highest(pattern)))


@dataclass(frozen=True, eq=False)
class Plan:
    """What an agent will pull until it next needs to look, and what it wants to hear.

    It is checked and packed when it is made.
    """

    stage: Stage
    moves: Moves
    rewards: bool = False
    """Ask for the sum of the rewards won on each arm."""
    until_alone: bool = False
    """End the plan after its first round without a collision."""

    # The agent's own view of the game. Only the ledger reads it.
    phase: int = 0
    rank: int = -1
    players: int = 0
    arms: int = 0
    restart: int = 0

    limit: int = FOREVER
    """Cut the moves to this many rounds."""
    deferred: bool = False
    """Leave the rewards to be drawn with those of the next plan that asks for them."""

    part_of: tuple[int, int] | None = None
    """The `commitment` of a longer plan that the engine cut this one from."""

    rounds: int = field(init=False)
    data: bytes = field(init=False, repr=False)

    def __post_init__(self) -> None:
        moves = self.moves
        if type(self.stage) is not Stage or type(moves) is not Moves:
            raise TypeError("a Plan starts with a Stage and then its moves")
        rounds = min(moves.rounds, _span(self.limit))
        if not rounds:
            raise ValueError("the plan is empty")
        if (listened := min(moves.listened, rounds)) > MOST_LISTENED:
            raise ValueError(f"a plan may ask for at most {MOST_LISTENED:,} collision bits")
        if self.rewards and self.until_alone:
            raise ValueError("a plan that runs until it is alone cannot ask for rewards")
        try:
            header = _pack_header(
                HEADER_WORDS + len(moves.data) // 8, rounds, listened, self.stage, self.rewards,
                self.until_alone, self.phase, self.rank, self.players, self.arms, self.restart,
                self.deferred, *self.commitment,
            )  # fmt: skip
        except struct.error:
            raise TypeError("a Plan's labels must be whole numbers") from None
        vars(self).update(rounds=rounds, data=header + moves.data)

    @property
    def commitment(self) -> tuple[int, int]:
        """The arm that the plan ends by holding for ever, or -1, and after how many rounds."""
        if self.part_of:
            return self.part_of
        if self.moves.rounds >= FOREVER and self.limit >= FOREVER and not self.until_alone:
            after = 0
            for pattern in patterns(self.moves):
                if pattern.rounds == FOREVER and len(pattern.arms) == 1 and after < FOREVER:
                    return pattern.arms.item(), after
                after += pattern.rounds
        return NO_COMMITMENT

    @classmethod
    def from_bytes(cls, data: bytes) -> "Plan":
        """Enough of a plan to say what it pulls and how it is labelled."""
        _, rounds, listened, stage, *labels, _, _, _ = _HEADER.unpack_from(data)
        return cls(Stage(stage), Moves(data[_HEADER.size :], rounds, listened), *labels)


class Feedback:
    """What came of an agent's own plan."""

    __slots__ = ("_data",)

    def __init__(self, data: bytes):
        self._data = data

    def spanning(self, rounds: int, collisions: Bits | None) -> "Feedback":
        """The feedback of a longer plan that ended with this one, and has its reward sums."""
        sums = _unpack_feedback(self._data)[1]
        counts = [rounds, sums, NOT_LISTENING if collisions is None else len(collisions)]
        rewards = self._data[8 * FEEDBACK_WORDS : 8 * (FEEDBACK_WORDS + sums)]
        packed = b"" if collisions is None else np.packbits(collisions, bitorder="little").tobytes()
        return Feedback(np.array(counts, np.int64).tobytes() + rewards + packed)

    @property
    def rounds(self) -> int:
        """How long the plan ran."""
        return _unpack_feedback(self._data)[0]

    @property
    def rewards(self) -> Floats:
        """The sum of the rewards on each arm."""
        if not (sums := _unpack_feedback(self._data)[1]):
            raise ValueError("the plan did not ask for rewards: give it rewards=True")
        return np.frombuffer(self._data, _FLOAT64, sums, 8 * FEEDBACK_WORDS)

    @property
    def collisions(self) -> Bits:
        """A bit for each round spent listening: 1 for a collision."""
        packed, bits = self.packed_collisions()
        return np.unpackbits(np.frombuffer(packed, np.uint8), count=bits, bitorder="little")

    def packed_collisions(self) -> tuple[bytes, int]:
        """The same bits, eight to a byte from the least significant, and how many there are."""
        _, sums, bits = _unpack_feedback(self._data)
        if bits == NOT_LISTENING:
            raise ValueError("the plan did not ask for collisions: give its moves listen=True")
        return self._data[8 * (FEEDBACK_WORDS + sums) :], bits


class Pattern(NamedTuple):
    """One segment, unpacked."""

    rounds: int
    listens: bool
    sends: bool
    arms: Ints
    home: int
    length: int
    bits: Bits

    def addressed(self, rounds: Ints) -> Ints:
        """The arm that the given rounds of the segment aim at."""
        return self.arms[rounds // max(self.length, 1) % len(self.arms)]

    def pulls(self, rounds: Ints) -> Ints:
        """The arm that the given rounds of the segment pull."""
        if not self.length:
            return self.addressed(rounds)
        return np.where(self.bits[rounds % len(self.bits)], self.addressed(rounds), self.home)


def patterns(moves: Moves) -> list[Pattern]:
    """Unpack moves, for those who need them round by round."""
    found, at = [], 0
    while at < len(moves.data):
        rounds, listens, sends, count, home, length, bits = _SEGMENT.unpack_from(moves.data, at)
        at += _SEGMENT.size
        arms = np.frombuffer(moves.data, np.int64, count, at)
        at += arms.nbytes
        packed = np.frombuffer(moves.data, np.uint8, -(-bits // 64) * 8, at)
        at += packed.nbytes
        unpacked = np.unpackbits(packed, count=bits, bitorder="little")
        found.append(Pattern(rounds, listens, sends, arms, home, length, unpacked))
    return found


def _span(rounds: Any) -> int:
    if type(rounds) is not int:
        if not isinstance(rounds, _WHOLE):
            raise TypeError(f"a count of rounds must be a whole number, not {rounds!r}")
        rounds = int(rounds)
    if rounds < 0:
        raise ValueError(f"a count of rounds cannot be negative, and this one is {rounds}")
    return rounds if rounds < FOREVER else FOREVER


def _arm(arm: Any) -> int:
    if not isinstance(arm, _WHOLE) or arm < 0:
        raise ValueError(f"arm {arm} does not exist")
    return int(arm)


def _pattern(arms: ArrayLike) -> bytes:
    pattern = np.asarray(arms)
    if not pattern.size:
        raise ValueError("there are no arms to pull")
    if pattern.dtype is not _INT64:
        if pattern.dtype.kind not in "iu":
            raise TypeError(f"arms must be whole numbers, not {pattern.dtype}")
        pattern = pattern.astype(np.int64)
    return pattern.tobytes()


def _highest(pattern: bytes) -> int:
    return _remembered_highest(pattern) if len(pattern) <= 1024 else _find_highest(pattern)


def _find_highest(pattern: bytes) -> int:
    arms = np.frombuffer(pattern, np.int64)
    _arm(arms.min())
    return int(arms.max())


_remembered_highest = lru_cache(maxsize=1024)(_find_highest)
