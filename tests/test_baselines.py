"""Explore-then-commit, doubling and Musical Chairs, against their formulas."""

import math
from functools import partial

import numpy as np
import pytest
from helpers import cells, games

import rayagents
from rayagents import toolkit
from rayagents.output.trace.replay import Replay


def assert_near(values, expected):
    assert abs(np.mean(values) - expected) < 3.5 * np.std(values) / len(values) ** 0.5 + 0.01


@pytest.mark.parametrize(
    ("gap", "pulls", "exact"),
    [(0.1, 367, 39.03), (0.2, 231, 47.90), (0.3, 139, 43.04), (0.5, 67, 34.32), (1, 23, 23.33)],
)
def test_etc_has_the_exact_gaussian_regret(gap, pulls, exact):
    table = games(
        f"etc:gap={gap}", 2000, arms=2, means=f"gap:{gap}", rewards="gaussian:1", horizon=1000
    )
    regrets = table["regret"].to_numpy()
    assert set(table["explore_rounds"].to_pylist()) == {2 * pulls}
    assert_near(regrets, exact)
    assert regrets.mean() < gap + 4 / gap * (1 + max(0, math.log(1000 * gap**2 / 4)))


def test_etc_explores_as_told_or_by_the_two_thirds_rule():
    assert rayagents.play("etc:m=7", arms=3, horizon=100)["commit_round"] == 21
    assert rayagents.play("etc", arms=4, horizon=4000)["commit_round"] == 4 * 100
    assert rayagents.play("etc:m=1000", arms=3, horizon=100)["status"] == "uncommitted"


def test_sic_etc_communicates_exactly_once():
    table = games("sic-etc:m=1000", players=3, arms=7, means="linear:0.9,0.1", rewards="binomial:3")
    for row in table.to_pylist():
        (phase,) = row["phases"]
        assert row["status"] == "committed"
        assert phase["explore_rounds"] == 7 * 334
        assert row["comm_rounds"] == phase["comm_rounds"] == 3 * 2 * 7 * 9


def test_sic_etc_breaks_ties_towards_the_lower_arm():
    row = rayagents.play("sic-etc:m=6", players=3, means=[1] * 5, rewards="constant")
    assert sorted(agent["arm"] for agent in row["agents"]) == [0, 1, 2]


@pytest.mark.parametrize("schedule", ["geometric", "exponential"])
@pytest.mark.parametrize("protocol", ["sic-mmab", "sic-allreduce", "sic-etc"])
def test_under_doubling_the_first_rounds_do_not_depend_on_the_horizon(protocol, schedule):
    grid = cells(f"{protocol}:anytime={schedule}", players=3, arms=4, horizon="2500,2501,1e6,1e15")
    pulls = [Replay(cell, 0, range(2500), 0).play(lambda _: None)[1].pulls for cell in grid]
    assert all((other == pulls[0]).all() for other in pulls[1:])


@pytest.mark.parametrize(
    ("schedule", "horizon", "told"),
    [
        ("geometric", 1, [1]),
        ("geometric", 2, [1, 2]),
        ("geometric", 3, [1, 2]),
        ("geometric", 16, [1, 2, 4, 8, 16]),
        ("exponential", 1, [200]),
        ("exponential", 200, [200]),
        ("exponential", 2201, [200, 400, 1600, 25_600]),
        ("exponential", 10**15, [200 * 2 ** (2**i - 1) for i in range(7)]),
    ],
)
def test_restarts_fall_where_they_should(schedule, horizon, told):
    heard = []

    def own(horizon):
        heard.append(horizon)
        yield toolkit.Plan(toolkit.Stage.EXPLORE, toolkit.hop([0, 1], 2 * horizon))

    row = rayagents.play(partial(own, anytime=schedule), players=1, arms=2, horizon=horizon)
    assert heard == told
    spans = [phase["explore_rounds"] for phase in row["phases"]]
    assert spans == [*told[:-1], horizon - sum(told[:-1])]
    assert [phase["restart"] for phase in row["phases"]] == list(range(len(told)))


def test_status_describes_the_last_restart():
    def play(horizon):
        return rayagents.play("etc:m=5,anytime=geometric", means=[1, 0], horizon=horizon)

    assert (play(63)["status"], play(63)["commit_round"]) == ("committed", 31 + 10)
    assert (play(64)["status"], play(64)["commit_round"]) == ("uncommitted", None)
    # The first restarts are too short to initialise in; that is forgotten.
    row = rayagents.play("sic-mmab:anytime=geometric", players=5, arms=6, horizon=2**24 - 1)
    assert row["status"] == "committed"


def test_musical_chairs_explores_at_the_cost_of_its_formula():
    players, means = 4, np.linspace(0.9, 0.1, 9)
    table = games(
        "musical-chairs:explore=70000", 40, players=players, means=list(means), horizon=1e6
    )
    per_round = means[:players].sum() - players * means.mean() * (1 - 1 / 9) ** (players - 1)
    assert set(table["explore_rounds"].to_pylist()) == {70_000}
    assert_near(table["explore_regret"].to_numpy(), 70_000 * per_round)
    assert set(table["status"].to_pylist()) == {"committed"}
    assert set(table["comm_rounds"].to_pylist()) == {0}


def test_a_musical_chairs_agent_that_counts_too_few_may_never_sit():
    table = games("musical-chairs:explore=2", 60, players=3, means=[1, 0, 0], horizon=1e15)
    stuck = [row for row in table.to_pylist() if row["status"] == "uncommitted"]
    assert stuck
    assert all(row["init_rounds"] == 10**15 - 2 for row in stuck)
