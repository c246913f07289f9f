"""Dispatch against a prototype's figures, on awkward games, and message by message."""

import math
import re

import numpy as np
import pytest
from helpers import cells, games
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.optimize import brentq
from scipy.special import rel_entr

import rayagents
from rayagents.output.trace.replay import Replay
from rayagents.toolkit.indices import kl_upper_bound

PROTOTYPE = [
    # players, arms, means, horizon, mean regret over 400 games of a model of simpler rules
    (3, 6, "gap:0.1", 1e6, 391),
    (6, 9, "linear:0.9,0.1", 1e6, 372),
    (6, 9, "linear:0.9,0.89", 1e6, 2339),
    (16, 32, "gap:0.1", 1e6, 2321),
    (16, 20, "uniform", 1e6, 1009),
    (32, 64, "gap:0.1", 1e9, 6465),
    (128, 256, "gap:0.1", 1e9, 32_700),
]


@pytest.mark.parametrize(("players", "arms", "means", "horizon", "regret"), PROTOTYPE)
def test_it_has_less_regret_than_its_prototype(players, arms, means, horizon, regret):
    table = games(
        "dispatch", 400 // players, players=players, arms=arms, means=means, horizon=horizon
    )
    assert table["regret"].to_numpy().mean() < 0.85 * regret
    assert players != 32 or table["comm_rounds"].to_numpy().mean() <= 4126


AWKWARD = {
    "ties": {"players": 3, "means": [0.5] * 6},
    "a tie at the bar": {"players": 3, "means": [0.9, 0.5, 0.5, 0.5, 0.5, 0.1]},
    "near 0": {"players": 3, "means": [0.004, 0.003, 0.002, 0.001, 0, 0]},
    "near 1": {"players": 3, "means": [1, 1, 0.999, 0.998, 0.99, 0.5]},
    "only 0 and 1": {"players": 2, "means": [1, 0, 0, 0]},
    "fractions": {"players": 4, "arms": 7, "means": "uniform", "rewards": "binomial:5"},
    "no noise": {"players": 4, "arms": 7, "means": "linear:0.61,0.6", "rewards": "constant"},
    "alone": {"players": 1, "arms": 5},
    "no arm to spare": {"players": 9, "arms": 9, "means": "uniform"},
    "one arm to spare": {"players": 8, "arms": 9, "means": "linear:0.9,0.1"},
}


@pytest.mark.parametrize("name", AWKWARD)
def test_on_awkward_games_it_settles_on_the_best_arms_by_the_longest_horizon(name):
    for row in games("dispatch", 12, horizon=1e15, **AWKWARD[name]).to_pylist():
        halfway = next(p["regret"] for p in row["curve"] if p["round"] >= 5e14)
        assert row["status"] in ("never_commits", "committed")
        assert row["regret"] < (2e5 if name == "no noise" else 5000)
        assert row["regret"] - halfway < 100
        assert name != "no arm to spare" or row["regret"] == row["init_regret"]


def story(cell, run=0, rounds=None):
    notes = []
    outcome, timeline = Replay(cell, run, rounds, 0).play(lambda turn: notes.extend(turn.notes))
    return outcome, timeline, notes


