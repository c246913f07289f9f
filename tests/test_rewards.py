"""Reward sums against their distributions, and instances against their specs."""

import math

import numba
import numpy as np
import pytest
from helpers import cells
from scipy import stats

from rayagents.game.binomial import binomial
from rayagents.game.instances import arm_means
from rayagents.game.server import ArmServer
from rayagents.plan import FOREVER, Feedback, Plan, Stage, hold, hop

MEAN = 0.3


def drawn_sums(rewards, pulls, count=4000):
    (cell,) = cells("etc", means=[MEAN], rewards=rewards, horizon=1e15)
    server = ArmServer(cell.instance, 0)
    plan = Plan(Stage.EXPLORE, hold(0, pulls), rewards=True).data
    return np.array([Feedback(server.exchange([plan])[0][1]).rewards[0] for _ in range(count)])


@pytest.mark.parametrize("pulls", [1, 2, 50, 1000, 10**10])
@pytest.mark.parametrize(("rewards", "trials"), [("bernoulli", 1), ("binomial:4", 4)])
def test_binomial_sums(rewards, trials, pulls):
    successes, law = drawn_sums(rewards, pulls) * trials, stats.binom(pulls * trials, MEAN)
    assert (successes == successes.round()).all()
    # Spreading each atom uniformly makes the transform exactly uniform, as the test needs.
    spread = np.random.default_rng(0).random(len(successes))
    uniform = law.cdf(successes - 1) + spread * law.pmf(successes)
    assert stats.kstest(uniform, "uniform").pvalue > 1e-3


def test_the_largest_sum_that_a_game_allows_has_the_binomials_variance():
    (cell,) = cells("etc", means=[0.5], rewards="binomial:4096", horizon=1e15)
    plan = Plan(Stage.EXPLORE, hold(0, pulls := 10**15 - 1), rewards=True).data
    replies = (ArmServer(cell.instance, run).exchange([plan]) for run in range(20_000))
    sums = [Feedback(reply).rewards[0] for ((_, reply),) in replies]
    assert np.var(sums) == pytest.approx(pulls * 0.25 / 4096, rel=0.03)


@pytest.mark.parametrize("mean", [1e-14, 0.02, 0.5, 0.97])
@pytest.mark.parametrize("pulls", [70, 1600, 10**15 - 1])
def test_the_sampler_holds_from_the_smallest_sums_to_the_largest(pulls, mean):
    """4,096 trials for each of 1e15 pulls overflow the samplers of NumPy and Numba."""
    trials = pulls * 4096 if pulls > 10**4 else pulls
    counts = many_binomials(np.random.default_rng(0), trials, mean, 200_000)
    spread = math.sqrt(trials * mean * (1 - mean))
    if spread > 10_000:
        scaled = (counts - int(trials * mean)) / spread
        assert stats.kstest(scaled, "norm").pvalue > 1e-3
        assert scaled.var() == pytest.approx(1, abs=0.012)
    else:
        law = stats.binom(trials, mean) if mean > 1e-9 else stats.poisson(trials * mean)
        jitter = np.random.default_rng(1).random(len(counts))
        uniform = law.cdf(counts - 1) + jitter * law.pmf(counts)
        assert stats.kstest(uniform, "uniform").pvalue > 1e-3


@numba.njit
def many_binomials(rng, trials, mean, count):
    return np.array([binomial(rng, trials, mean) for _ in range(count)])


@pytest.mark.parametrize(("mean", "trials"), [(0.3, 1), (0.1, 5), (1e-10, 1), (1e-13, 4096)])
def test_a_plan_that_waits_for_a_reward_waits_as_long_as_it_should(mean, trials):
    """It hops over an arm that never pays and one that may, so only every second round counts."""
    (cell,) = cells(
        "etc", means=[0, mean], order="given", rewards=f"binomial:{trials}", horizon=1e15
    )
    server = ArmServer(cell.instance, 0)
    plan = Plan(Stage.EXPLORE, hop([0, 1], FOREVER), rewards=True, until_reward=True).data
    heard = [Feedback(server.exchange([plan])[0][1]) for _ in range(3000)]
    pulls, chance = np.array([f.rounds for f in heard]) / 2, -math.expm1(trials * math.log1p(-mean))
    law, jitter = stats.geom(chance), np.random.default_rng(0).random(len(pulls))
    assert stats.kstest(law.cdf(pulls - 1) + jitter * law.pmf(pulls), "uniform").pvalue > 1e-3
    rewards = np.array([feedback.rewards for feedback in heard])
    assert (rewards[:, 0].max(), rewards[:, 1].min()) == (0, 1 / trials)
    assert rewards[:, 1].mean() == pytest.approx(mean / chance, rel=0.03)


@pytest.mark.parametrize("pulls", [1, 400])
def test_gaussian_sums(pulls):
    law = stats.norm(pulls * MEAN, 2 * pulls**0.5)
    assert stats.kstest(drawn_sums("gaussian:2", pulls), law.cdf).pvalue > 1e-3


def test_constant_sums():
    assert set(drawn_sums("constant", 7, count=3)) == {7 * MEAN}


@pytest.mark.parametrize(
    ("means", "expected"),
    [
        ("gap:0.5", [0.75, 0.75, 0.25, 0.25, 0.25]),
        ("linear:0.9,0.1", [0.9, 0.7, 0.5, 0.3, 0.1]),
        ("0.1,1,0,0.5,0.2", [0.1, 1, 0, 0.5, 0.2]),
    ],
)
def test_families_of_means(means, expected):
    (given,) = cells(players=2, arms=5, means=means, order="given")
    (shuffled,) = cells(players=2, arms=5, means=means)
    orders = [arm_means(shuffled.instance, run).tolist() for run in range(30)]
    assert arm_means(given.instance, 3) == pytest.approx(expected)
    assert all(sorted(order) == pytest.approx(sorted(expected)) for order in orders)
    assert len({tuple(order) for order in orders}) > 5


def test_uniform_means_are_drawn_for_each_run():
    (cell,) = cells(players=2, arms=10, means="uniform")
    means = np.concatenate([arm_means(cell.instance, run) for run in range(200)])
    assert len(set(means)) == len(means)
    assert stats.kstest(means, "uniform").pvalue > 1e-3


def test_instances_do_not_depend_on_the_protocol_horizon_or_rewards():
    grid = {"players": 2, "arms": 6, "means": "uniform", "horizon": "10,1e9"}
    every = cells(["sic-mmab", "mctopm"], rewards=["bernoulli", "constant"], **grid)
    assert len({tuple(arm_means(cell.instance, 1)) for cell in every}) == 1
