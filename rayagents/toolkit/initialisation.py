"""How agents that know nothing of each other come to distinct ranks, and learn their number."""

import math

import numpy as np

from rayagents.plan import FOREVER, Ints, Plan, Stage, hold, hop
from rayagents.toolkit.definition import Steps
from rayagents.toolkit.story import note
from rayagents.toolkit.team import Team

FIRST_DRAWS, MAX_DRAWS, HOPELESS = 32, 1 << 16, 1 << 20


def chair_rounds(arms: int, horizon: int) -> int:
    """⌈K ln T⌉ rounds leave someone unseated with probability at most M/T."""
    return max(1, math.ceil(arms * math.log(horizon)))


def initialise(arms: int, rounds: int, rng: np.random.Generator) -> Steps[tuple[int, Team]]:
    """MusicalChairs for `rounds` rounds, then Estimate_M. Returns the chair and the team."""
    chair = yield from musical_chairs(arms, rounds, rng)
    rank, players = yield from estimate_m(chair, arms)
    return chair, Team(rank, players, np.arange(arms))


def musical_chairs(
    arms: int, rounds: int, rng: np.random.Generator, sensing: bool = True
) -> Steps[int]:
    """Pull uniformly until alone, then stay. An agent that is never alone keeps its last arm.

    Without `sensing` it stays at its first reward, which proves that nobody else is there.
    """
    chair, spent, _ = yield from _seek(np.arange(arms), rng, rounds, sensing)
    note("takes chair {} on try {}", chair, spent)
    if spent < rounds:
        yield Plan(Stage.INIT, hold(chair, rounds - spent))
    return chair


def take_chair(arms: int, rng: np.random.Generator, spell: int | None = None) -> Steps[int]:
    """Seat every agent on an arm of its own, without fail, and end in the same round for all.

    After each spell of musical chairs the unseated sweep the arms while the seated stay, so that
    everyone learns whether another is needed. The spells grow, unless `spell` gives their rounds.
    """
    everywhere, rounds, chair, seated = np.arange(arms), spell or 2 * arms.bit_length(), 0, False
    while True:
        spent = 0
        if not seated:
            chair, spent, seated = yield from _seek(everywhere, rng, rounds)
        if seated:
            roll_call = hold(chair, rounds - spent) + hold(chair, arms, listen=True)
            if not (yield Plan(Stage.INIT, roll_call)).collisions.any():
                note("takes chair {}", chair)
                return chair
        else:
            yield Plan(Stage.INIT, hop(everywhere, arms))
        rounds = spell or max(2 * rounds, arms)


def seek_free_arm(
    choices: Ints, rng: np.random.Generator, rounds: int = FOREVER
) -> Steps[tuple[int, int]]:
    """Draw among `choices` until alone or out of rounds. Returns the last arm and rounds spent.

    After a million draws in vain, no choice is free (the chance that one is, is below e^−256).
    The agent then takes them in turn, which loses the same on average and costs nothing to play.
    """
    arm, spent, _ = yield from _seek(choices, rng, rounds)
    return arm, spent


def _seek(
    choices: Ints, rng: np.random.Generator, rounds: int, sensing: bool = True
) -> Steps[tuple[int, int, bool]]:
    """Also returns whether the agent ended alone."""
    spent = 0
    while True:
        if spent < HOPELESS or not sensing:
            length = min(max(spent, FIRST_DRAWS), MAX_DRAWS, rounds - spent)
            pulls = choices[rng.integers(len(choices), size=length)]
        else:
            length, pulls = rounds - spent, choices
        moves = hop(pulls, length)
        feedback = yield Plan(Stage.INIT, moves, until_alone=sensing, until_reward=not sensing)
        spent += feedback.rounds
        if feedback.stopped or spent == rounds:
            return int(pulls[(feedback.rounds - 1) % len(pulls)]), spent, feedback.stopped


def estimate_m(chair: int, arms: int) -> Steps[tuple[int, int]]:
    """Wait on the k-th chair for 2k rounds, then hop: each pair of agents meets exactly once.

    Those met while waiting have lower chairs. Returns the agent's rank and the team's size.
    """
    wait = 2 * (chair + 1)
    tour = hop(np.arange(arms), 2 * arms - wait, start=chair + 1, listen=True)
    feedback = yield Plan(Stage.INIT, hold(chair, wait, listen=True) + tour)
    met = feedback.collisions
    rank, players = int(np.count_nonzero(met[:wait])), 1 + int(np.count_nonzero(met))
    note("counts {} agents, and has rank {}", players, rank)
    return rank, players
