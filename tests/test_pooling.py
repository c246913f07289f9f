"""The cheaper ways to pool, against all-pairs."""

import numpy as np
import pytest
from helpers import games, serve
from hypothesis import given, settings
from hypothesis import strategies as st

from rayagents import toolkit
from rayagents.plan import Stage
from rayagents.protocols import sic_allreduce, sic_leader, sic_mmab
from rayagents.toolkit import pools

FAMILY = ["sic-mmab", "sic-leader", "sic-allreduce"]
RULES = [sic_mmab.PAPER, sic_leader.RULES, sic_allreduce.RULES]


@settings(max_examples=120)
@given(
    st.integers(2, 40), st.integers(0, 30), st.integers(0, 5), st.integers(1, 40), st.integers(0)
)
def test_every_pool_reaches_one_verdict_on_the_true_totals(players, spare, gone, width, seed):
    rng, arms = np.random.default_rng(seed), players + spare + gone
    active = np.sort(rng.permutation(arms)[gone:])
    numbers = rng.choice([0, 2**width - 1, *rng.integers(2**width, size=5)], (players, len(active)))

    def judge(reports):
        totals = np.atleast_2d(reports).sum(axis=0)
        assert totals.tolist() == numbers.sum(axis=0).tolist()
        return totals % 3

    for rules in RULES:
        teams = [toolkit.Team(rank, players, active) for rank in range(players)]
        agents = [rules.pool(team, numbers[team.rank], width, judge) for team in teams]
        verdicts, outcome = serve(agents, arms)
        assert all(v.tolist() == (numbers.sum(axis=0) % 3).tolist() for v in verdicts)
        assert outcome.stage_rounds[Stage.COMM] == rules.pool_rounds(players, len(active), width)


@settings(max_examples=25)
@given(
    st.integers(2, 40),
    st.integers(0, 12),
    st.sampled_from(["bernoulli", "binomial:3", "constant"]),
    st.integers(0, 10**6),
)
def test_the_family_takes_the_same_decisions(players, spare, rewards, seed):
    """Spread means make agents leave in different phases."""
    game = {"players": players, "arms": players + spare, "means": "uniform", "horizon": 1e15}
    table = games(FAMILY, 1, rewards=rewards, seed=seed, **game)
    decisions = [
        (
            row["status"],
            row["explore_rounds"],
            row["explore_regret"],
            [agent["arm"] for agent in row["agents"]],
            [(phase["players"], phase["arms"]) for phase in row["phases"]],
        )
        for row in table.to_pylist()
    ]
    assert decisions[0][0] == "committed"
    assert decisions[0] == decisions[1] == decisions[2]


@pytest.mark.parametrize("players", range(1, 34))
def test_in_a_tournament_each_pair_meets_once(players):
    partners = np.array([toolkit.tournament(rank, players) for rank in range(players)])
    assert partners.shape == (players, players if players % 2 else players - 1)
    for rank, turns in enumerate(partners):
        assert sorted(turns[turns != rank]) == [r for r in range(players) if r != rank]
        assert (partners[turns, range(len(turns))] == rank).all()


@pytest.mark.parametrize(
    ("players", "arms", "rounds", "regret"), [(32, 64, 350, 25), (24, 50, 140, 1)]
)
def test_the_all_reduce_is_hundreds_of_times_cheaper(players, arms, rounds, regret):
    pairs, reduce = (games(p, players=players, arms=arms, horizon=1e9) for p in FAMILY[::2])
    for cost, factor in (("comm_rounds", rounds), ("regret", regret)):
        assert pairs[cost].to_numpy().mean() >= factor * reduce[cost].to_numpy().mean()


def test_the_all_reduce_never_talks_longer_than_all_pairs():
    sizes = {"players": list(range(2, 65)), "arms": "2M", "means": "gap:0.9", "horizon": 1e9}
    pairs, reduce = (games(p, 1, **sizes)["comm_rounds"].to_numpy() for p in FAMILY[::2])
    assert (reduce < pairs).all()
    for players in range(2, 65):
        for arms in range(players, 3 * players):
            phase = players, arms, 2  # the narrowest numbers are its worst case
            assert pools.all_reduce_rounds(*phase) < pools.all_pairs_rounds(*phase)


def test_bits_are_counted_for_each_agent_that_sends():
    for players, talking in ((6, 6), (7, 6)):  # of seven, one sits out each turn
        (row,) = games("sic-allreduce", 1, players=players, arms=players).to_pylist()
        assert row["comm_bits"] == talking * row["comm_rounds"]


def test_numbers_that_do_not_fit_are_refused():
    assert toolkit.encode(np.array([6, 1]), 3).tolist() == [0, 1, 1, 1, 0, 0]
    for numbers in ([8], [-1]):
        with pytest.raises(ValueError, match="do not fit 3 bits"):
            toolkit.encode(np.array(numbers), 3)
    with pytest.raises(TypeError, match="whole numbers"):
        toolkit.encode(np.array([1.5]), 3)
