"""The numbers behind the report: intervals, fits, paired differences and theory."""

import math

import numpy as np
import pyarrow as pa
import pytest
from helpers import games
from scipy import stats

from rayagents.analysis.comparison import compare
from rayagents.analysis.study import Study
from rayagents.analysis.summary import estimate, summary_rows
from rayagents.output.report.laws import law_sentences
from rayagents.results.schema import MEASURES

FAMILY = ["sic-mmab", "sic-mmab-authors", "sic-leader", "sic-allreduce"]


def made_up(sizes, law, runs=8, unfinished=lambda players, run: False):
    settings = {"protocol": "p", "protocol_version": "1", "horizon": 9, "means": "uniform"}
    settings |= {"order": "given", "rewards": "constant", "seed": 0}
    rows = [
        settings
        | {"players": players, "arms": arms, "run": run}
        | dict.fromkeys(MEASURES, float(law(players, arms)))
        | {"status": "uncommitted", "commit_round": None}
        | ({} if unfinished(players, run) else {"status": "committed", "commit_round": 5})
        for players, arms in sizes
        for run in range(runs)
    ]
    return Study(pa.Table.from_pylist(rows))


def exponents(study):
    return {fit.against: fit for fit in study.fits if fit.measure == "comm_rounds"}


GRID = [(players, arms) for players in (2, 4, 8) for arms in (10, 20, 50)]


def test_fits_recover_exact_exponents():
    fits = exponents(made_up(GRID, lambda m, k: 3 * m**2 * k**0.5))
    assert fits["players"].exponent == pytest.approx((2, 2, 2))
    assert fits["arms"].exponent == pytest.approx((0.5, 0.5, 0.5))


@pytest.mark.parametrize("sizes", [GRID, [(2, 10), (8, 10)]])
def test_intervals_of_fits_cover_the_true_exponent(sizes):
    rng, covered = np.random.default_rng(0), 0
    for _ in range(100):
        study = made_up(sizes, lambda m, k: m**1.5 * k * rng.normal(1, 0.1))
        _, low, high = exponents(study)["players"].exponent
        covered += low < 1.5 < high
        assert high - low < 0.4
    assert covered >= 92


def test_the_interval_of_a_fit_matches_scipys():
    players = np.array([2, 3, 5, 9, 17])
    (fit,) = exponents(made_up([(m, 40) for m in players], lambda m, _: m * (m - 1))).values()
    line = stats.linregress(np.log(players), np.log(players * (players - 1)))
    assert fit.exponent[1:] == pytest.approx(stats.t.interval(0.95, 3, line.slope, line.stderr))


def test_when_k_follows_m_there_is_one_exponent():
    (fit,) = exponents(made_up([(m, 2 * m) for m in (2, 4, 8)], lambda m, k: m**2 * k)).values()
    assert (fit.against, fit.arms_follow, fit.exponent.mean) == ("players", True, pytest.approx(3))


def test_cells_that_were_cut_short_or_have_m_equal_k_are_left_out():
    def unfinished(players, run):
        return run < {8: 1, 16: 2}.get(players, 0)

    sizes = [(m, 32) for m in (2, 4, 8, 16, 32)]
    study = made_up(sizes, lambda m, _: min(m, 8) ** 2, runs=10, unfinished=unfinished)
    assert [cell.cut_short for cell in study.cells] == [0, 0, 1, 2, 0]
    assert [cell.unfit for cell in study.cells] == [None, None, None, "cut short", "M = K"]
    (fit,) = exponents(study).values()
    assert (fit.exponent.mean, fit.cells, fit.left_out) == (pytest.approx(2), 3, 2)


def test_protocols_that_never_commit_are_not_cut_short():
    assert Study(games("dpe1", 2, players=2, arms=3, horizon=50)).cells[0].cut_short == 0


def test_summaries_match_scipy_and_keep_settings_apart():
    table = games(runs=9, players=3, arms=5, horizon="2e4,1e6", means=["uniform", "gap:0.3"])
    frame, rows = table.to_pandas(), summary_rows(Study(table).cells)
    assert len(rows) == 4
    for row in rows:
        own = frame[(frame.horizon == row["horizon"]) & (frame.means == row["means"])]
        # By the delta method, the logarithm of a mean has the standard error sem / mean.
        mean = own.regret.mean()
        interval = np.exp(stats.t.interval(0.95, 8, math.log(mean), own.regret.sem() / mean))
        assert (row["regret_low"], row["regret_high"]) == pytest.approx(tuple(interval))
        assert (row["regret_p10"], row["regret_p90"]) == pytest.approx(
            own.regret.quantile([0.1, 0.9]).tolist()
        )
        assert (row["runs"], row["committed"]) == (9, (own.status == "committed").mean())
        for measure in MEASURES:
            assert row[f"{measure}_mean"] == pytest.approx(own[measure].mean())
            assert row[f"{measure}_median"] == own[measure].median()


