"""SIC-MMAB: as the paper has it, and as its authors' code has it."""

import math
from dataclasses import replace

import numpy as np

from rayagents.toolkit.definition import Steps, protocol
from rayagents.toolkit.elimination import Rules, eliminate, lowest_ranks_leave
from rayagents.toolkit.pools import all_pairs, all_pairs_rounds
from rayagents.toolkit.tallies import RunningSums, Tally

PAPER = Rules(all_pairs, all_pairs_rounds, tally=RunningSums)
AUTHORS = replace(
    PAPER,
    tally=Tally,
    radius=lambda pulls, horizon: math.sqrt(2 * math.log(horizon) / pulls),
    chair_rounds=lambda arms, horizon: math.ceil(math.e * arms * math.log(horizon)) + 1,
    first_phase=lambda players: (players - 1).bit_length() + 1,
    leave=lowest_ranks_leave,
)


@protocol(
    source="Boursier and Perchet, NeurIPS 2019, arXiv 1809.08151",
    bounded_rewards=True,
    senses_collisions=True,
    theory=PAPER,
)
def sic_mmab(arms: int, horizon: int, rng: np.random.Generator) -> Steps[None]:
    """Explore in doubling phases; after each, all pairs exchange their sums through collisions.

    The rules were pieced together from notes on the paper and two public implementations, not
    from its text. An agent whose view becomes impossible holds its chair.
    """
    return eliminate(arms, horizon, rng, PAPER)


@protocol(
    source="Boursier and Perchet's code, GitHub eboursier/sic-mmab at 1af5c88",
    bounded_rewards=True,
    senses_collisions=True,
    theory=AUTHORS,
)
def sic_mmab_authors(arms: int, horizon: int, rng: np.random.Generator) -> Steps[None]:
    """SIC-MMAB with the constants of its authors' code, which published plots use.

    It departs from that code twice: sums are rounded stochastically, and a lone agent spends no
    round communicating.
    """
    return eliminate(arms, horizon, rng, AUTHORS)
