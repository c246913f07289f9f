"""SIC-MMAB against published costs, its own formulas, and games that trip other tools."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from helpers import games

import rayagents
from rayagents import toolkit
from rayagents.protocols.sic_mmab import AUTHORS, PAPER
from rayagents.results.schema import STAGES

COSTS = ("explore_rounds", "comm_rounds", "explore_regret", "comm_regret")
FIVE = "0.9,0.7,0.5,0.3,0.1"

# The mean and one game's standard deviation of each of COSTS.
PHASE_LEVEL_MODEL = [
    ((FIVE, 2, 5, 1e6), [(18_787, 1_089), (520, 0), (3_768, 109), (556, 86)]),
    (("linear:0.9,0.1", 6, 9, 1e6), [(73_113, 8_264), (9_857, 295), (8_797, 727), (12_774, 2_835)]),
    (
        ("gap:0.1", 8, 16, 1e8),
        [(126_016, 5_618), (78_334, 2_667), (48_575, 4_099), (69_860, 7_407)],
    ),
]
# The same, over 300 and 150 games of the authors' own agents (eboursier/sic-mmab at 1af5c88).
AUTHORS_CODE = [
    (
        (FIVE, 2, 5, 100_000),
        300,
        168,
        [(6294.2, 1856.1), (386.5, 23.0), (1449.3, 245.7), (384.4, 76.3)],
    ),
    (
        ("linear:0.9,0.1", 6, 9, 500_000),
        150,
        341,
        [(30235.9, 7959.8), (5300.8, 409.9), (3585.3, 478.3), (6571.4, 1422.9)],
    ),
]


def assert_agree(table, expected, their_games):
    for cost, (mean, deviation) in zip(COSTS, expected, strict=True):
        ours = table[cost].to_numpy()
        error = math.sqrt(ours.var() / len(ours) + deviation**2 / their_games)
        assert abs(ours.mean() - mean) <= 3.5 * error + 0.5, cost


def assert_adds_up(row):
    assert sum(row[f"{stage}_rounds"] for stage in STAGES) == row["horizon"]
    assert sum(row[f"{stage}_regret"] for stage in STAGES) == pytest.approx(row["regret"])
    # An agent's regret is of the order of T even in best play, and carries that much rounding.
    slack = 1e-9 + 1e-15 * row["horizon"] * row["players"]
    assert sum(a["regret"] for a in row["agents"]) == pytest.approx(row["regret"], abs=slack)
    assert row["curve"][-1] == {"round": row["horizon"], "regret": row["regret"]}
    for cost in ("explore_rounds", "comm_rounds", "comm_regret"):
        assert sum(phase[cost] for phase in row["phases"]) == pytest.approx(row[cost])


@pytest.mark.parametrize(("game", "expected"), PHASE_LEVEL_MODEL)
def test_costs_agree_with_a_phase_level_model(game, expected):
    means, players, arms, horizon = game
    table = games(runs=300, means=means, players=players, arms=arms, horizon=horizon)
    assert_agree(table, expected, their_games=200)


@pytest.mark.parametrize(("game", "their_games", "init_rounds", "expected"), AUTHORS_CODE)
def test_costs_agree_with_the_authors_code(game, their_games, init_rounds, expected):
    means, players, arms, horizon = game
    table = games("sic-mmab-authors", 400, means=means, players=players, arms=arms, horizon=horizon)
    assert set(table["init_rounds"].to_pylist()) == {init_rounds}
    assert_agree(table, expected, their_games)


def test_the_authors_published_experiment():
    table = games("sic-mmab-authors", 100, means="linear:0.9,0.89", players=6, arms=9, horizon=5e5)
    assert set(table["init_rounds"].to_pylist()) == {341}
    assert set(table["comm_rounds"].to_pylist()) == {29_700}
    assert np.mean(table["regret"].to_numpy()) == pytest.approx(34_300, rel=0.02)


@pytest.mark.parametrize("protocol", ["sic-mmab", "sic-mmab-authors"])
def test_each_phase_has_the_length_that_the_paper_gives(protocol):
    table = games(protocol, 10, players="1,2,5", arms="5,8", means="linear:0.9,0.1")
    for row in table.to_pylist():
        assert row["status"] == "committed"
        assert_adds_up(row)
        for phase in row["phases"]:
            players, arms, p = phase["players"], phase["arms"], phase["phase"]
            assert phase["explore_rounds"] == arms * 2**p
            assert phase["comm_rounds"] == players * (players - 1) * arms * (p + 1)
            assert phase["comm_bits"] == phase["comm_rounds"]
        assert row["commit_round"] == row["horizon"] - row["exploit_rounds"]
        assert row["exploit_regret"] == 0


def test_a_small_game_worked_by_hand():
    row = rayagents.play(players=2, means=[1, 0, 1], order="given", rewards="constant", horizon=1e4)
    # 2B = 6·√(ln T / 2s) first falls to 1 at s = 2·(2 + 4 + … + 64) = 252, in phase 6.
    assert [phase["phase"] for phase in row["phases"]] == [1, 2, 3, 4, 5, 6]
    assert row["init_rounds"] == math.ceil(3 * math.log(1e4)) + 6
    assert (row["explore_rounds"], row["explore_regret"]) == (3 * 126, 2 * 126)
    assert row["comm_rounds"] == 6 * (2 + 3 + 4 + 5 + 6 + 7)
    # After phase p a good arm's sum is 2^(p+1) − 2, which has p ones. Two agents send two each.
    assert row["comm_collisions"] == 2 * 4 * (1 + 2 + 3 + 4 + 5 + 6)
    # They rest on arms 0 and 1, so each round loses 1, and a collision loses the other 1 too.
    assert row["comm_regret"] == row["comm_rounds"] + row["comm_collisions"] / 2
    assert sorted(agent["arm"] for agent in row["agents"]) == [0, 2]


@pytest.mark.parametrize("rewards", ["bernoulli", "binomial:7", "constant"])
@pytest.mark.parametrize("rules", [PAPER, AUTHORS], ids=["paper", "authors"])
def test_every_agent_decodes_what_was_sent(rules, rewards):
    sent, decoded = {}, {}

    def watched(team, numbers, width, judge):
        def watching(reports):
            decoded[team.phase, team.rank] = reports.tolist()
            return judge(reports)

        sent.setdefault(team.phase, {})[team.rank] = numbers.tolist()
        return (yield from rules.pool(team, numbers, width, watching))

    def spy(arms, horizon, rng):
        return toolkit.eliminate(arms, horizon, rng, replace(rules, pool=watched))

    rayagents.play(spy, players=5, arms=8, means="linear:0.93,0.11", rewards=rewards)
    assert len({len(reports) for reports in sent.values()}) > 1, "some agents must have left"
    for (phase, _), reports in decoded.items():
        assert reports == [sent[phase][rank] for rank in range(len(sent[phase]))]


@pytest.mark.parametrize("rewards", ["bernoulli", "constant"])
@pytest.mark.parametrize(
    "protocol", ["sic-mmab", "sic-mmab-authors", "sic-leader", "sic-allreduce"]
)
def test_estimates_stay_unbiased_after_agents_leave(protocol, rewards, watch_decisions):
    errors = []

    def watching(means, radius, players):
        if players < 4:  # two have left, and the arms at 0.52 and 0.5 keep the rest going
            errors.extend(means[:2] - [0.52, 0.5])
        return toolkit.decide(means, radius, players)

    watch_decisions(watching)
    means = [0.52, 0.5, 0.99, 0.98, 0.51]
    games(protocol, 40, players=4, means=means, order="given", rewards=rewards, horizon=3e4)
    assert len(errors) > 200
    assert abs(np.mean(errors)) < (2e-3 if rewards == "bernoulli" else 3e-4)


def test_quantizing_is_unbiased_and_leaves_whole_numbers_alone():
    sums = np.tile([0.25, 7.0, 2.0**50, 3.9], 20_000)
    rounded = toolkit.quantize(sums, np.random.default_rng(0)).reshape(-1, 4)
    assert [set(column) for column in rounded.T.tolist()] == [{0, 1}, {7}, {2**50}, {3, 4}]
    assert rounded[:, [0, 3]].mean(axis=0) == pytest.approx([0.25, 3.9], abs=0.01)


def test_deciding_equals_counting_who_beats_whom():
    rng = np.random.default_rng(0)
    for _ in range(500):
        means = rng.integers(9, size=rng.integers(1, 8)) / 8
        players, radius = rng.integers(1, len(means) + 1), rng.integers(1, 5) / 16
        beats = means[:, None] - radius >= means[None, :] + radius
        verdict = toolkit.decide(means, radius, players)
        assert ((verdict == toolkit.REJECT) == (beats.sum(axis=0) >= players)).all()
        assert ((verdict == toolkit.ACCEPT) == (beats.sum(axis=1) >= len(means) - players)).all()


def test_one_player_never_communicates():
    row = rayagents.play(players=1, arms=5)
    assert (row["status"], row["comm_rounds"], row["collisions"]) == ("committed", 0, 0)


def test_as_many_players_as_arms_commit_after_one_phase():
    row = rayagents.play(players=5, arms=5, means="uniform")
    assert (row["status"], row["comm_rounds"], row["explore_regret"]) == ("committed", 200, 0)


def test_a_tie_at_the_last_place_is_never_settled_and_costs_nothing_to_explore():
    row = rayagents.play(players=2, means=[0.9, 0.3, 0.3], horizon=1e15)
    shorter = rayagents.play(players=2, means=[0.3, 0.3, 0.3], horizon=1e15)
    assert (row["status"], row["commit_round"]) == ("uncommitted", None)
    assert [agent["arm"] is None for agent in row["agents"]].count(True) == 1
    assert row["explore_regret"] < 1e4
    assert shorter["explore_regret"] == 0
    assert_adds_up(row)


@pytest.mark.parametrize("horizon", [1, 50])
def test_a_game_that_ends_inside_initialisation(horizon):
    row = rayagents.play(players=4, arms=9, horizon=horizon)
    assert (row["status"], row["init_rounds"], row["phases"]) == ("uncommitted", horizon, [])
    assert_adds_up(row)


def test_best_play_adds_nothing_at_the_longest_horizon():
    row = rayagents.play(players=4, arms=9, means="linear:0.93,0.11", horizon=1e15)
    assert (row["status"], row["exploit_regret"]) == ("committed", 0)
    assert 90 <= len(row["curve"]) <= 100
    assert {p["regret"] for p in row["curve"] if p["round"] >= row["commit_round"]} == {
        row["regret"]
    }
    assert_adds_up(row)


def test_failed_initialisations_play_on_and_say_so():
    table = games(runs=2000, players="8,9", arms=9, horizon="60,128,1024", means="uniform")
    failures = Counter()
    for row in table.to_pylist():
        assert_adds_up(row)
        failures[row["players"], row["horizon"]] += row["status"] == "init_failed"
        if row["status"] != "init_failed":
            assert all(phase["players"] == row["players"] for phase in row["phases"][:1])
    assert failures[9, 60] > 10
    assert all(count <= 2000 * players / horizon for (players, horizon), count in failures.items())


def test_init_failed_is_exactly_a_wrong_count_or_a_shared_rank():
    views = []

    def hasty(arms, horizon, rng):
        chair, team = yield from toolkit.initialise(arms, 3, rng)
        views.append((team.rank, team.players))
        yield toolkit.give_up(team, chair)

    statuses = games(hasty, 200, players=4, arms=6, horizon=100)["status"].to_pylist()
    right = [(rank, 4) for rank in range(4)]
    failed = [sorted(views[4 * run : 4 * run + 4]) != right for run in range(200)]
    assert [status == "init_failed" for status in statuses] == failed
    assert 20 < sum(failed) < 180


@pytest.mark.parametrize("pool", [toolkit.all_pairs, toolkit.through_leader, toolkit.all_reduce])
def test_any_pool_survives_agents_that_are_out_of_step(pool):
    def hasty(arms, horizon, rng):
        rules = toolkit.Rules(pool, chair_rounds=lambda *_: 2, radius=lambda pulls, _: pulls**-0.5)
        return toolkit.eliminate(arms, horizon, rng, rules)

    table = games(hasty, 100, players=6, arms=7, horizon=1e6, means="uniform")
    assert table["status"].to_pylist().count("init_failed") > 50
    for row in table.to_pylist():
        assert_adds_up(row)