@settings(max_examples=60)
@given(
    st.integers(2, 12),
    st.integers(1, 12),
    st.sampled_from(["bernoulli", "binomial:3", "constant"]),
    st.sampled_from([300, 10**4, 10**15]),
    st.integers(0, 10**6),
)
def test_the_leader_decodes_what_each_follower_sent(players, spare, rewards, horizon, seed):
    game = {"players": players, "arms": players + spare, "means": "uniform", "seed": seed}
    outcome, _, notes = story(*cells("dispatch", rewards=rewards, horizon=horizon, **game))
    text = "\n".join(note for _, note in notes)
    sent = re.findall(r"has a mean of (\S+) in (\S+) pulls, and reports (\S+) steps", text)
    heard = re.findall(r"hears (\S+) steps: a mean of (\S+) in (\S+) pulls", text)
    assert len(sent) - len(heard) in (0, 1), "the horizon may cut the last report"
    assert heard or horizon == 300
    for (mean, pulls, steps), (steps_heard, mean_heard, pulls_heard) in zip(
        sent, heard, strict=False
    ):
        assert (steps, pulls) == (steps_heard, pulls_heard)
        assert (
            abs(float(mean) - float(mean_heard))
            < 0.38 / math.sqrt(int(pulls.replace(",", ""))) + 1e-4
        )
    orders, moves = re.findall(r"says: move to (.*)", text), re.findall(r"moves to (.*)", text)
    assert orders[: len(moves)] == moves
    assert len(orders) - len(moves) in (0, 1)
    assert outcome.stage_collisions[:2].sum() == 0, "agents collide only to be seated or to talk"


def test_a_horizon_may_end_at_any_round_of_a_visit():
    game = {"players": 3, "means": [0.9, 0.2, 0.8, 0.5, 0.7]}
    rows = games("dispatch", 1, horizon=list(range(1, 200)), **game).to_pylist()
    for row in rows:
        stages = sum(row[f"{stage}_rounds"] for stage in ("init", "explore", "comm", "exploit"))
        assert (stages, row["comm_bits"]) == (row["horizon"], row["comm_rounds"])
    assert len({row["comm_rounds"] for row in rows}) > 20


def test_its_trace_shows_each_visit(cli):
    game = ["--protocol", "dispatch", "-M", 3, "-K", 5, "-T", "1e5"]
    out = cli("trace", *game)[1]
    (metric,) = rayagents.play("dispatch", players=3, arms=5, horizon=1e5)["metrics"]
    assert out.count("knocks on arm") == out.count("says: ") == metric["value"] > 3


@pytest.mark.parametrize("mean", [0, 1e-9, 0.003, 0.5, 0.97, 1 - 1e-9])
@pytest.mark.parametrize("level", [1e-13, 1e-6, 0.01, 1, 8])
def test_the_index_solves_its_equation(mean, level):
    def excess(q):
        return rel_entr(mean, q) + rel_entr(1 - mean, 1 - q) - level

    top = 1 - 1e-16
    root = brentq(excess, mean, top, xtol=1e-300) if excess(top) > 0 else 1
    assert kl_upper_bound(mean, level) - mean == pytest.approx(root - mean, rel=5e-3)


@pytest.mark.parametrize(
    ("players", "arms", "means", "regret"), [(3, 6, "gap:0.1", 122), (6, 9, "linear:0.9,0.1", 82)]
)
def test_the_yardstick_has_the_regret_of_a_separate_model(players, arms, means, regret):
    table = games("central-ts", 6, players=players, arms=arms, means=means, horizon=1e6)
    assert set(table["assumptions"].to_pylist()) == {"centralised"}
    assert set(table["collisions"].to_pylist()) == {0}
    regrets = table["regret"].to_numpy()
    assert abs(regrets.mean() - regret) < 3 * np.hypot(regrets.std(ddof=1) / math.sqrt(6), 6)


def test_the_yardstick_is_distributed_as_a_plain_transcription():
    means, rng, plain = np.array([0.8, 0.6, 0.5, 0.2]), np.random.default_rng(0), []
    for _ in range(300):
        wins, losses, regret = np.ones(4), np.ones(4), 0
        for _ in range(100):
            best = np.argsort(rng.beta(wins, losses))[-2:]
            won = rng.random(2) < means[best]
            wins[best], losses[best] = wins[best] + won, losses[best] + ~won
            regret += 1.4 - means[best].sum()
        plain.append(regret)
    for rewards in ("bernoulli", "constant"):
        table = games("central-ts", 1000, players=2, means=means, horizon=100, rewards=rewards)
        assert stats.ks_2samp(np.round(plain, 6), table["regret"].to_numpy().round(6)).pvalue > 1e-3
