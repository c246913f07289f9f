"""Runs of pulls: holding an arm, hopping over several, and signalling between two."""

import struct
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rayagents.plan.words import FOREVER, NO_HOME, SEGMENT, Bits, Ints

_pack_hold = struct.Struct(f"{SEGMENT.format} q").pack
_PADDING = [bytes(-size % 8) for size in range(8)]
_WHOLE, _INT64, _UINT64 = (int, np.integer), np.dtype(np.int64), np.dtype(np.uint64)


class Moves:
    """A run of segments, each a pattern of arms repeated for some rounds."""

    __slots__ = ("data", "highest_arm", "listened", "rounds")

    def __init__(self, data: bytes = b"", rounds: int = 0, listened: int = 0, arm: int = 0):
        self.data = data
        self.rounds = rounds
        self.listened = listened
        self.highest_arm = arm

    def __add__(self, then: Moves) -> Moves:
        if not isinstance(then, Moves):
            return NotImplemented
        return Moves(
            self.data + then.data,
            self.rounds + then.rounds,
            self.listened + then.listened,
            self.highest_arm if self.highest_arm > then.highest_arm else then.highest_arm,
        )

    def __mul__(self, times: int) -> Moves:
        times = round_count(times)
        arm = self.highest_arm if times else 0
        return Moves(self.data * times, self.rounds * times, self.listened * times, arm)


def hold(arm: int, rounds: int = FOREVER, *, listen: bool = False, sends: bool = False) -> Moves:
    """Stay on one arm. To hold for ever is to commit to it.

    With `listen`, each round's collision bit comes back. With `sends`, each round counts as a
    bit sent, for signals that are carried by where an agent sits.
    """
    if not (rounds := round_count(rounds)):
        return Moves()
    data = _pack_hold(rounds, listen, sends, 1, NO_HOME, 0, 0, arm := _arm(arm))
    return Moves(data, rounds, rounds if listen else 0, arm)


def hop(arms: ArrayLike, rounds: int, *, start: int = 0, listen: bool = False) -> Moves:
    """Pull `arms` in turn, round and round, beginning with `arms[start]`."""
    if not (rounds := round_count(rounds)):
        return Moves()
    pattern = _pattern(arms)
    turn = 8 * start % len(pattern)
    head = SEGMENT.pack(rounds, listen, False, len(pattern) // 8, NO_HOME, 0, 0)
    data = b"".join((head, pattern[turn:], pattern[:turn]))
    return Moves(data, rounds, rounds if listen else 0, _highest(pattern))


def dwell(arms: ArrayLike, rounds: int, *, sends: bool = False) -> Moves:
    """Hold each of `arms` in turn, for so many rounds each."""
    if not (rounds := round_count(rounds)) or not np.size(arms):
        return Moves()
    pattern = _pattern(arms)
    first = np.frombuffer(hold(0, rounds, sends=sends).data, np.int64)
    segments = first[None].repeat(len(pattern) // 8, 0)
    segments[:, -1] = np.frombuffer(pattern, np.int64)
    return Moves(segments.tobytes(), rounds * len(segments), 0, _highest(pattern))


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
    packed = np.packbits(bits, bitorder="little").tobytes()
    return signal_packed(home, pattern, packed, length, bits.size, listen)


def signal_packed(
    home: int, to: bytes, packed: bytes, length: int, bits: int, listen: bool = False
) -> Moves:
    """`signal`, given its arms as words and its bits packed, with `length` of them in a turn."""
    turns, highest = len(to) // 8, _highest(to)
    rounds = turns * length
    head = SEGMENT.pack(rounds, listen, True, turns, home := _arm(home), length, bits)
    data = b"".join((head, to, packed, _PADDING[len(packed) % 8]))
    return Moves(data, rounds, rounds if listen else 0, highest if highest > home else home)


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
        rounds, listens, sends, count, home, length, bits = SEGMENT.unpack_from(moves.data, at)
        at += SEGMENT.size
        arms = np.frombuffer(moves.data, np.int64, count, at)
        at += arms.nbytes
        packed = np.frombuffer(moves.data, np.uint8, -(-bits // 64) * 8, at)
        at += packed.nbytes
        unpacked = np.unpackbits(packed, count=bits, bitorder="little")
        found.append(Pattern(rounds, listens, sends, arms, home, length, unpacked))
    return found


def round_count(rounds: Any) -> int:
    if type(rounds) is not int:
        if not isinstance(rounds, _WHOLE):
            raise TypeError(f"a count of rounds must be a whole number, not {rounds!r}")
        rounds = int(rounds)
    if rounds < 0:
        raise ValueError(f"a count of rounds cannot be negative, and this one is {rounds}")
    return rounds if rounds < FOREVER else FOREVER


def _arm(arm: Any) -> int:
    if type(arm) is int and arm >= 0:
        return arm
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
    place = np.frombuffer(pattern, _UINT64).argmax()  # a negative arm is the highest of all
    return _arm(np.frombuffer(pattern, _INT64).item(place))


_remembered_highest = lru_cache(maxsize=1024)(_find_highest)
