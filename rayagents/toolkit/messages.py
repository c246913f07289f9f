"""Talking by colliding: a 1 is a visit to another agent's arm.

Every agent rests on its home arm. These steps are for a whole team in step: each takes the same
number of rounds for every agent, whatever its part.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rayagents.plan import Feedback, Ints, Moves, Stage, hold, signal
from rayagents.toolkit.coding import decode, pack, places, send, unpack
from rayagents.toolkit.definition import Steps
from rayagents.toolkit.story import listener, note_messages
from rayagents.toolkit.team import Team

SMALL_FRAME = 1500
"""Numbers in a broadcast, up to which its layout is worth remembering."""


def broadcast_in_turn(team: Team, numbers: Ints, width: int) -> Steps[Ints]:
    """Each agent in turn sends its numbers to each of the others in turn.

    Returns the others' numbers, a row each, by rank.
    """
    return np.delete((yield from all_to_all(team, numbers, width)), team.rank, 0)


def all_to_all(team: Team, numbers: Ints, width: int) -> Steps[Ints]:
    """The same, with the agent's own row in its place among the others'."""
    rank, players, count = team.rank, team.players, len(numbers)
    if players == 1:
        return numbers[None]
    view = rank, players, team.arms[:players].tobytes(), count, width
    frame = (_small_frame if players * count <= SMALL_FRAME else _frame)(*view)
    feedback = yield team.plan(Stage.COMM, frame.filled(pack(numbers, width)))
    if players * count <= SMALL_FRAME:
        rows = unpack(feedback.packed_collisions()[0], *_places_around(rank, players, count, width))
        rows[rank] = numbers
    else:
        others = decode(feedback, width).reshape(-1, count)
        rows = np.concatenate((others[:rank], numbers[None], others[rank:]))
    if listener.get():
        note_messages(_others(rank, players), feedback, np.delete(rows, rank, 0))
    return rows


def gather(team: Team, numbers: Ints, width: int) -> Steps[Ints | None]:
    """The others send their numbers to rank 0 in turn. It gets a row from each; they get None."""
    if team.players == 1:
        return _nobody(numbers)
    home, length = team.home, len(numbers) * width
    if team.rank == 0:
        listen = hold(home, (team.players - 1) * length, listen=True)
        feedback = yield team.plan(Stage.COMM, listen)
        return _received(_others(0, team.players), feedback, width)
    speak = send(home, team.arms[:1], numbers, width)
    yield team.plan(Stage.COMM, in_my_turn(team, speak))
    return None


def announce(team: Team, numbers: Ints | None, count: int, width: int) -> Steps[Ints]:
    """Rank 0 sends `count` numbers to each of the others in turn, who pass None. All get them."""
    if numbers is not None:
        if team.players > 1:
            speak = send(team.home, team.arms[1 : team.players], numbers, width)
            yield team.plan(Stage.COMM, speak)
        return numbers
    listen = hold(team.home, count * width, listen=True)
    feedback = yield team.plan(Stage.COMM, in_my_turn(team, listen))
    return _received(_others(1, 2), feedback, width)[0]


def scatter(team: Team, rows: Ints | None, count: int, width: int) -> Steps[Ints | None]:
    """As `announce`, but rank 0 has a row of its own for each of the others. It gets None."""
    if rows is None:
        return (yield from announce(team, None, count, width))
    if team.players > 1:
        speak = send(team.home, team.arms[1 : team.players], rows, width)
        yield team.plan(Stage.COMM, speak)
    return None


def swap(team: Team, partners: Ints, numbers: Ints, width: int) -> Steps[Ints]:
    """Trade `numbers[i]` for the numbers of rank `partners[i]`, both ways at once, for each i.

    One row of numbers goes to every partner. Partners must name each other. Each visits the
    other's arm for a 1 and stays home for a 0, so they collide exactly when their bits differ. An
    agent that names itself sits that turn out, and gets its own numbers back.
    """
    moves = send(team.home, team.arms[partners], numbers, width, listen=True)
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


def in_my_turn(team: Team, moves: Moves) -> Moves:
    """Wait while ranks 1 and up take their turns, each as long as `moves`."""
    before, after = _waits(team.home, team.rank, team.players, moves.rounds)
    return before + moves + after


@lru_cache(maxsize=4096)
def _waits(home: int, rank: int, players: int, turn: int) -> tuple[Moves, Moves]:
    return hold(home, (rank - 1) * turn), hold(home, (players - 1 - rank) * turn)


class _Frame(NamedTuple):
    """A broadcast's moves but for the agent's own bits, which are all that differs between
    games."""

    blank: Moves
    before: bytes
    after: bytes

    def filled(self, packed: bytes) -> Moves:
        blank, before, after = self
        return Moves(before + packed + after, blank.rounds, blank.listened, blank.highest_arm)


def _frame(rank: int, players: int, homes: bytes, count: int, width: int) -> _Frame:
    """Listen to the senders before oneself, speak, and listen to those after. Each skips itself."""
    arms, length = np.frombuffer(homes, np.int64), count * width
    home = arms.item(rank)

    def hear_senders(senders: int, place: int) -> Moves:
        if not senders:
            return Moves()
        ahead, behind = place * length, (players - 2 - place) * length
        return (hold(home, ahead) + hold(home, length, listen=True) + hold(home, behind)) * senders

    silence = signal(home, arms[_others(rank, players)], np.zeros(length, np.uint8))
    opening = hear_senders(rank, rank - 1) + silence
    blank = opening + hear_senders(players - 1 - rank, rank)
    start = len(opening.data) - 8 * -(-length // 64)  # a signal ends with its bits, in whole words
    return _Frame(blank, blank.data[:start], blank.data[start + -(-length // 8) :])


_small_frame = lru_cache(maxsize=1024)(_frame)


@lru_cache(maxsize=1024)
def _places_around(rank: int, players: int, count: int, width: int) -> tuple[Ints, Ints, Ints]:
    """Of the numbers heard, a row for each rank, with a stand-in for the agent's own."""
    first_bytes, shifts, mask = places((players - 1) * count * width, width)
    rows = np.insert(np.arange(players - 1), rank, 0)
    return first_bytes.reshape(-1, count)[rows], shifts.reshape(-1, count)[rows], mask


@lru_cache(maxsize=2048)
def _others(rank: int, players: int) -> Ints:
    return np.delete(np.arange(players), rank)
