"""The steps and choices that a new protocol is made of."""

import csv
from itertools import product

import numpy as np
import pytest
from helpers import games, save, serve
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure

import rayagents
from rayagents import ProtocolError, figures, toolkit
from rayagents.toolkit import Plan, Rules, Stage, commit, hold, note, record


@settings(max_examples=60)
@given(st.integers(1, 30), st.sampled_from([0, 0, 1, 9]), st.integers(0))
def test_seating_never_fails_and_ends_for_all_at_once(players, spare, seed):
    def seat(agent):
        chair = yield from toolkit.take_chair(players + spare, np.random.default_rng([seed, agent]))
        return chair, (yield Plan(Stage.COMM, hold(0, 3, listen=True))).collisions.tolist()

    seated, outcome = serve([seat(agent) for agent in range(players)], players + spare)
    assert len({chair for chair, _ in seated}) == players
    assert all(heard == [players > 1] * 3 for _, heard in seated)
    assert outcome.stage_rounds[Stage.COMM] == 3


@settings(max_examples=60)
@given(st.lists(st.one_of(st.integers(-9, 9), st.integers(-(2**60), 2**60)), min_size=1))
def test_signed_numbers_of_any_size_arrive_and_say_their_own_length(numbers):
    def send():
        for number in numbers:
            yield Plan(Stage.COMM, toolkit.signal(0, [1], toolkit.varying_bits(number)))

    def hear():
        heard = []
        for _ in numbers:
            heard.append((yield from toolkit.hear_varying(1)))
        return heard

    (_, heard), outcome = serve([send(), hear()], 2)
    assert heard == numbers
    assert outcome.bits == sum(
        2 * abs(2 * n + 1).bit_length() - 1 for n in numbers if n >= 0
    ) + sum(2 * (-2 * n).bit_length() - 1 for n in numbers if n < 0)
    assert toolkit.signed(toolkit.unsigned(np.array(numbers))).tolist() == numbers


def playing(**choices):
    return lambda arms, horizon, rng: toolkit.eliminate(arms, horizon, rng, Rules(**choices))


POOLS = [toolkit.all_pairs, toolkit.through_leader, toolkit.all_reduce]
TALLIES = [toolkit.Tally, toolkit.Changes, toolkit.RunningSums, toolkit.Differences]
SCHEDULES = [
    toolkit.doubling_phases,
    toolkit.when_radius_shrinks(1.1),
    toolkit.when_radius_shrinks(3),
]
LEAVES = [toolkit.highest_ranks_leave, toolkit.lowest_ranks_leave]


@pytest.mark.parametrize(("pool", "tally", "share"), list(product(POOLS, TALLIES, [False, True])))
def test_each_choice_works_with_every_other_or_is_refused(pool, tally, share, watch_decisions):
    means, errors = np.array([0.97, 0.9, 0.71, 0.6, 0.55, 0.33, 0.1]), []

    def watching(estimates, radius, players):
        errors.append(np.abs(estimates[:, None] - means).min(axis=1).max() / radius)
        return toolkit.decide(estimates, radius, players)

    watch_decisions(watching)
    for schedule, leave in product(SCHEDULES, LEAVES):
        choices = {
            "pool": pool,
            "tally": tally,
            "schedule": schedule,
            "leave": leave,
            "share": share,
        }
        totals_only = pool is not toolkit.all_pairs
        if (
            (totals_only and tally is toolkit.RunningSums)
            or (totals_only and tally is toolkit.Differences and not share)
            or (pool is toolkit.through_leader and leave is LEAVES[1] and not share)
        ):
            with pytest.raises(ValueError, match="use "):
                Rules(**choices)
            continue
        row = rayagents.play(playing(**choices), players=4, means=means, rewards="constant")
        assert (row["status"], row["exploit_regret"]) == ("committed", 0)
        assert row["collisions"] - row["comm_collisions"] < 50, "only the seating collides"
        assert max(errors) < 0.5, "with no noise, only rounding moves a mean"


@pytest.mark.parametrize("tally", TALLIES[::3])
def test_the_new_choices_survive_agents_that_are_out_of_step(tally):
    choices = {"chair_rounds": lambda *_: 2, "schedule": SCHEDULES[2], "tally": tally}
    protocols = [
        playing(pool=toolkit.all_reduce, share=True, **choices),
        playing(pool=POOLS[0], **choices),
    ]
    table = games(protocols, 60, players=6, arms=7, horizon=1e6, means="uniform")
    assert table["status"].to_pylist().count("init_failed") > 60


