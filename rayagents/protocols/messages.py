"""Talking by colliding: numbers as bits, and bits as visits to another agent's arm.

Every agent rests on its home arm. These steps are for a whole team in step: each takes the same
number of rounds for every agent, whatever its part.
"""

from functools import cache, lru_cache

import numpy as np

from rayagents.plan import Bits, Ints, Moves, Stage, hold, signal
from rayagents.protocols.definition import Steps
from rayagents.protocols.story import listener, note_messages
from rayagents.protocols.team import Team


def encode(numbers: Ints, width: int) -> Bits:
    """Each number as `width` bits, least significant first. Each row becomes a row of bits."""
    numbers = np.ascontiguousarray(numbers)
    if numbers.dtype.kind not in "iub":
        raise TypeError(f"only whole numbers can be sent, and these are {numbers.dtype}")
    octets = numbers.astype(np.int64, copy=False).reshape(-1, 1).view(np.uint8)
    bits = np.unpackbits(octets, axis=1, bitorder="little")
    if np.count_nonzero(bits[:, width:]):
        raise ValueError(f"numbers from {numbers.min()} to {numbers.max()} do not fit {width} bits")
    return bits[:, :width].reshape(*numbers.shape[:-1], -1)


def decode(bits: Bits, width: int) -> Ints:
    """The inverse of `encode`."""
    return bits.reshape(-1, width).dot(_place_values(width)).reshape(*bits.shape[:-1], -1)


def broadcast_in_turn(team: Team, numbers: Ints, width: int) -> Steps[Ints]:
    """Each agent in turn sends its numbers to each of the others in turn.

    Returns the others' numbers, a row each, by rank.
    """
    rank, players, home = team.rank, team.players, team.home
    bits = encode(numbers, width)
    before, after = _listening(home, rank, players, len(bits))
    speak = signal(home, team.arms[_others(rank, players)], bits)
    feedback = yield team.plan(Stage.COMM, before + speak + after)
    return _received(_others(rank, players), feedback.collisions, width)


def gather(team: Team, numbers: Ints, width: int) -> Steps[Ints | None]:
    """The others send their numbers to rank 0 in turn. It gets a row from each; they get None."""
    home, length = team.home, len(numbers) * width
    if team.rank == 0:
        listen = hold(home, (team.players - 1) * length, listen=True)
        feedback = yield team.plan(Stage.COMM, listen)
        return _received(_others(0, team.players), feedback.collisions, width)
    speak = signal(home, team.arms[:1], encode(numbers, width))
    yield team.plan(Stage.COMM, _in_my_turn(team, speak))
    return None


def announce(team: Team, numbers: Ints | None, count: int, width: int) -> Steps[Ints]:
    """Rank 0 sends `count` numbers to each of the others in turn, who pass None. All get them."""
    if numbers is not None:
        speak = signal(team.home, team.arms[1 : team.players], encode(numbers, width))
        yield team.plan(Stage.COMM, speak)
        return numbers
    listen = hold(team.home, count * width, listen=True)
    feedback = yield team.plan(Stage.COMM, _in_my_turn(team, listen))
    return _received(_others(1, 2), feedback.collisions, width)[0]


def swap(team: Team, partners: Ints, numbers: Ints, width: int) -> Steps[Ints]:
    """Trade `numbers[i]` for the numbers of rank `partners[i]`, both ways at once, for each i.

    One row of numbers goes to every partner. Partners must name each other. Each visits the
    other's arm for a 1 and stays home for a 0, so they collide exactly when their bits differ. An
    agent that names itself sits that turn out, and gets its own numbers back.
    """
    own = encode(numbers, width)
    moves = signal(team.home, team.arms[partners], own, listen=True)
    feedback = yield team.plan(Stage.COMM, moves)
    theirs = feedback.collisions.reshape(len(partners), -1) ^ own
    received = decode(theirs, width)
    if listener.get():
        met = partners != team.rank
        note_messages(partners[met], theirs[met], received[met], np.resize(own, theirs.shape)[met])
    return received


def _received(senders: Ints, collisions: Bits, width: int) -> Ints:
    bits = collisions.reshape(len(senders), -1)
    numbers = decode(bits, width)
    note_messages(senders, bits, numbers)
    return numbers


def _in_my_turn(team: Team, moves: Moves) -> Moves:
    """Wait while ranks 1 and up take their turns, each as long as `moves`."""
    before, after = team.rank - 1, team.players - 1 - team.rank
    return hold(team.home, before * moves.rounds) + moves + hold(team.home, after * moves.rounds)


@lru_cache(maxsize=2048)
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


@cache
def _place_values(width: int) -> Ints:
    return 1 << np.arange(width)