def test_paired_differences_match_scipy_on_the_runs_in_common():
    game = {"players": 3, "arms": 6, "means": "uniform"}
    first, second = games("sic-mmab", 12, **game), games("sic-leader", 9, **game)
    shuffled = pa.concat_tables([first, second.take(np.arange(9)[::-1])])
    (comparison,) = compare(Study(shuffled).cells)
    test = stats.ttest_rel(second["regret"].to_numpy(), first["regret"].to_numpy()[:9])
    assert comparison.pairs == 9
    assert comparison.differences["regret"][1:] == pytest.approx(tuple(test.confidence_interval()))


@pytest.mark.parametrize("means", ["gap:1", [1, 0, 1, 0, 0, 1, 0]])
def test_the_prediction_is_exact_without_noise(means):
    grid = {"players": "1,2,3,5,7", "arms": 7, "horizon": "500,1e4,1e9", "rewards": "constant"}
    study = Study(games(FAMILY, 2, means=means, **grid))
    for cell in study.cells:
        assert set(cell["comm_rounds"]) == {study.predicted_rounds(cell)}, cell.settings


def test_the_bound_is_the_published_formula_and_holds():
    study = Study(games(FAMILY, 5, players="2,5", arms=8, means=["gap:0.1", "linear:0.9,0.2"]))
    for cell in study.cells:
        assert cell["comm_rounds"].max() <= study.rounds_bound(cell)
        if cell.settings["protocol"] == "sic-mmab":
            m, n = cell.settings["players"], math.ceil(math.log2(72 * math.log(1e8) / 0.01 + 2))
            assert study.rounds_bound(cell) == 8 * m * (m - 1) * n * (n + 3) / 2


def test_the_lower_bound_on_regret():
    study = Study(games(runs=1, players=2, means=[0.9, 0.5, 0.5, 0.2], horizon=1e4))
    divergence = 0.2 * math.log(0.2 / 0.5) + 0.8 * math.log(0.8 / 0.5)
    assert study.regret_lower_bound(study.cells[0]) == pytest.approx(
        math.log(1e4) * 0.3 / divergence
    )


@pytest.mark.parametrize(("gap", "exact"), [(0.1, 39.03), (0.3, 43.04), (1, 23.33)])
def test_the_theory_of_etc_gives_the_textbooks_figures(gap, exact):
    game = {"arms": 2, "means": f"gap:{gap}", "rewards": "gaussian:1", "horizon": 1000}
    study = Study(games(f"etc:gap={gap}", 1, **game))
    assert study.etc_exact(study.cells[0]) == pytest.approx(exact, abs=0.005)
    assert exact < study.etc_bound(study.cells[0]) <= gap + 4 / gap * (1 + math.log(250 * gap**2))


def test_intervals_of_skewed_costs_are_positive_and_cover_more_often_than_students():
    costs = np.random.default_rng(0).lognormal(0, 1.5, (600, 10))
    truth = math.exp(1.5**2 / 2)
    _, lows, highs = np.array([estimate(row) for row in costs]).T
    students = stats.ttest_1samp(costs, truth, axis=1).pvalue > 0.05
    assert lows.min() > 0
    assert ((lows < truth) & (truth < highs)).mean() > students.mean() + 0.05


def bent(players, arms):
    return arms * (players**2 if players <= 8 else 8 * players)


@pytest.mark.parametrize(
    ("players", "finding"),
    [
        ((2, 4, 8), "grow like M^2.00 from M = 2 to 8;"),
        ((16, 32, 64), "grow like M^1.00 from M = 16 to 64;"),
        (
            (2, 4, 8, 16, 32, 64),
            "no one power of M: from M = 2 to 64 the local slopes are 2.0, 2.0, 1.0, 1.0, 1.0;",
        ),
        ((2, 64), "the slope 1.4 in M from M = 2 to 64, too few sizes for a law;"),
    ],
)
def test_a_bend_is_never_called_a_law_and_leaves_the_other_exponent_exact(players, finding):
    (sentence,) = law_sentences(made_up([(m, k) for m in players for k in (80, 128, 256)], bent))
    assert finding in sentence
    assert "grow like K^1.00 from K = 80 to 256" in sentence


def test_a_cost_that_falls_is_not_said_to_grow():
    study = made_up([(m, 99) for m in (2, 4, 8, 16, 32)], lambda m, _: min(m**2, 512 / m))
    (sentence,) = law_sentences(study)
    assert "so they fall from M = 8 on" in sentence
    assert "grow" not in sentence


@pytest.mark.parametrize("protocol", ["sic-mmab", "sic-leader", "sic-allreduce"])
def test_what_is_found_on_a_grid_holds_on_each_half(protocol):
    grid = {"arms": "80,128,256", "horizon": 1e12, "means": "gap:0.2"}
    halves = [games(protocol, 3, players=players, **grid) for players in ("2,4,8", "16,32,64")]
    whole = exponents(Study(pa.concat_tables(halves)))
    assert not whole["players"].power_law
    for half in (exponents(Study(table)) for table in halves):
        for step, slopes in half["players"].local_slopes().items():
            assert slopes == whole["players"].local_slopes()[step]
        if whole["arms"].power_law:
            assert half["arms"].exponent.mean == pytest.approx(
                whole["arms"].exponent.mean, abs=0.05
            )
    assert whole["arms"].power_law == (
        protocol != "sic-allreduce"
    )  # whose talk comes in steps of K
