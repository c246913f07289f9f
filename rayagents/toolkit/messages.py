"""Talking by colliding: numbers as bits, and bits as visits to another agent's arm.

Every agent rests on its home arm. These steps are for a whole team in step: each takes the same
number of rounds for every agent, whatever its part.
"""

from functools import lru_cache

import numpy as np

from rayagents.plan import Bits, Feedback, Ints, Moves, Stage, hold, signal
from rayagents.toolkit.definition import Steps
from rayagents.toolkit.story import note_messages
from rayagents.toolkit.team import Team

_SIGNED, _UNSIGNED, _OCTET = map(np.dtype, (np.int64, np.uint64, np.uint8))

MAX_WIDTH = 56
"""The most bits in a number: it must lie within the 8 bytes from the one in which it starts."""


def encode(numbers: Ints, width: int) -> Bits:
    """Each number as `width` bits, least significant first. Each row becomes a row of bits."""
    if numbers.dtype.kind not in "iub":
        raise TypeError(f"only whole numbers can be sent, and these are {numbers.dtype}")
    unsigned = numbers.astype(_UNSIGNED, "C")  # negative numbers become too large
    if unsigned.item(unsigned.argmax()) >> width:
        raise ValueError(f"numbers from {numbers.min()} to {numbers.max()} do not fit {width} bits")
    bits = np.unpackbits(unsigned[..., None].view(_OCTET), -1, count=width, bitorder="little")
    return bits.reshape(*numbers.shape[:-1], -1)


def decode(feedback: Feedback, width: int) -> Ints:
    """The numbers that the collision bits spell, at `width` bits each."""
    packed, bits = feedback.packed_collisions()
    first_bytes, shifts, mask = (_small_places if bits < 1 << 16 else _large_places)(bits, width)
    word_at_each_byte = np.ndarray((len(packed),), _SIGNED, packed + bytes(7), 0, (1,))
    return (word_at_each_byte[first_bytes] >> shifts) & mask


def broadcast_in_turn(team: Team, numbers: Ints, width: int) -> Steps[Ints]:
    """Each agent in turn sends its numbers to each of the others in turn.

    Returns the others' numbers, a row each, by rank.
    """
    if team.players == 1:
        return _nobody(numbers)
    home, others = team.home, _others(team.rank, team.players)
    bits = encode(numbers, width)
    before, after = _listening(home, team.rank, team.players, len(bits))
    feedback = yield team.plan(Stage.COMM, before + signal(home, team.arms[others], bits) + after)
    return _received(others, feedback, width)


def gather(team: Team, numbers: Ints, width: int) -> Steps[Ints | None]:
    """The others send their numbers to rank 0 in turn. It gets a row from each; they get None."""
    if team.players == 1:
        return _nobody(numbers)
    home, length = team.home, len(numbers) * width
    if team.rank == 0:
        listen = hold(home, (team.players - 1) * length, listen=True)
        feedback = yield team.plan(Stage.COMM, listen)
        return _received(_others(0, team.players), feedback, width)
    speak = signal(home, team.arms[:1], encode(numbers, width))
    yield team.plan(Stage.COMM, _in_my_turn(team, speak))
    return None


def announce(team: Team, numbers: Ints | None, count: int, width: int) -> Steps[Ints]:
    """Rank 0 sends `count` numbers to each of the others in turn, who pass None. All get them."""
    if numbers is not None:
        if team.players > 1:
            speak = signal(team.home, team.arms[1 : team.players], encode(numbers, width))
            yield team.plan(Stage.COMM, speak)
        return numbers
    listen = hold(team.home, count * width, listen=True)
    feedback = yield team.plan(Stage.COMM, _in_my_turn(team, listen))
    return _received(_others(1, 2), feedback, width)[0]


def scatter(team: Team, rows: Ints | None, count: int, width: int) -> Steps[Ints | None]:
    """As `announce`, but rank 0 has a row of its own for each of the others. It gets None."""
    if rows is None:
        return (yield from announce(team, None, count, width))
    if team.players > 1:
        speak = signal(team.home, team.arms[1 : team.players], encode(rows, width))
        yield team.plan(Stage.COMM, speak)
    return None


def swap(team: Team, partners: Ints, numbers: Ints, width: int) -> Steps[Ints]:
    """Trade `numbers[i]` for the numbers of rank `partners[i]`, both ways at once, for each i.

    One row of numbers goes to every partner. Partners must name each other. Each visits the
    other's arm for a 1 and stays home for a 0, so they collide exactly when their bits differ. An
    agent that names itself sits that turn out, and gets its own numbers back.
    """
    moves = signal(team.home, team.arms[partners], encode(numbers, width), listen=True)
    feedback = yield team.plan(Stage.COMM, moves)
    received = decode(feedback, width).reshape(len(partners), -1) ^ numbers
    note_messages(partners, feedback, received, numbers, but=team.rank)
    return received


def _nobody(numbers: Ints) -> Ints:
    """What a lone agent receives."""
    return np.zeros((0, len(numbers)), np.int64)


def _received(senders: Ints, feedback: Feedback, width: int) -> Ints:
    numbers = decode(feedback, width).reshape(len(senders), -1)
    note_messages(senders, feedback, numbers)
    return numbers


def _in_my_turn(team: Team, moves: Moves) -> Moves:
    """Wait while ranks 1 and up take their turns, each as long as `moves`."""
    before, after = team.rank - 1, team.players - 1 - team.rank
    return hold(team.home, before * moves.rounds) + moves + hold(team.home, after * moves.rounds)


@lru_cache(maxsize=512)
def _listening(home: int, rank: int, players: int, length: int) -> tuple[Moves, Moves]:
    """How to listen to the senders before oneself, and to those after. Each skips itself."""

    def to_one_sender(place: int) -> Moves:
        ahead, behind = place * length, (players - 2 - place) * length
        return hold(home, ahead) + hold(home, length, listen=True) + hold(home, behind)

    later = players - 1 - rank
    return (
        to_one_sender(rank - 1) * rank if rank else Moves(),
        to_one_sender(rank) * later if later else Moves(),
    )


@lru_cache(maxsize=2048)
def _others(rank: int, players: int) -> Ints:
    return np.delete(np.arange(players), rank)


def _places(bits: int, width: int) -> tuple[Ints, Ints, Ints]:
    if not 0 < width <= MAX_WIDTH or bits % width:
        raise ValueError(
            f"{bits} bits cannot be read as numbers of {width} bits, up to {MAX_WIDTH}"
        )
    starts = np.arange(0, bits, width)
    return starts >> 3, starts & 7, np.array((1 << width) - 1)


_small_places, _large_places = lru_cache(256)(_places), lru_cache(2)(_places)
