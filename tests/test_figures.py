"""What the figures draw, read back from the axes."""

import numpy as np
import polars
import pytest
from helpers import games
from matplotlib.figure import Figure
from scipy import stats

from rayagents import figures


@pytest.fixture(scope="module")
def table():
    return games(["sic-mmab", "sic-leader"], 6, players="2,4", arms="5,10", means="linear:0.9,0.1")


@pytest.fixture(scope="module")
def frame(table):
    return table.to_pandas()


@pytest.fixture
def ax():
    return Figure().add_subplot()


def lines(ax):
    return {line.get_label(): line.get_xydata() for line in ax.lines}


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("measure", ["comm_rounds", "comm_bits", "comm_regret"])
def test_growth_draws_means_and_intervals_on_log_axes(measure, ax, table, frame):
    figures.growth(ax, table, measure, "players")
    own = frame.query("protocol == 'sic-mmab' and arms == 5").groupby("players")[measure]
    assert lines(ax)["sic-mmab, K = 5"] == pytest.approx(own.mean().reset_index().to_numpy())
    factor = np.exp(own.sem() / own.mean() * stats.t.ppf(0.975, 5))
    bars = np.array(ax.collections[0].get_segments())[:, :, 1]
    assert bars == pytest.approx(np.column_stack([own.mean() / factor, own.mean() * factor]))
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")


def test_growth_follows_k_when_it_is_tied_to_m(ax):
    figures.growth(ax, games(["sic-mmab", "sic-allreduce"], 1, players="2,3,4", arms="2M"))
    assert legend(ax) == ["sic-mmab", "sic-allreduce", "noise-free"]
    assert ax.get_title("right") == "K = 2M, T = 10⁸, Δ = 0.1"


@pytest.mark.parametrize(
    ("options", "against", "positions"),
    [
        ({"horizon": "1e6,1e4"}, "horizon", [1e4, 1e6]),
        ({"means": ["linear:0.9,0.1", "linear:0.9,0.7"]}, "means", [0.1, 0.4]),
        ({"protocol": ["sic-etc:m=40", "sic-etc:m=8"]}, "m", [8, 40]),
        ({"protocol": ["musical-chairs", "musical-chairs:explore=99"]}, "explore", [99, 3000]),
    ],
)
def test_growth_against_other_settings(options, against, positions, ax):
    figures.growth(ax, games(runs=2, players=2, arms=3, **options), "regret", against)
    assert ax.lines[0].get_xdata() == pytest.approx(positions)


def test_cells_that_were_cut_short_are_hollow(ax):
    figures.growth(ax, games(runs=2, players="2,12", arms=13, means="gap:0.9", horizon=2e4))
    (hollow,) = (line for line in ax.lines if line.get_markerfacecolor() == "white")
    assert list(hollow.get_xdata()) == [12]
    assert "cut short" in legend(ax)


def test_the_heat_map(ax, table, frame):
    figures.heat_map(ax, table, protocol="sic-leader")
    expected = frame.query("protocol == 'sic-leader'").pivot_table("comm_rounds", "players", "arms")
    assert np.asarray(ax.images[0].get_array()) == pytest.approx(expected.to_numpy())


def test_regret_by_stage_and_where_communication_overtakes(table, frame):
    bars, ratios = Figure().subplots(2)
    figures.regret_by_stage(bars, table)
    figures.overtaking(ratios, table)
    means = frame.groupby(["protocol", "players", "arms"], sort=False).mean(numeric_only=True)
    (talk,) = (group for group in bars.containers if group.get_label() == "communication")
    assert talk.datavalues == pytest.approx((means.comm_regret / means.regret).to_numpy())
    ratio = (means.comm_regret / means.explore_regret).to_numpy()[[0, 2]]
    assert lines(ratios)["sic-mmab, K = 5"][:, 1] == pytest.approx(ratio)


def test_regret_over_time_and_the_team_by_phase(table):
    time, phases = Figure().subplots(2)
    own = table.slice(6 * 3, 6)
    figures.regret_over_time(time, own, logarithmic=False)
    figures.active_by_phase(phases, own, "arms")
    curves = [[(p["round"], p["regret"]) for p in curve] for curve in own["curve"].to_pylist()]
    assert time.lines[0].get_xydata() == pytest.approx(np.mean(curves, axis=0))
    arms = [{p["phase"]: p["arms"] for p in game} for game in own["phases"].to_pylist()]
    for phase, drawn in phases.lines[0].get_xydata():
        assert drawn == pytest.approx(np.mean([game.get(phase, 0) for game in arms]))