@pytest.mark.parametrize(("players", "arms"), [(4, 9), (8, 9), (8, 16), (16, 20), (32, 64)])
def test_sic_adaptive_shares_its_regret_and_sends_a_third_of_the_bits(players, arms):
    game = {"players": players, "arms": arms, "means": "linear:0.9,0.1", "horizon": 1e9}
    adaptive, pairs = (games(name, 5, **game).to_pandas() for name in ("sic-adaptive", "sic-mmab"))
    assert set(adaptive.status) == {"committed"}
    assert (adaptive.worst_agent_regret <= 1.5 * adaptive.regret / players).all()
    assert adaptive.comm_bits.mean() <= pairs.comm_bits.mean() / 3


def test_a_larger_beta_trades_exchanges_for_exploration():
    specs = [f"sic-adaptive:beta={beta}" for beta in (1.2, 2, 8)]
    rows = [
        games(spec, 20, players=4, arms=9, means="linear:0.9,0.1").to_pandas() for spec in specs
    ]
    assert np.all(np.diff([row.phases.map(len).mean() for row in rows]) < 0)
    assert np.all(np.diff([row.explore_regret.mean() for row in rows]) > 0)


def planner(arms, rng, scale=1):
    chair = yield from toolkit.take_chair(arms, rng)
    record("chair", -1)
    record("chair", chair * scale)
    record("regret", arms)
    record("chair", float("nan"))
    yield commit(chair)


def remember(me):
    toolkit.record("last round", me.round)
    if me.round == 3:
        note("pulled arm {} in round {}", me.arm, me.round - 1)


@toolkit.policy()
def stepper(me, arms, rng):
    remember(me)
    arm = toolkit.uniform_below(len(arms), rng)
    if arm == 0:
        record("last zero", me.round)
    return arm


def test_the_last_value_that_each_agent_recorded_reaches_the_row():
    row = rayagents.play(planner, players=2, arms=5)
    assert [tuple(metric.values()) for metric in row["metrics"]] == [
        metric
        for number, agent in enumerate(row["agents"])
        for metric in ((number, "chair", agent["arm"]), (number, "regret", 5))
    ]
    stepped = rayagents.play(stepper, players=3, arms=3, horizon=99)["metrics"]
    assert [metric["value"] for metric in stepped if metric["name"] == "last round"] == [98] * 3
    assert len({metric["value"] for metric in stepped if metric["name"] == "last zero"}) > 1
    assert len(rayagents.check(planner, learns=False)) == len(
        rayagents.check(stepper, learns=False)
    )


def test_a_metric_is_summarised_and_drawn_like_any_measure(cli, tmp_path):
    table = games([planner, "sic-mmab"], 4, players=2, arms="3,6", horizon=1e4)
    save(tmp_path / "results", table)
    assert cli("report")[0] == 0
    rows = list(csv.DictReader((tmp_path / "results" / "summary.csv").read_text().splitlines()))
    chairs = [np.mean([a["arm"] for a in agents]) for agents in table["agents"].to_pylist()[:8]]
    expected = np.reshape(chairs, (2, 4)).mean(axis=1)
    assert [float(row["chair_mean"]) for row in rows[2:]] == pytest.approx(expected)
    assert [row["metric_regret_median"] for row in rows] == ["", "", "3.0", "6.0"]
    assert list(tmp_path.glob("results/figures/metric-*chair.pdf"))
    figures.growth(ax := Figure().add_subplot(), table, "chair", against="arms")
    assert ax.lines[0].get_ydata() == pytest.approx(expected)


def test_a_policys_notes_reach_its_trace(cli):
    out = cli("trace", "--protocol", f"{__file__}:stepper", "-M", 2, "-K", 9, "-T", 500)[1]
    assert out.count("round 3: agent") == out.count("in round 2") == 2


def test_the_check_reports_a_protocol_that_does_not_learn():
    for blind in (planner, stepper):
        with pytest.raises(ProtocolError, match=r"does not learn.*loses \d\d%"):
            rayagents.check(blind)