def test_statuses_and_protocols_side_by_side():
    bars, dots = Figure().subplots(2)
    table = games(["sic-mmab", "sic-etc:m=4"], 30, players=2, arms=4, means="gap:0.4", horizon=2e3)
    figures.statuses(bars, table)
    figures.side_by_side(dots, table)
    by_protocol = table.to_pandas().groupby("protocol", sort=False)
    for group in bars.containers:
        name = group.get_label().replace(" ", "_")
        assert group.datavalues == pytest.approx(
            [(own.status == name).mean() for _, own in by_protocol]
        )
    assert len(bars.containers) == 3
    assert dots.collections[1].get_offsets()[:, 0].tolist() == pytest.approx(
        by_protocol.regret.mean().to_numpy()
    )


def test_etc_is_drawn_with_its_bound_and_exact_regret(ax):
    protocols, means = ["etc:gap=0.2", "etc:gap=0.5"], ["gap:0.2", "gap:0.5"]
    figures.etc_and_theory(
        ax, games(protocols, 3, means=means, arms=2, rewards="gaussian:1", horizon=1000)
    )
    assert lines(ax)["exact"] == pytest.approx(np.array([[0.2, 47.90], [0.5, 34.32]]), abs=0.005)
    assert (lines(ax)["upper bound"][:, 1] > lines(ax)["exact"][:, 1]).all()


def test_a_figure_with_nothing_to_show_says_so(ax):
    alone = games(runs=2, players=1, arms="3,4")
    for figure in (figures.growth, figures.heat_map, figures.overtaking, figures.side_by_side):
        with pytest.raises(figures.NothingToDraw):
            figure(ax, alone)
    assert not ax.has_data()


@pytest.mark.parametrize(
    "kind", [lambda frame: frame, polars.from_pandas], ids=["pandas", "polars"]
)
def test_a_frame_with_a_column_of_its_own(kind, ax, frame):
    mine = frame.query("arms == 5").assign(per_agent=lambda games: games.regret / games.players)
    figures.growth(ax, kind(mine), "per_agent")
    own = mine.query("protocol == 'sic-leader'").groupby("players").per_agent.mean()
    assert lines(ax)["sic-leader"] == pytest.approx(own.reset_index().to_numpy())


def test_against_the_gap(ax):
    figures.growth(ax, games(runs=2, players=2, arms=3, means="gap:0.4,0.1"), against="gap")
    assert ax.lines[0].get_xdata() == pytest.approx([0.1, 0.4])
    assert ax.get_xlabel() == "gap, Δ"


def test_quantile_bands(ax, table, frame):
    figures.growth(ax, table, "regret", band="quantiles")
    own = frame.query("protocol == 'sic-mmab' and arms == 5").groupby("players").regret
    bars = np.array(ax.collections[0].get_segments())[:, :, 1]
    assert bars == pytest.approx(own.quantile([0.1, 0.9]).unstack().to_numpy())
    assert ax.lines[0].get_ydata() == pytest.approx(own.median().to_numpy())


def test_names_order_and_colours_are_the_users_and_a_protocol_keeps_its_colour(table, frame):
    both, alone, chosen = Figure().subplots(3)
    small = frame.query("arms == 5")
    figures.growth(both, small, "regret")
    figures.regret_over_time(alone, small.query("protocol == 'sic-leader' and players == 2"))
    (leader,) = (line for line in both.lines if line.get_label() == "sic-leader")
    assert leader.get_color() == alone.lines[0].get_color() != both.lines[0].get_color()

    look = {"names": {"sic-leader": "Ours"}, "colours": {"sic-leader": "teal"}}
    figures.growth(chosen, small, "regret", legend_order=["sic-leader"], **look)
    assert legend(chosen) == ["Ours", "sic-mmab"]
    assert chosen.lines[0].get_color() == "teal"


def test_against_an_option_other_protocols_are_levels_and_variants_are_told_apart():
    option, sides = Figure().subplots(2)
    table = games(["sic-etc:m=[8,40]", "sic-leader"], 3, players=2, arms=3)
    figures.growth(option, table, "regret", against="m")
    level = table.to_pandas().query("protocol == 'sic-leader'").regret.mean()
    assert lines(option)["sic-leader"][:, 1] == pytest.approx([level, level])
    figures.side_by_side(sides, table)
    names = [label.get_text() for label in sides.get_yticklabels()]
    assert names == ["sic-etc (m = 8)", "sic-etc (m = 40)", "sic-leader"]


def test_ticks_fall_on_the_sizes_that_were_played(ax):
    figures.growth(ax, games(runs=2, players="2,4,6,8,9", arms=9, means="uniform"))
    assert list(ax.get_xticks()) == [2, 4, 6, 8, 9]


def test_a_line_through_an_options_values_names_none_and_the_default_is_spelled_out():
    option, sides = Figure().subplots(2)
    table = games("sic-adaptive:beta=[1.5,2]", 2, players=2, arms=3)
    figures.growth(option, table, "regret", against="beta")
    assert legend(option) == ["sic-adaptive"]
    figures.side_by_side(sides, table)
    names = {label.get_text() for label in sides.get_yticklabels()}
    assert names == {"sic-adaptive (beta = 1.5)", "sic-adaptive (beta = 2)"}
